"""Finds the names and values in a line, once its prefix and counters are out of the way."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from tuimon.formats.console import vocabulary
from tuimon.formats.console.grammar import amounts
from tuimon.formats.console.grammar.amounts import DURATION, NUMBER, WHOLE
from tuimon.formats.console.grammar.counters import GAP
from tuimon.formats.console.shapes import COUNT, COUNTS, RECORD, REMAINING, Amount, Key, Term
from tuimon.formats.console.vocabulary import FILLERS, names_measure, split_in, words_of
from tuimon.formats.dialects.naming import canonical
from tuimon.schema import TEST, TRAIN, VAL

_VALUE = re.compile(
    rf"""(?<![\w.@/+-])(?:
      (?P<duration>{DURATION})(?!\w|\.\d)
    | (?P<part>{WHOLE})(?:\.0)?\ ?/\ ?(?P<whole>{WHOLE})(?![\w/]|\.\d)(?:\ *\(\ *(?P<percent>{NUMBER})\ ?%\))?
    | (?P<number>{NUMBER})(?:\ ?%|dB|[kKMGT]i?[Bb]?\b|[a-z]*/[a-z]+)?(?![\w@]|\.\d|-[A-Za-z]|\)[:=])
    )(?:\ *\(\ *(?P<mean>{NUMBER})[%s]?\ *\)|\ *(?:±|\+/?-)\ *{NUMBER})?""",
    re.VERBOSE,
)
_SEPARATOR = re.compile(
    rf"""["']?(?:[\s{GAP}]*(?P<sign>[:=：]+|-+>|\bis\b:?|\bwas\b)\s*|\ +(?:-\ )?|\t|(?=[\[(]))
    (?:["'\[(]|(?:tensor|array|np\.float\d+|tf\.Tensor)\(\[*)?\ *$""",
    re.VERBOSE,
)
_LONGEST_SEPARATOR = 60
_BEFORE_NAME = re.compile(
    rf""".*(?:[|,;，\t\[\]{{}}:=："*>!{GAP}]|\s-+\s|\s\s|\.\s|\.\.|--|(?<!\w)')""", re.DOTALL
)
_QUALIFIED = re.compile(rf"\((?P<name>\w+)\) @\[(?P<terms>[^\]]*)\] = *(?P<number>{NUMBER})")
_LIST_GOES_ON = re.compile(r"(?: +-?\d+\.\d+){2}|(?:,? +-?\d+\.\d[\de-]*)+ *\]")
_THRESHOLD = re.compile(r"(?<=\w) 0?\.\d\d?: *-?\d+\.\d")
_TWO_SPLITS = re.compile(r"(?i)[(\[]?\b(train|val|valid|dev) ?/ ?(val|valid|validation|dev|test)\b[)\]]?")
_NUMBERED_SET = re.compile(r"\b(valid(?:ation)?)_(\d+)(?='s |-[a-z])")
_OF_ONE = re.compile(r"(?:\w+ )?(\w+) (?:of|for|on) (\w+)")
_SECOND_VALUE = re.compile(rf" ?/ ?({NUMBER})")
_SOURCE_FILE = re.compile(r"\.(?:py|cc|cpp|cu|h)$")
_BRACKET = re.compile(r"""(?:\b(?P<name>\w+)['": ]*)?[\[{]|[\]}]""")
_NUMBERED = frozenset({"top", "class", "task", "layer", "level", "stage", "head", "@"})
_RECORD = frozenset({"best", "max", "maximum", "highest", "lowest", "min", "minimum", "previous", "prev"})
_BOOKKEEPING = vocabulary.word_set(
    "v_num update iter step epoch ep smpl cuda pid seed total_flos percent percentage progress line"
)
_MOST_WORDS = 5
_CACHED_GAPS = 1024


@dataclass
class Pairs:
    """The values of one line by their keys, as far as it has been read."""

    values: dict[Key, Amount] = field(default_factory=dict)
    names: list[tuple[int, int]] = field(default_factory=list)
    heading: str | None = None  # the text before the first metric's name
    has_step: bool = False
    two_splits: tuple[str, str] | None = None  # as "train/val loss 0.5/0.6" names them
    _split: str = ""  # that the words so far have named
    _subject: str = "metric"  # for "loss: train 0.5, val 0.6"
    _last_name: str = ""  # for "loss 0.5 (val 0.6)"
    _group: str = ""  # "tot" in "tot[loss=0.5]"

    def add(self, before: str, name: str, value: re.Match[str], *, has_sign: bool) -> None:
        self._split = split_in(before) or self._split
        for bracket in _BRACKET.finditer(before):
            self._group = bracket["name"] or ""
        if vocabulary.names_time_left(name) and (value["duration"] or "." not in value[0]):
            self.values.setdefault(REMAINING, _amount(value, name))
        elif self._is_count(name, value):
            self.values[COUNT] = amounts.of_group(value, "part" if value["part"] else "number")
            if value["whole"]:
                self.values[COUNTS] = amounts.of_group(value, "whole")
        elif (not value["part"] or value["percent"]) and (has_sign or _is_plain_pair(name, value)):
            self._add_metric(before, name, value)

    def _is_count(self, name: str, value: re.Match[str]) -> bool:
        is_whole = value["part"] or (value["number"] and re.fullmatch(WHOLE, value[0]))
        if not is_whole or self.has_step or COUNT in self.values:
            return False
        if names_measure(name) or vocabulary.names_time(name) or "lr" in words_of(name):
            return False
        return self.heading is None or canonical(name) in vocabulary.DIALECT.spare_step

    def _split_and_name(self, before: str, printed: str, value: re.Match[str]) -> tuple[str, str]:
        split, name = vocabulary.split_and_name(_shortened(printed))
        split = split or (split_in(printed) if " " in printed else "")
        if split and " " in printed:  # "val loss 0.5, acc 0.9", but not "val_loss=0.5, acc=0.9"
            self._split = split
        if subjects := [word for word in re.findall(r"[\w@-]+", before) if names_measure(word)]:
            self._subject = subjects[-1]
            # A counter may part a sentence from its measure: "Accuracy at epoch 3 of the net on 50 images"
            if before.rstrip().endswith(GAP) and printed.split()[0] in FILLERS and not names_measure(name):
                name = ""
        if value["duration"] and not name:  # "the overhead of testing was 0.1 seconds"
            return split, "time"
        name = name or (self._last_name if before.endswith("(") else "") or self._subject
        self._last_name = name
        if split and names_measure(name):  # "loss train: 0.5, val: 0.6"
            self._subject = name
        is_in_braces = value.string.rfind("{", 0, value.start()) > value.string.rfind("}", 0, value.start())
        if vocabulary.names_loss(self._group) and is_in_braces and not names_measure(name):
            name = f"{self._group}/{name}"
        is_measure = names_measure(name) and name.lower() != "cost"
        if value["duration"] and not (is_measure or vocabulary.names_time(name)):
            name += " time"
        return split, name

    def _follows_both_splits(self, name: str, line: str) -> bool:
        """Whether it is the score in "train_loss 0.5, test_loss 0.6, acc 0.9"."""
        splits = [key.split for key in self.values]
        is_score = names_measure(name) and not vocabulary.names_loss(name)
        return is_score and TRAIN in splits and splits[-1] in (VAL, TEST) and line.count(name) == 1

    def _add_metric(self, before: str, printed: str, value: re.Match[str]) -> None:
        if self.heading is None:
            self.heading = value.string[: value.start()].rpartition(printed)[0]
        split, name = self._split_and_name(before, printed, value)
        words = words_of(name)
        is_record = "best" in words or (names_measure(name) and not _RECORD.isdisjoint(words[:1]))
        if is_record:
            self.values[RECORD] = (Term(0, ""),)
        if is_record or (canonical(printed) in _BOOKKEEPING and not value["duration"]):
            return
        key = Key(name, split or (self._split if names_measure(name) else ""))
        if not key.split and self._follows_both_splits(name, value.string):
            key = key._replace(split=next(reversed(self.values)).split)
        if key in self.values and self._group:
            key = key._replace(name=f"{self._group}/{name}")
        if self.two_splits and (second := _SECOND_VALUE.match(value.string, value.end())):
            key = Key(name, self.two_splits[0])
            self.values.setdefault(Key(name, self.two_splits[1]), amounts.of_group(second, 1))
        if key not in self.values:
            self.values[key] = _amount(value, name)
            start = value.string.rfind(printed, 0, value.start())
            self.names.append((start, start + len(printed)))
            if value["mean"]:
                self.values[key._replace(is_mean=True)] = amounts.of_group(value, "mean")


def read_pairs(line: str, *, has_step: bool) -> Pairs:
    pairs, start = Pairs(has_step=has_step), 0
    if match := _QUALIFIED.search(line):  # "(AP) @[ IoU=0.50 | area=all ] = 0.4"
        name = " ".join([match["name"], *re.sub(r"\s", "", match["terms"]).split("|")])
        return Pairs({Key(name, VAL): amounts.of_group(match, "number")}, [match.span("terms")], "")
    if (match := _TWO_SPLITS.search(line)) and _SECOND_VALUE.search(line, match.end()):
        pairs.two_splits = split_in(match[1]), split_in(match[2])
        line = _TWO_SPLITS.sub(lambda found: GAP * len(found[0]), line)
    if len(set(_NUMBERED_SET.findall(line))) == 1:  # with one such set, its number tells nothing
        line = _NUMBERED_SET.sub(lambda found: found[1].rjust(len(found[0])), line)
    for value in _VALUE.finditer(line):
        before, name, separator = _parts_of(line[start : value.start()])
        last_word = name.rpartition(" ")[2].lower()
        if separator and not separator["sign"] and last_word in FILLERS | _NUMBERED:
            if "." not in value[0]:
                continue  # the number is part of a name: "top 5 accuracy", "on the 10000 test images"
        elif names_measure(name) and _THRESHOLD.match(line, value.start() - 1):
            continue  # part of a name too: "AP .75: 0.4"
        elif separator and name and _is_its_value(name, separator, value):
            pairs.add(before, name, value, has_sign=bool(separator["sign"]))
        start = value.end()
    pairs.values = _with_v_for_validation(pairs.values)
    return pairs


def _is_its_value(name: str, separator: re.Match[str], value: re.Match[str]) -> bool:
    """Not so a line number, a remark in brackets, or the first of a list. One rate stands for its groups."""
    is_remark = not separator["sign"] and separator[0].endswith("(") and not names_measure(name)
    is_listed = _LIST_GOES_ON.match(value.string, value.end()) and not vocabulary.names_rate_or_norm(name)
    return not (is_remark or is_listed or _SOURCE_FILE.search(name))


@lru_cache(_CACHED_GAPS)
def _parts_of(gap: str) -> tuple[str, str, re.Match[str] | None]:
    """The text between two values: what comes before the second one's name, that name, and what follows."""
    separator = _SEPARATOR.search(gap, max(len(gap) - _LONGEST_SEPARATOR, 0))
    if not separator:
        return gap, "", None
    text = gap[: separator.start()]
    match = _BEFORE_NAME.match(text)
    name = text[match.end() if match else 0 :]
    if name.count("(") > name.count(")"):
        name = name.rpartition("(")[2]
    name = re.sub(r"^[\W_]+", "", name).rstrip()
    return text[: len(text.rstrip()) - len(name)], name if words_of(name) else "", separator


def _shortened(name: str) -> str:
    """Of a sentence, its measure, or else its last words. "Accuracy of cat" keeps its class."""
    words = name.split()
    if (of := _OF_ONE.fullmatch(name)) and names_measure(of[1]) and not split_in(of[2]):
        return name
    fillers = [place for place, word in enumerate(words) if word.lower() in FILLERS - {"per"}]
    if len(words) <= _MOST_WORDS and not fillers:
        return name
    last_words = " ".join(words[fillers[-1] + 1 :] if fillers else words[-_MOST_WORDS:])
    if names_measure(last_words):
        return last_words
    return next((word for word in words if names_measure(word)), last_words or name)


def _is_plain_pair(name: str, value: re.Match[str]) -> bool:
    """With only a space between them, a whole number after any word is as likely prose."""
    words = name.split()
    if value[0].isdigit() and not vocabulary.split_and_name(name)[1]:
        return False  # "Eval 3" numbers the evaluations
    if len(words) > _MOST_WORDS or not FILLERS.isdisjoint(words[1:]):
        return names_measure(words[-1])
    return names_measure(name) or len(words) == 1 or not value[0].isdigit()


def _amount(value: re.Match[str], name: str) -> Amount:
    if text := value["duration"]:
        if ":" in text or not names_measure(name):
            return amounts.duration(text, value.start())
        return tuple(term._replace(weight=1.0) for term in amounts.duration(text, value.start())[-1:])
    return amounts.of_group(value, next(group for group in ("percent", "part", "number") if value[group]))


def _with_v_for_validation(values: dict[Key, Amount]) -> dict[Key, Amount]:
    """`v_loss` beside `loss` or `t_loss`. Beside a policy's loss it is the value function's."""
    names = {key.name for key in values}
    if any(word in ("pi", "pg", "policy", "actor", "entropy") for name in names for word in words_of(name)):
        return values
    renamed = {}
    for name in names:
        rest = name[1:].lstrip("_")
        if name[0] == "v" and rest and (twins := names & {rest, f"t{name[1:]}"}):
            renamed.update({name: Key(rest, VAL), twins.pop(): Key(rest, TRAIN)})
    if len(renamed) > 2:  # with two such pairs, every "v_" means validation
        renamed.update({name: Key(name[2:], VAL) for name in names if name.startswith("v_")})
    return {key if key.is_mean else renamed.get(key.name, key): amount for key, amount in values.items()}
