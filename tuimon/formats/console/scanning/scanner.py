"""Sorts a file's lines by shape and keeps their numbers.

The grammar sees only the first line of each skeleton. The others are read a block at a time.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tuimon.formats.console.grammar.prefixes import ESCAPE, clean
from tuimon.formats.console.grammar.statements import read_line
from tuimon.formats.console.scanning import digits
from tuimon.formats.console.scanning.digits import Block, Recipe
from tuimon.formats.console.shapes import Lines, Shape, merge
from tuimon.formats.parsing.rows import places_by_id
from tuimon.model.arrays import Ints

_RUN = re.compile("[0-9]+")
_ESCAPE_OR_RUN = re.compile(f"{ESCAPE.pattern}|[0-9]+")
# Only a skeleton with one of these can say anything, and the grammar takes a hundred times as long.
_TELLING = re.compile(
    rb"""(?<![\w./\x01])(?<!\x01:)\x01\.\x01(?![.-]) | \x01e-                          # a fraction
    | \x01\ ?/\ ?\x01 | \x01\w*\ \[\x01 | ^[^\w\x01]*\x01[]\ |:\t] | \b(?:ep|it)\W*\x01  # a count
    | (?:step|iter|batch|update|fold|trial)\w*\W{0,9}\x01 | \x01\W*\w*\ ?(?:step|iter)
    | --- | === | \+- | \| | \x1b | [\x80-\xff]                                          # a table, or hidden
    | loss|acc|rew|score|error|map|iou\b|auc\b|dice|nan\b|train|val|test|epoch|stop|best|finish|complete""",
    re.VERBOSE,
)
# Where a log prints free text, such as samples, each line has a skeleton of its own. The test gets stricter.
_TELLING_IN_FREE_TEXT = re.compile(
    rb"[:=\s]\x01\.\x01|(?:loss|acc|epoch|step|iter|update)\w*\W+(?:\x01|nan)"
    rb"|%\||\x01\ \[|it\ \[|\xe2\x94|^\s*\|"
    rb"|^(?=.{0,120}$).*(?:train|val|test|stop|best|loss|---)"
)
_TELLING_IN_A_FLOOD = re.compile(rb"(?:loss|acc|epoch|step|iter)\w*\W{1,9}\x01|%\|")
_FRACTION = re.compile(rb"(?<![\w.])\x01(?:\.\x01(?!\.)|e-)")
_FREE_TEXT_SKELETONS, _FLOOD_SKELETONS = 500, 50_000
_MOST_REMEMBERED_BYTES = 32 << 20
_MOST_SHAPES = 5_000
_MOST_NAME_VARIANTS = 200  # of one skeleton
_EXAMPLE_LENGTH = 400
_NOTHING = 0  # the number of the layout that says nothing


class _ValuePlaces(NamedTuple):
    """Where the values lie in the lines of a skeleton."""

    parts: tuple[tuple[Shape, tuple[Recipe, ...]], ...] = ()
    name_digits: tuple[int, ...] = ()  # the runs of digits in names, which tell top1 from top5
    unread: str = ""  # an example, of a skeleton that has a fraction and says nothing


class Scanner:
    """All lines of a file so far that say something, by their shape."""

    def __init__(self) -> None:
        self.unread: Counter[str] = Counter()  # lines, by their example
        self._found: dict[Shape, list[Lines]] = {}
        self._layouts = {_ValuePlaces(): _NOTHING}
        self._by_number = [_ValuePlaces()]
        self._numbers: dict[bytes, int] = {}  # of the layouts, by skeleton
        self._namings: dict[int, dict[tuple[float, ...], _ValuePlaces]] = {}
        self._skeleton_count = self._fruitless_count = self._remembered_bytes = 0

    def scan(self, data: bytes, offset: int) -> None:
        """Take whole lines, which begin at this offset in the file."""
        block = Block(data)
        for number, rows in places_by_id(self._layout_numbers(block)):
            if example := self._by_number[number].unread:
                self.unread[example] += len(rows)
            elif number != _NOTHING:
                for layout, alike in self._by_naming(number, block, rows):
                    for lines in _read(layout, block, alike, offset):
                        if lines.shape in self._found or len(self._found) < _MOST_SHAPES:
                            self._found.setdefault(lines.shape, []).append(lines)

    def lines(self, open_line: bytes, offset: int) -> list[Lines]:
        """By first appearance. The line under way is among them if it looks whole."""
        for parts in self._found.values():
            parts.sort(key=lambda part: part.position[0])
            parts[:] = [merge(parts)]
        found = {shape: parts[0] for shape, parts in self._found.items()}
        for last in self._read_open_line(open_line, offset):
            if (earlier := found.get(last.shape)) and _looks_whole(last.example, earlier.example):
                found[last.shape] = merge([earlier, last])
            elif last.example.endswith(("]", "}")):
                found[last.shape] = last
        return sorted(found.values(), key=lambda lines: (lines.position[0], lines.shape.kind.value))

    def _read_open_line(self, line: bytes, offset: int) -> list[Lines]:
        block = Block(line + b"\n")
        return list(_read(_layout_of(block.unsigned_line(0)), block, np.zeros(1, np.intp), offset))

    def _layout_numbers(self, block: Block) -> Ints:
        skeletons = block.skeletons
        try:
            return np.fromiter(map(self._numbers.__getitem__, skeletons), np.intp, len(skeletons))
        except KeyError:
            known = self._numbers.get
            numbers = (
                self._learn(block, row) if (number := known(skeleton)) is None else number
                for row, skeleton in enumerate(skeletons)
            )
            return np.fromiter(numbers, np.intp, len(skeletons))

    def _learn(self, block: Block, row: int) -> int:
        skeleton = block.skeletons[row]
        self._skeleton_count += 1
        telling = _TELLING if self._fruitless_count < _FREE_TEXT_SKELETONS else _TELLING_IN_FREE_TEXT
        telling = telling if self._skeleton_count < _FLOOD_SKELETONS else _TELLING_IN_A_FLOOD
        layout = _ValuePlaces()
        if telling.search(skeleton.lower()):
            layout = _layout_of(block.unsigned_line(row))
            self._fruitless_count += not layout.parts
        if not layout.parts and len(self._layouts) < _MOST_SHAPES and _FRACTION.search(skeleton):
            layout = _ValuePlaces(unread=_example(block.line(row)))
        number = self._layouts.setdefault(layout, len(self._layouts))
        if number == len(self._by_number):
            self._by_number.append(layout)
        self._remembered_bytes += len(skeleton)
        if self._remembered_bytes > _MOST_REMEMBERED_BYTES:
            self._numbers.clear()
            self._remembered_bytes = 0
        self._numbers[skeleton] = number
        return number

    def _by_naming(self, number: int, block: Block, rows: Ints) -> Iterator[tuple[_ValuePlaces, Ints]]:
        layout = self._by_number[number]
        if not layout.name_digits:
            yield layout, rows
            return
        namings = self._namings.setdefault(number, {})
        table = block.whole_numbers(rows, layout.name_digits)
        is_uniform = (table == table[0]).all()
        groups: dict[tuple[float, ...], list[int]] = {}
        for place, naming in enumerate((table[:1] if is_uniform else table).tolist()):
            groups.setdefault(tuple(naming), []).append(place)
        for naming, places in groups.items():
            if naming not in namings and len(namings) < _MOST_NAME_VARIANTS:
                namings[naming] = _layout_of(block.unsigned_line(rows[places[0]]))
            if naming in namings:
                yield namings[naming], rows if is_uniform else rows[places]


def _layout_of(raw: str) -> _ValuePlaces:
    line = clean(raw)
    statements = read_line(line)
    if not statements:
        return _ValuePlaces()
    starts = [run.start() for run in _RUN.finditer(line)]
    places = _places_outside_escapes(raw)

    def run_at(offset: int) -> int:
        return places[bisect_right(starts, offset) - 1]

    parts = tuple(
        (statement.shape, tuple(digits.recipe(amount, run_at) for amount in statement.amounts))
        for statement in statements
    )
    spans = [span for statement in statements for span in statement.names]
    named = [run.start() for span in spans for run in _RUN.finditer(line, *span)]
    return _ValuePlaces(parts, tuple(map(run_at, named)))


def _places_outside_escapes(raw: str) -> list[int]:
    """Of a line's runs of digits, those that are left once it is clean."""
    places, count = [], 0
    for found in _ESCAPE_OR_RUN.findall(raw):
        if found[0].isdigit():
            places.append(count)
        count += 1 if found[0].isdigit() else len(_RUN.findall(found))
    return places


def _read(layout: _ValuePlaces, block: Block, rows: Ints, offset: int) -> Iterator[Lines]:
    example = _example(block.line(rows[0]))
    for place, (shape, recipes) in enumerate(layout.parts):
        columns = dict(zip(shape.keys, block.values(rows, recipes), strict=True))
        # Each part of a line has a position of its own, so that they keep their order.
        yield Lines(shape, example, block.offsets[rows] + (offset + place), columns)


def _example(line: str) -> str:
    line, half = clean(line).strip(), _EXAMPLE_LENGTH // 2
    return line if len(line) <= _EXAMPLE_LENGTH else f"{line[:half]} … {line[-half:]}"


def _looks_whole(line: str, earlier: str) -> bool:
    """Whether it ends as an earlier line of its shape did, and not in the middle of a number."""
    ends = [re.search(r"[^\s\d]*\d*$", text) for text in (line, earlier)]
    mine, theirs = (re.sub(r"\d", "0", end[0]) if end else "" for end in ends)
    return mine == theirs or (mine.startswith(".0000") and mine[:5] == theirs[:5] and len(theirs) > 9)
