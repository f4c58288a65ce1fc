"""The images, audio, text and histograms in one record, as plain summaries or as tensors."""

import math
from collections.abc import Iterator

import numpy as np

from tuimon.formats.items import RefusedError
from tuimon.formats.parsing.limits import MAX_STEP
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.tfevents.events import EventDecoder, SummaryValue, Tensor, strings_of
from tuimon.formats.tfevents.records import RecordCutter
from tuimon.formats.tfevents.wire import ProtoField, WireError
from tuimon.model.arrays import Floats
from tuimon.model.media import Audio, Decoded, Histogram, Image, Pointer, Text, are_bins

_ENCODED = 4  # the field of a plain image or audio summary


def decode_record(pointer: Pointer, data: bytes) -> list[Decoded]:
    records = RecordCutter(Faults()).feed(data)
    found: list[Decoded] = []
    try:
        for start, size in zip(records.starts.tolist(), records.sizes.tolist(), strict=True):
            event = EventDecoder().decode(ProtoField(records.data, start, start + size), pointer.kind)
            for value in event.values:
                if (value.tag, value.kind) == (pointer.tag, pointer.kind):
                    found += _decode_value(pointer, value)
    except WireError:
        found = []
    if not found:
        raise RefusedError(f"the {pointer.kind} at byte {pointer.offset:,} is damaged or empty")
    return found


def _decode_value(pointer: Pointer, value: SummaryValue) -> Iterator[Decoded]:
    where = pointer.split, pointer.name, pointer.step
    if value.kind == "histogram":
        yield _tensor_histogram(pointer, value) if value.is_tensor else _plain_histogram(pointer, value)
    elif value.kind == "text":
        yield Text(*where, b"\n".join(strings_of(value)).decode(errors="replace"))
    elif value.kind == "image":
        # A tensor lists the width and the height first.
        yield from (Image(*where, data) for data in _encoded(value, slice(2, None)))
    else:
        # A tensor has a label after each clip.
        yield from (Audio(*where, data) for data in _encoded(value, slice(None, None, 2)))


def _encoded(value: SummaryValue, of_tensor: slice) -> list[bytes]:
    if value.is_tensor:
        return strings_of(value)[of_tensor]
    return [field.content for field in value.field.every(_ENCODED)]


def _doubles(message: ProtoField, number: int) -> Floats:
    content = b"".join(field.content for field in message.every(number))
    if len(content) % 8:
        raise WireError
    return np.frombuffer(content, "<f8").astype(np.float64)


def _plain_histogram(pointer: Pointer, value: SummaryValue) -> Histogram:
    """Each bucket has only its right edge, and the outer edges may lie far beyond the values."""
    low, high, _, total, squares = (sum(_doubles(value.field, n).tolist()) + 0.0 for n in range(1, 6))
    limits, counts = _doubles(value.field, 6), _doubles(value.field, 7)
    if len(limits) != len(counts):
        raise WireError
    edges = np.append(low, limits).clip(low, high)
    filled = np.flatnonzero(counts)
    first, stop = (filled[0], filled[-1] + 1) if len(filled) else (0, 0)
    return _histogram(pointer, edges[first : stop + 1], counts[first:stop], (total, squares))


def _tensor_histogram(pointer: Pointer, value: SummaryValue) -> Histogram:
    """Each bucket is its left edge, its right edge and its count."""
    numbers = Tensor.read(value.field).numbers
    if len(numbers) % 3:
        raise WireError
    left, right, counts = numbers.reshape(-1, 3).T
    with np.errstate(all="ignore"):
        middles = left / 2 + right / 2
        sums = float(counts @ middles), float(counts @ middles**2)
    return _histogram(pointer, np.append(left, right[-1:]), counts, sums)


def _histogram(pointer: Pointer, edges: Floats, counts: Floats, sums: tuple[float, float]) -> Histogram:
    count = sum(counts.tolist())
    if not count:
        edges = counts = np.empty(0)
    if not are_bins(edges, counts) or count > MAX_STEP:
        raise WireError
    low = high = mean = std = math.nan
    if count:
        low, high, mean = float(edges[0]), float(edges[-1]), sums[0] / count
        std = math.sqrt(max(sums[1] / count - mean * mean, 0))
    where = pointer.split, pointer.name, pointer.step, pointer.time
    return Histogram(*where, round(count), 0, low, high, mean, std, edges, counts)
