"""Event files to batches and pointers."""

import re
from collections.abc import Callable, Collection, Iterator

import numpy as np
from google.protobuf.message import DecodeError

from tuimon.formats.config import settings, text_source
from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.dialects.interpreter import Interpreter
from tuimon.formats.items import Item, Parser
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import Fields, Rows, places_by_id
from tuimon.formats.tfevents.bulk import Scalars, Templates
from tuimon.formats.tfevents.events import Event, EventDecoder
from tuimon.formats.tfevents.records import HEADER, TRAILER, RecordCutter, Records
from tuimon.formats.tfevents.units import StepUnits
from tuimon.model.arrays import Ints
from tuimon.model.media import Pointer
from tuimon.splits import split_of_key

_TEXT_SUFFIX = "/text_summary"
_SETTINGS_TAG = re.compile(r"(?i)args|arguments|config(uration)?|cfg|(h|hyper[-_ ]?)?param(eter)?s|options")
_FIRST_PLAIN_RECORDS = 32

KeyOfTag = Callable[[str, Collection[str]], str]  # from a tag and all the tags so far


class EventParser(Parser):
    """A growing event file."""

    def __init__(
        self, plan: Plan, key_of_tag: KeyOfTag, keys_ahead: set[str], *, reads_hparams: bool
    ) -> None:
        self._reads_hparams = reads_hparams
        self._key_of_tag = key_of_tag
        self._plan = plan
        self._faults = Faults()
        self._cutter = RecordCutter(self._faults)
        self._decoder = EventDecoder()
        self._templates = Templates()
        self._interpreter = Interpreter(self._plan, self._faults)
        self._ids: dict[str, int] = {}
        self._keys: list[str] = []  # by id
        self._units = StepUnits(self._plan.dialect, self._interpreter.sorter.own_keys, keys_ahead)
        self._settings: Fields = {}

    @property
    def unfinished(self) -> bool:
        return self._cutter.unfinished

    def explain(self) -> list[str]:
        return self._interpreter.explain()

    def feed(self, data: bytes) -> list[Item]:
        records = self._cutter.feed(data)
        items: list[Item] = []
        if len(records.starts):
            scalars = self._scalars(records, items)
            rows = Rows(records.starts.take(scalars.places) + records.offset, scalars.steps, scalars.times)
            by_tag = list(places_by_id(scalars.tags))
            items += self._units.judge(self._keys, scalars.tags, scalars.steps, by_tag)
            for tag, at in by_tag:
                rows.add(at, {self._keys[tag]: scalars.values.take(at)})
            items += self._interpreter.read(rows)
        return items + self._faults.take()

    def _scalars(self, records: Records, items: list[Item]) -> Scalars:
        """The numbers in logged order. Media go to `items`."""
        parts, waiting = self._templates.decode(records, np.arange(len(records.starts)))
        at_once = _FIRST_PLAIN_RECORDS
        while len(waiting):
            known = self._templates.count
            plain = np.array(list(self._read_events(records, waiting[:at_once], items))).reshape(-1, 5).T
            parts.append(Scalars(*plain[:2].astype(np.intp), *plain[2:]))
            waiting, at_once = waiting[at_once:], 4 * at_once
            if self._templates.count > known:  # what these have taught may serve for the rest
                more, waiting = self._templates.decode(records, waiting)
                parts += more
        return Scalars.in_order(parts)

    def _read_events(
        self, records: Records, places: Ints, items: list[Item]
    ) -> Iterator[tuple[int, int, float, float, float]]:
        for place in places.tolist():
            payload, offset = records.payload(place), records.offset + int(records.starts[place]) - HEADER
            try:
                event = self._decoder.decode(payload)
            except DecodeError:
                self._faults.add(f"the record at byte {offset} is no event")
                continue
            items += self._media(event, offset, HEADER + len(payload) + TRAILER)
            items += self._add_settings(event.hparams) if self._reads_hparams else []
            for tag, number, bits, holder in event.scalars:
                yield place, self._id_of(tag), event.step, event.time, number
                if bits:
                    self._templates.learn(holder, bits, self._id_of(tag))

    def _id_of(self, tag: str) -> int:
        if tag not in self._ids:
            self._ids[tag] = len(self._keys)
            self._keys.append(self._key_of_tag(tag, self._ids))
        return self._ids[tag]

    def _media(self, event: Event, offset: int, size: int) -> Iterator[Item]:
        time = None if np.isnan(event.time) else event.time
        for tag, kind, value in event.media:
            split, name = split_of_key(tag.removesuffix(_TEXT_SUFFIX))
            yield Pointer(
                kind, split or self._plan.split, name, event.step, time, None, offset, size, tag=tag
            )
            if kind == "text" and _SETTINGS_TAG.fullmatch(name):
                yield from self._add_settings(text_source.load(b"".join(value.tensor.strings)))

    def _add_settings(self, found: Fields | None) -> list[Item]:
        if not found:
            return []
        self._settings |= found
        return [settings.facts_of(self._settings)]
