"""The grammar of one printed line. It knows nothing of the lines round it."""

import re
from itertools import pairwise

from tuimon.formats.console.grammar import counters
from tuimon.formats.console.grammar.amounts import DURATION, NUMBER, WHOLE, duration, of_group
from tuimon.formats.console.grammar.counters import GAP, Counters
from tuimon.formats.console.grammar.pairs import read_pairs
from tuimon.formats.console.grammar.prefixes import Prefix, read_prefix
from tuimon.formats.console.shapes import (
    BATCH,
    BATCHES,
    COUNT,
    EPOCH,
    EPOCHS,
    FOLD,
    STEP,
    STEPS,
    SUMMARY_MARK,
    Amount,
    Key,
    Kind,
    Shape,
    Statement,
)
from tuimon.formats.console.vocabulary import (
    FILLERS,
    names_measure,
    names_rate_or_norm,
    says_closing,
    split_in,
    words_of,
)
from tuimon.schema import TEST, VAL

LONGEST_LINE = 16_384  # characters; of a longer one, only the totals are read

# What may follow a line of metrics with no line end between them.
_INTRUDER = re.compile(r"(?<![^\s\]])\S+\.py:\d+: \w*Warning: |Traceback \(most")
_URL = re.compile(r"\bhttps?://\S+")
_HAS_NUMBER = re.compile(r"\d|[Nn]a[Nn]\b|[Ii]nf\b")
_RULE = re.compile(r"\s*[-+=]{12,}\s*")
_BOXED = re.compile(rf"\s*\|\s*(?P<name>[^|]*[^|\s])\s*\|\s*(?P<number>{NUMBER})?\s*\|\s*")
_CELL = re.compile(rf"(?P<part>\d+)/(?P<whole>\d+)|(?P<number>{NUMBER})[GM%*]?|(?P<duration>{DURATION})")
_CUT_BAR = re.compile(r"(?<=\d\d\d): ?[ \d%]*$")  # the terminal was too narrow for it
_TOKEN = re.compile(r"[^\s|│┃]+")
_TITLE = re.compile(r"[^\s|│┃]+(?: [^\s|│┃]+)*")
_NO_HEADER = re.compile(r"[:,] |=|[A-Za-z]:|@\d+:|(?<![\w@.:])\d+\.\d")
_FEWEST_COLUMNS = 3
_BAR_OF_EPOCHS = re.compile(r"(?i)\s*epochs?:? *\|")
_DOWNLOAD = re.compile(r"\d ?[kKMG]i?B/s")
_RECAP = re.compile(r"(?i)best iteration(?: is)?:\s*$")
_SETTINGS = re.compile(r"""[=:] ?(?:True|False|None|true|false|null|'[^'\d][^']*'[,)}]|"[^"\d][^"]*"[,)}])""")
_MOST_SETTINGS = 3  # values that are no numbers, in a line of metrics
_CODE = re.compile(
    r"""^\s*(?:File "|(?:def|if|for|return|assert|export|self)\b[ .(])|print\(|^\s*(?:\++|wandb:) """
    r"|^\s*\(\w+\): \w+\("  # a printed model
)
_REMARK = re.compile(
    r"(?i)\b(?:best|sav(?:e|ed|ing)|load(?:ed|ing)|resum|restor|improve|checkpoint|sanity)|_best|best_"
    r"|\b(?:decreased|increased|reached)\b|保存|最佳|最优|hyperparam"
    r"|\bstart\w* (?:\w+ )?from [a-z]|\b(?:config|args|arguments)\b"
)
_STEPS_SETTING = (
    r"(?:max|total|num)[_ -](?:train(?:ing)?[_ -]|optimization )?(?:steps?|iter(?:ation)?s?|updates?)"
    r"|train(?:ing)?[_.-](?:iters|steps)|n_iters?|number of (?:training )?(?:iterations|steps)"
)
_EPOCHS_SETTING = (
    r"(?:(?:max|total|num|n|scheduled|number of)[_ -]?)?(?:train[_-])?epochs|(?:max|num|n)_epoch"
)
_SET_TO = rf"""["']?(?:\s*[:=]\s*| \.{{2,}} | +)["']?(?P<n>{WHOLE})(?:\.0)?(?![\w/]|\.\d)"""
_STATED_TOTALS = [
    (key, re.compile(form, re.IGNORECASE))
    for key, form in (
        (STEPS, rf"(?<![\w-])(?:--)?(?:{_STEPS_SETTING}){_SET_TO}"),
        (STEPS, rf"train\w* for (?P<n>{WHOLE}) (?:steps|iterations)"),
        (STEPS, rf"(?<![\d,])(?P<n>{WHOLE}) total (?:steps|iterations)"),
        (EPOCHS, rf"(?<![\w-])(?:--)?(?:{_EPOCHS_SETTING}){_SET_TO}"),
        (EPOCHS, r"(?:train\w* for|max:) (?P<n>\d+) epochs"),
    )
]
_DISABLED = re.compile(r"""enabled["']?: [Ff]alse[^}]*""")  # a section of a config, with its defaults
_MAY_STATE_TOTAL = re.compile(r"(?i)epoch|step|iter|update")
_FIRST_VALUE = re.compile(r"(?<![\w/])[\w/]*(?:[\s:=]+-?\d|[:=] ?(?:None|n/a|N/A|nan))")
_NUMBERED_PART = re.compile(r"\b(class|category|label|round)[ :=_]*\d")
_LABEL_WORDS = 8
_LEVELS = frozenset({"info", "debug"})


