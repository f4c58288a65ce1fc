"""Feeds parsers as the store does, and puts what they give into a form that can be compared."""

import json
from dataclasses import dataclass, field

from tuimon.formats.items import Batch, Facts, Remark, RereadError, Retraction, Skipped
from tuimon.formats.registry import detect
from tuimon.model.ending import Ending
from tuimon.model.media import Pointer
from tuimon.sources.messages import HEAD_BYTES
from tuimon.store.loader import load
from tuimon.store.tables.contents import overlay


@dataclass
class Read:
    format: str
    points: dict = field(
        default_factory=dict
    )  # by "split/name": step, value, time and epoch, with NaN as text
    facts: Facts = field(default_factory=Facts)
    ending: Ending = field(default_factory=lambda: Ending(None))
    pointers: list = field(default_factory=list)
    skipped: int = 0
    reason: str = field(default="", compare=False)
    notices: list = field(default_factory=list, compare=False)
    own_steps: set = field(default_factory=set)

    def __getitem__(self, key):
        return [point[:2] for point in self.points[key]]

    def take(self, items):
        for item in items:
            if isinstance(item, Retraction):
                vars(self).update(vars(Read(self.format)))
            elif isinstance(item, Remark):
                self.notices.append(item.text)
            elif isinstance(item, Batch):
                self._take_batch(item)
            elif isinstance(item, Facts):
                self.facts = overlay([self.facts, item])
            elif isinstance(item, Ending):
                self.ending = item
            elif isinstance(item, Pointer):
                self.pointers.append(item)
            elif isinstance(item, Skipped):
                self.skipped += item.count
                self.reason = self.reason or item.reason

    def _take_batch(self, batch):
        count = len(batch.step)
        assert count
        assert (abs(batch.step) <= 2**53).all()
        for name, value in batch.values.items():
            key = f"{batch.split}/{name}"
            key.encode()  # a lone surrogate would crash whatever prints it
            columns = [_cells(column, count) for column in (batch.step, value, batch.time, batch.epoch)]
            self.points.setdefault(key, []).extend(zip(*columns, strict=True))
            self.own_steps |= {key} if batch.own_steps else set()


def _cells(column, count):
    return ["nan"] * count if column is None else [x if x == x else "nan" for x in column.tolist()]


def read(name, data, cuts=(), *, step_key=None, live=False):
    """`live` lets the file end at each cut, as a growing one does."""
    data = data.encode() if isinstance(data, str) else data
    format = detect(f"/runs/{name}", data[:HEAD_BYTES], step_key)
    assert format, f"{name} was not taken for a log"
    return parse(format, data, cuts, live=live)


def parse(format, data, cuts=(), *, live=False):
    found, parser, start = Read(format.name), format.parser(), 0
    for stop in [*(() if format.framing == "whole" else cuts), len(data)]:
        try:
            found.take(parser.feed(data[start:stop]))
        except RereadError:
            found, parser = Read(format.name), format.parser()
            found.take(parser.feed(data[:stop]))
        if live or stop == len(data):
            found.take(parser.finish())
        start = stop
    return found


def columns(found):
    numbers = {
        key: [(line, repr(value + 0.0)) for line, value in zip(found.lines[g.rows], c.tolist(), strict=True)]
        for g in found.groups
        for key, c in g.columns.items()
    }
    return numbers, {key: (found.lines[at].tolist(), cells) for key, (at, cells) in found.texts.items()}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def load_one(path):
    (run,) = load([str(path)])
    return run
