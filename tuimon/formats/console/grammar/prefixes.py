"""Cleans a printed line, and reads what loggers and launchers put before the message: a stamp, a rank."""

import re
from typing import NamedTuple

from tuimon.formats.console.grammar import amounts
from tuimon.formats.console.shapes import DATE, DATE_PLACE, DAYTIME, RANK, Amount, Key, Term

ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufeff]")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = "|".join(_MONTHS)
_STAMP = re.compile(
    rf"""(?<![\w:.])(?:
      (?:(?P<a>\d{{1,4}})[-/.])?(?P<b>\d\d?)[-/.](?P<c>\d{{1,4}})(?:T|[ _,-]+|\]\s?\[)
    | (?:[A-Z][a-z]{{2}},?\ )?(?:(?P<day>\d\d?)[ -])?(?P<month>{_MONTH})[a-z]*
        [ -]+(?P<next>\d+),?\ (?:\d{{4}}\ )?
    | [IWEF]?(?P<packed>\d{{3,8}})[ _-]
    )?(?P<time>\d\d:\d\d:\d\d)(?:[.,:](?P<fraction>\d+))?(?:\ ?(?P<half>[AP]M))?(?:Z|\ ?[-+]\d\d:?\d\d)?""",
    re.VERBOSE | re.ASCII,
)
_STAMP_WITHIN = 60  # characters from the line's start
_AFTER_A_NAME = re.compile(r"(?i)(?:[a-z][:=]|eta|time|elapsed|[<\d]) *$")
_RANK = re.compile(
    r"(?i)\[(?:rank|default|gpu|worker|proc(?:ess)?)[ :_=]*(\d+)(?:/\d+)?\]:?|^ *(\d+): (?=\D)"
    r"|(?<=\] )\((\d+)/\d+\)(?= [A-Z])|\b(?:(?:local_|global_)?rank|client)[ :=]*(\d+)\b(?![.@]|:? *\d)"
    r"|^\[1,(\d+)\]<std\w+>:"
)
_LEVEL = re.compile(r"\b(?:INFO|DEBUG|WARNING|WARN|ERROR|CRITICAL|NOTICE|LOGS|SUCCESS)\b(?::[\w.]+:(?! ))?")
_LEVEL_WITHIN = 120
_HAS_VALUE = re.compile(r"(?i)(?:loss|epoch|step|iter)\w*[ :=\[]+\d")
_SOURCE = re.compile(
    r"""(?:[\s:|,>\])-]+(?![\d.])|\s+
    | \([\w.]+\ pid=\d+[^)]*\)
    | [\[(]?(?:\d+\ +)?[\w./-]+\.(?:py|cc|cpp)\b(?:\[line:\ ?\d+\]|[:,(\ ]+(?:line:?\ ?)?\d+(?::\w+)?)?
    | [\w.]+:[\w<>]+:\d+\ -
    | \[?[a-z_]\w+(?:\.[a-z_]\w+)+(?:\]|:\ (?![-\d])|\ [-|]\ )
    )*""",
    re.VERBOSE,
)


class Prefix(NamedTuple):
    """What stands before a line's message."""

    roles: dict[Key, Amount]
    message: str  # the line, with the prefix blanked
    logger: str  # the words in it, which may be all that tells two kinds of line apart


def clean(line: str) -> str:
    """Without escape codes and control characters. Numbers that those parted stay apart."""
    line = line.replace("\N{NO-BREAK SPACE}", " ")
    for unwanted in (ESCAPE, _UNSEEN):
        line = unwanted.sub("\0", line)
    return re.sub(r"(?<=[0-9])\0+(?=[0-9])", " ", line).replace("\0", "") if "\0" in line else line


def blank(text: str, start: int, end: int, filler: str = " ") -> str:
    """Everything else keeps its place."""
    return text[:start] + filler * (end - start) + text[end:]


def read_prefix(line: str) -> Prefix:
    roles: dict[Key, Amount] = {}
    while rank := _RANK.search(line, 0, _LEVEL_WITHIN):
        roles.setdefault(RANK, amounts.of_group(rank, rank.lastindex or 0))
        line = blank(line, *rank.span())
    end = 0
    stamp = _STAMP.search(line)
    if stamp and _is_stamp(stamp):
        roles.update(_stamp_roles(stamp))
        line = blank(line, *stamp.span())
        if stamp.start() < _STAMP_WITHIN and not _HAS_VALUE.search(line, 0, stamp.start()):
            end = stamp.end()
    level = _LEVEL.search(line, 0, _LEVEL_WITHIN)
    if level and not _HAS_VALUE.search(line, 0, level.start()):
        end = max(end, level.end())
    source = _SOURCE.match(line, end)
    end = source.end() if source else end
    return Prefix(roles, blank(line, 0, end), line[:end])


def _is_stamp(stamp: re.Match[str]) -> bool:
    """With no date, a time after a name is a duration."""
    before = stamp.string[: stamp.start()]
    if stamp["a"] or stamp["month"]:
        return not re.search(r"(?i)(eta|finish|end|until)\w*\W*$", before)
    is_value = _AFTER_A_NAME.search(before) or _HAS_VALUE.search(before)
    return not is_value and len(before.strip()) < _STAMP_WITHIN // 2


def _stamp_roles(stamp: re.Match[str]) -> dict[Key, Amount]:
    if stamp["half"]:  # the hours of a 12-hour clock do not add up, so it gives no time
        return {}
    seconds = amounts.duration(stamp["time"], stamp.start("time"))
    if stamp["fraction"]:
        seconds += (Term(stamp.start("fraction") - 1, f".{stamp['fraction']}"),)
    if stamp["month"]:
        day = "day" if stamp["day"] else "next"
        month = Term(0, "", (_MONTHS.index(stamp["month"]) + 1) * DATE_PLACE)
        return {DAYTIME: seconds, DATE: (month, Term(stamp.start(day), stamp[day]))}
    places = (("a", DATE_PLACE**2), ("b", DATE_PLACE), ("c", 1), ("packed", 1))
    date = tuple(Term(stamp.start(part), stamp[part], place) for part, place in places if stamp[part])
    if stamp["packed"]:  # told from the others by its sign
        date = (date[0]._replace(weight=-1),)
    return {DAYTIME: seconds, DATE: date} if date else {DAYTIME: seconds}