def read_line(line: str) -> list[Statement]:
    """What a clean line says. It may say several things, as when a message follows a bar with no line end."""
    if len(line) > LONGEST_LINE:
        return _stated_totals(line)
    if ("Warning" in line or "Traceback" in line) and (intruder := _INTRUDER.search(line)):
        line = line[: intruder.start()]
    if "://" in line:
        line = _URL.sub(lambda url: GAP * len(url[0]), line)
    cuts = [0, *counters.ends_of_bars(line), len(line)]
    return [_moved(said, start) for start, end in pairwise(cuts) for said in _read_part(line[start:end])]


def _moved(statement: Statement, by: int) -> Statement:
    """From its place in a part of the line to its place in the whole."""
    if not by:
        return statement
    moved = (tuple(term._replace(at=term.at + by) for term in amount) for amount in statement.amounts)
    names = ((start + by, end + by) for start, end in statement.names)
    return Statement(statement.shape, tuple(moved), tuple(names))


def _read_part(line: str) -> list[Statement]:
    prefix = read_prefix(line)
    if _RULE.fullmatch(line) or _RULE.fullmatch(prefix.message):
        return [Statement(Shape(Kind.RULE))]
    if boxed := _BOXED.fullmatch(line):
        return [_boxed(boxed)]
    if _RECAP.search(line):
        return [Statement(Shape(Kind.RECAP))]
    is_code = _CODE.search(prefix.message) or ".py::" in line  # the latter in a test's name
    if is_code or len(_SETTINGS.findall(line)) > _MOST_SETTINGS:
        return _stated_totals(line)
    closing = [Statement(Shape(Kind.CLOSING))] if says_closing(line) else []
    if not _HAS_NUMBER.search(prefix.message):  # most prose, which must cost little
        split = split_in(prefix.message)
        phase = [] if split and _REMARK.search(prefix.message) else _phase(split)
        return (_header(prefix.message) or phase) + closing
    bar = counters.read_bar(prefix.message)
    found = _table_line(bar, prefix) or _pairs(counters.read_counters(bar), prefix)
    if BATCHES in bar.roles and _BAR_OF_EPOCHS.match(bar.rest):
        found.append(_statement(Kind.SETTING, {EPOCHS: bar.roles[BATCHES]}))
    if closing or any(_has_measure(part.shape) for part in found):
        return found + closing
    return found + _stated_totals(line)


def _phase(split: str) -> list[Statement]:
    return [Statement(Shape(Kind.PHASE, split=split))] if split else []


def _has_measure(shape: Shape) -> bool:
    return any(key.is_metric and names_measure(key.name) for key in shape.keys)


def _statement(kind: Kind, values: dict[Key, Amount], label: str = "") -> Statement:
    return Statement(Shape(kind, tuple(values), label), tuple(values.values()))


