"""Finds a line's progress bar, epoch and step."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from tuimon.formats.console.grammar import amounts
from tuimon.formats.console.grammar.amounts import DURATION, WHOLE
from tuimon.formats.console.grammar.prefixes import blank
from tuimon.formats.console.shapes import (
    BATCH,
    BATCHES,
    BRACKETED,
    COUNT,
    ELAPSED,
    EPOCH,
    EPOCHS,
    FOLD,
    REMAINING,
    STEP,
    TOTAL_OF,
    Amount,
    Key,
    Kind,
    Term,
)

GAP = "\0"  # stands where a counter stood: it ends a name, but does not part one from its value
_SCALED = r"[0-9]+(?:\.[0-9]+)?[kM]?"
_RATE = r"(?:[0-9.]+[kM]?|\?)[ ]?(?:\w*/s|s/\w+)"
_DRAWN_BAR = re.compile(
    rf"""(?:\d+%\ ?)?(?:(?<=%)\|[^|]*\||[━─╸╺]{{5,}}(?:\ +\d+%)?)
    \ *(?P<n>{_SCALED})/(?:(?P<total>{_SCALED})|[-?]+)
    (?:\ +{_RATE})?(?:\ +\[?(?P<elapsed>{DURATION})(?:(?:<|\ •\ )(?:(?P<left>{DURATION})|[-:?]+))?)?
    (?:,?\ +{_RATE})?""",
    re.VERBOSE,
)
_OPEN_BAR = re.compile(
    rf"(?<![\w/])(?P<n>\d+)(?:[a-z]+|/\?) \[(?P<elapsed>{DURATION})(?:<[\d:?]+)?, +{_RATE}"
)
_LEADING_BAR = re.compile(
    rf"""^\s*(?P<n>\d+)/(?:(?P<total>\d+)|Unknown)(?:\ \[[=>.]+\]|\ ━+|(?=\ -\ \d+s))
    (?:\ -\ ETA:\ {DURATION}|(?:\ -)?\ \d+s(?:\ -)?(?:\ \d+\w+/\w+)?)?""",
    re.VERBOSE,
)
# Lightning's Rich bar counts epochs from 0, and gives the last one in place of their number.
_FROM_EPOCH_ZERO = re.compile(r"Epoch \d+/\d+ +[━╸╺ ]+\d+/\d+ +[\d:]+ • [-\d:]+ +[\d.]+it/s")
_BAR_END = re.compile(rf"(?:<[\d:?]+|\[[\d:]+), +{_RATE}(?:[^\[\]]|\[[^\[\]]*\])*\](?=\s*\S)")

_COUNT = rf"(?P<n>{WHOLE}(?:(?:\.[0-9]+)?e\+[0-9]+|(?:\.[0-9]+)?[kKM]\b|\.0(?![0-9]))?)(?![\w%]|\.[0-9])"
_OUT_OF = rf"(?:\]?\s*(?:/|of|out of)\s*\[?(?P<total>{WHOLE}(?:(?:\.[0-9]+)?[kKM])?)(?![\w]|\.[0-9]))?"
_PERCENT = r"(?:\s*\(\s*[0-9.]+%\))?"
_LONGEST_LEAD = 24  # characters of a counter before its word, as in "after training_step"
_OF_A_SETTING = "per best max num total this warmup start last every each next"  # as in "every step"
_NOT_AFTER = "".join(rf"(?<!\b{word}[ -])" for word in _OF_A_SETTING.split())


class _Named(NamedTuple):
    """A counter under a word. Looking for the word alone first is many times quicker."""

    word: re.Pattern[str]
    whole: re.Pattern[str]

    def search(self, line: str) -> re.Match[str] | None:
        word = self.word.search(line)
        return word and self.whole.search(line, max(word.start() - _LONGEST_LEAD, 0))


def _named(words: str, count: str = _COUNT) -> _Named:
    """As in "at step 5", "Iter(train) [5/90]" or "'step': 5"."""
    whole = re.compile(
        rf"""(?=[\w(@])(?:\b(?:at|after|for|in|on|of)\ +|@\ ?)?(?P<open>\()?
        (?<![A-Za-z0-9_/])(?=[^\W\d]){_NOT_AFTER}
        (?:(?P<kept>train(?:ing|er)?|valid|val|eval|test)[_/]|(?:cur|current|time)[_/])?(?:{words})
        (?:\((?P<mode>[a-z]+)\))?["']?[\s:=\#]*(?:-(?=\d))?["'\[(]?\s*{count}{_OUT_OF}{_PERCENT}(?(open)\)?)["'\]]?""",
        re.VERBOSE | re.IGNORECASE,
    )
    return _Named(re.compile(rf"(?:{words})(?![a-z])", re.IGNORECASE), whole)


_EPOCH = _named(
    r"epoch|epochs(?=\W*\d+\s*/)|epch|ep(?!.*\bepo?ch)|pass(?==)|(?-i:(?<=\[)E)|epo|[ée]po(?:ca|que|che)|эпоха",
    rf"(?P<n>{WHOLE}(?:\.[0-9]+)?(?:e-[0-9]+)?)(?![0-9A-Za-z%]|\.[0-9])",
)
# The likeliest to run on through the epochs come first.
_NAMED_COUNTERS = (
    (
        _named(
            r"global[_ ]?(?:steps?|iter)(?:/max_steps)?|num_updates|g_?step|(?:total[_ ]?)(?:num\ )?timesteps"
        ),
        STEP,
    ),
    (_named(r"step|steps(?=\W*\d+\s*/)"), STEP),
    (_named(r"iter(?:ation)?|itr|it|iter_num|iter(?:ation)?s(?=\W*\d+\s*/)"), STEP),
    (_named(r"(?:mini[-_ ]?)?batch(?:[_ ]?(?:idx|id|num|no))?|batches(?=\W*\d+\s*/)"), BATCH),
)
_FOLD = _named("fold|trial")
_TWO_BRACKETS = re.compile(
    r"(?<![\w\]])(?:\[\s*(?P<n>\d+)(?:\s*/\s*(?P<total>\d+))?\s*\]|(?<=[a-z]: )(?P<bare>\d+) )"
    r"\s*(?=\[\s*\d+\s*/)"
)
_EPOCH_AND_BATCH = re.compile(r"^\W*?\[\s*(?P<epoch>\d+),\s*(?P<n>\d+)(?:/\s*(?P<total>\d+))?\]")
_FRACTION = rf"(?P<n>{WHOLE})\s*/\s*(?P<total>{WHOLE})(?![\w/]|\.\d){_PERCENT}"
_BRACKETED = re.compile(rf"[\[(【]\s*{_FRACTION}\s*[\])】]")
_AFTER_COUNTER = re.compile(rf"(?:^|{GAP})[\s:|,\[(]*(?:{_FRACTION}|(?<=\[)\s*(?P<alone>\d+)\])")
_AT_THE_END = re.compile(rf"\s{_FRACTION}\s*$")
_LEADING = re.compile(r"^\s*(?:\[\s*(?P<n>\d+)\](?!:)|(?P<bare>\d+):\t)")
_COUNT_FIRST = re.compile(
    r"(?i)(?:(?:^\W*|\bafter )(?P<n>\d+)|\b(?P<bare>\d+)[ -]?(?:st|nd|rd|th)) ?"
    r"(?:(?P<epoch>epoch)|(?:training )?(?:step|iter(?:ation)?))s?\b(?![/:=] ?[\da-z.]+\d)"
)
_PERHAPS_A_COUNT = re.compile(rf"^\s*(?P<bare>\d+)(?=[ ,|:\t]+[A-Za-z])|[\[|]\s*{_FRACTION} ?\]")
_FIRST_VALUE = re.compile(r"\d\.\d")


@dataclass
class Counters:
    """A line's counters, and what is left of it."""

    kind: Kind
    roles: dict[Key, Amount]
    rest: str
    from_epoch_zero: bool = False

    def take(self, match: re.Match[str], key: Key | None) -> None:
        """Keeps a counter under a key, and blanks it but for the split that "Epoch(val)" names."""
        if key:
            self.roles.update(_count_and_total(match, key))
        groups = match.groupdict()
        word = groups.get("mode") or groups.get("kept") or ""
        self.rest = (
            self.rest[: match.start()] + (GAP + word).ljust(len(match[0]), GAP) + self.rest[match.end() :]
        )


def ends_of_bars(line: str) -> list[int]:
    """Where a bar ends with other text straight after it: a message, or its next draw with no return."""
    return [match.end() for match in _BAR_END.finditer(line)]


def read_bar(line: str) -> Counters:
    for form, kind in ((_LEADING_BAR, Kind.MEAN_BAR), (_DRAWN_BAR, Kind.BAR), (_OPEN_BAR, Kind.BAR)):
        if match := form.search(line):
            roles = _count_and_total(match, BATCH)
            for group, key in (("elapsed", ELAPSED), ("left", REMAINING)):
                if text := match.groupdict().get(group):
                    roles[key] = amounts.duration(text, match.start(group))
            return Counters(kind, roles, blank(line, *match.span(), "|"), bool(_FROM_EPOCH_ZERO.search(line)))
    return Counters(Kind.PAIRS, {}, line)


def read_counters(bar: Counters) -> Counters:
    """Adds the counters that stand outside the bar."""
    found = replace(bar, roles=dict(bar.roles))
    for form, key in ((_FOLD, FOLD), (_EPOCH, EPOCH), *_NAMED_COUNTERS):
        if match := form.search(found.rest):
            free = BATCH if key == STEP and STEP in found.roles else key
            found.take(match, None if free in found.roles else free)
    if (match := _COUNT_FIRST.search(found.rest)) and (
        key := EPOCH if match["epoch"] else STEP
    ) not in found.roles:
        found.take(match, key)
    _take_unnamed(found)
    for key in found.roles.keys() & {EPOCH, EPOCHS} if found.from_epoch_zero else ():
        found.roles[key] += (Term(found.roles[key][0].at, ""),)
    return replace(found, roles=dict(sorted(found.roles.items(), key=lambda role: role[1][0].at)))


def _take_unnamed(found: Counters) -> None:
    """The counters that only their brackets or their place show."""
    roles = found.roles
    if EPOCH not in roles and (match := _TWO_BRACKETS.search(found.rest)):
        found.take(match, EPOCH)
    elif EPOCH not in roles and (match := _EPOCH_AND_BATCH.match(found.rest)):
        roles[EPOCH] = amounts.of_group(match, "epoch")
        found.take(match, BATCH)
    if not roles.keys() & {EPOCH, STEP, BATCH} and (match := _LEADING.match(found.rest)):
        found.take(match, STEP)
        if match["n"]:
            roles[BRACKETED] = (Term(0, ""),)
    if BATCHES not in roles and (match := _unnamed_batch(found.rest)):
        found.take(match, BATCH if match["n"] or (EPOCH in roles and BATCH not in roles) else None)
    if not roles.keys() & {STEP, BATCH} and (match := _PERHAPS_A_COUNT.search(found.rest)):
        found.take(match, COUNT)


def _unnamed_batch(line: str) -> re.Match[str] | None:
    """After a value, "(98/100)" more likely counts the right answers."""
    value = _FIRST_VALUE.search(line)
    end = value.start() if value else len(line)
    found = _BRACKETED.search(line, 0, end) or _AFTER_COUNTER.search(line, 0, end)
    return found or (_AT_THE_END.search(line) if re.search(r"\[[=>.]{9,}\]", line) else None)


def _count_and_total(match: re.Match[str], key: Key) -> dict[Key, Amount]:
    groups = match.groupdict()
    count = next(name for name in ("n", "bare", "alone") if groups.get(name))
    roles = {key: amounts.of_group(match, count)}
    if groups.get("total") and key in TOTAL_OF:
        roles[TOTAL_OF[key]] = amounts.of_group(match, "total")
    return roles