def _pairs(found: Counters, prefix: Prefix) -> list[Statement]:
    pairs = read_pairs(found.rest, has_step=bool(found.roles.keys() & {STEP, BATCH, COUNT}))
    heading = found.rest if pairs.heading is None else pairs.heading
    if _REMARK.search(found.rest[: pairs.names[0][1]] if pairs.names else heading):
        return []
    values = {**prefix.roles, **pairs.values, **found.roles}
    shape = Shape(found.kind, tuple(values), _label(prefix, heading), split_in(heading))
    if not _has_measure(shape) and _DOWNLOAD.search(prefix.message) and found.kind != Kind.PAIRS:
        return []
    said = Statement(shape, tuple(values.values()), tuple(pairs.names))
    is_counted = COUNT in values and (pairs.names or len(words_of(heading)) == 1)
    if is_counted or _has_measure(shape) or not values.keys().isdisjoint((EPOCH, STEP, BATCH, FOLD)):
        return [said]
    # A score of any name is known by its split.
    is_score = any((key.split or shape.split) in (VAL, TEST) for key in shape.keys if key.is_metric)
    is_rate_or_norm = len(pairs.names) == 1 and any(names_rate_or_norm(key.name) for key in shape.keys)
    return _phase(shape.split) + ([said] if is_score or is_rate_or_norm else [])


def _label(prefix: Prefix, heading: str) -> str:
    """The last words before the first value. A star marks the summary of an evaluation."""
    opening = _FIRST_VALUE.split(heading.strip(), maxsplit=1)[0]
    words = [word for word in dict.fromkeys(words_of(f"{prefix.logger} {opening}")) if word not in _LEVELS]
    marks = _NUMBERED_PART.findall(heading.lower()) + re.findall(rf"^\s*(\{SUMMARY_MARK}) ", heading)
    return " ".join([*words[-_LABEL_WORDS:], *marks])


def _boxed(match: re.Match[str]) -> Statement:
    if match["number"] is None:
        return Statement(Shape(Kind.GROUP, label=match["name"]))
    values = {Key(match["name"]): of_group(match, "number")}
    return _statement(Kind.BOXED, values)._replace(names=(match.span("name"),))


def _table_line(bar: Counters, prefix: Prefix) -> list[Statement]:
    """A header or a row of cells, either of which may be a bar's description."""
    text = bar.rest.partition("||")[0].rstrip(": ") if bar.roles else bar.rest
    text = _CUT_BAR.sub("", text)
    tokens = list(_TOKEN.finditer(text))
    if len(tokens) < _FEWEST_COLUMNS:
        return []
    if _NO_HEADER.search(text) and not _CELL.fullmatch(text, *tokens[1].span()):
        return []
    cells = [_CELL.fullmatch(text, *token.span()) for token in tokens]
    if all(cells[1:]):
        values = {**prefix.roles, **bar.roles}
        for place, cell in enumerate(cells):
            values.update(_cell_values(place, cell) if cell else {})
        return [_statement(Kind.CELLS, values, "" if cells[0] else tokens[0][0])]
    return [] if any(cells) else _header(text)


def _header(text: str) -> list[Statement]:
    if _NO_HEADER.search(text):
        return []
    titles = [part for title in _TITLE.findall(text) for part in _parted(title)]
    titles = titles if len(titles) >= _FEWEST_COLUMNS else _TOKEN.findall(text)
    if len(titles) < _FEWEST_COLUMNS or not FILLERS.isdisjoint(titles):
        return []
    is_telling = titles[0].lower() == "epoch" or any(map(names_measure, titles))
    return [Statement(Shape(Kind.HEADER, label="\t".join(titles)))] if is_telling else []


def _parted(title: str) -> list[str]:
    """A long title may leave only one space after its neighbour."""
    return title.split() if all(map(names_measure, title.split())) else [title]


def _cell_values(place: int, cell: re.Match[str]) -> dict[Key, Amount]:
    """A cell is named for its place until a header names it. In "3/50", the 50 goes by `is_mean`."""
    key = Key(str(place))
    if cell["part"]:
        return {key: of_group(cell, "part"), key._replace(is_mean=True): of_group(cell, "whole")}
    return {key: of_group(cell, "number") if cell["number"] else duration(cell[0], cell.start())}


def _stated_totals(line: str) -> list[Statement]:
    values: dict[Key, Amount] = {}
    line = _DISABLED.sub(lambda section: " " * len(section[0]), line)
    for key, form in _STATED_TOTALS if _MAY_STATE_TOTAL.search(line) else ():
        if match := form.search(line):
            values.setdefault(key, of_group(match, "n"))
    return [_statement(Kind.SETTING, values)] if values else []
