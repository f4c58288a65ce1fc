"""The images, audio, text and histograms in one record, as plain summaries or as tensors."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tuimon.formats.items import RefusedError
from tuimon.formats.parsing.limits import MAX_STEP
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.tfevents.events import EventDecoder, numbers_of
from tuimon.formats.tfevents.records import RecordCutter
from tuimon.model.arrays import Floats
from tuimon.model.media import Audio, Decoded, Histogram, Image, Pointer, Text, are_bins


def decode_record(pointer: Pointer, data: bytes) -> list[Decoded]:
    records = RecordCutter(Faults()).feed(data)
    found: list[Decoded] = []
    try:
        for payload in map(records.payload, range(len(records.starts))):
            for tag, kind, value in EventDecoder().decode(payload, pointer.kind).media:
                if (tag, kind) == (pointer.tag, pointer.kind):
                    found += _decode_value(pointer, value)
    except DecodeError:
        found = []
    if not found:
        raise RefusedError(f"the {pointer.kind} at byte {pointer.offset:,} is damaged or empty")
    return found


def _decode_value(pointer: Pointer, value: Any) -> Iterator[Decoded]:
    where, strings = (pointer.split, pointer.name, pointer.step), value.tensor.strings
    if value.HasField("histogram"):
        yield _plain_histogram(pointer, value.histogram)
    elif pointer.kind == "histogram":
        yield _tensor_histogram(pointer, value.tensor)
    elif pointer.kind == "text":
        yield Text(*where, b"\n".join(strings).decode(errors="replace"))
    elif pointer.kind == "image":
        # A tensor lists the width and the height first.
        yield from (Image(*where, data) for data in value.image.files or strings[2:])
    else:
        # A tensor has a label after each clip.
        yield from (Audio(*where, data) for data in value.audio.files or strings[::2])


def _plain_histogram(pointer: Pointer, logged: Any) -> Histogram:
    """Each bucket has only its right edge, and the outer edges may lie far beyond the values."""
    counts = np.array(logged.counts, np.float64)
    if len(logged.limits) != len(counts):
        raise DecodeError
    edges = np.array([logged.min, *logged.limits]).clip(logged.min, logged.max)
    filled = np.flatnonzero(counts)
    first, stop = (filled[0], filled[-1] + 1) if len(filled) else (0, 0)
    return _histogram(
        pointer, edges[first : stop + 1], counts[first:stop], (logged.sum, logged.sum_of_squares)
    )


def _tensor_histogram(pointer: Pointer, tensor: Any) -> Histogram:
    """Each bucket is its left edge, its right edge and its count."""
    numbers = numbers_of(tensor)
    if len(numbers) % 3:
        raise DecodeError
    with np.errstate(all="ignore"):
        left, right, counts = numbers.astype(np.float64).reshape(-1, 3).T
        middles = left / 2 + right / 2
        sums = float(counts @ middles), float(counts @ middles**2)
    return _histogram(pointer, np.append(left, right[-1:]), counts, sums)


def _histogram(pointer: Pointer, edges: Floats, counts: Floats, sums: tuple[float, float]) -> Histogram:
    count = sum(counts.tolist())
    if not count:
        edges = counts = np.empty(0)
    if not are_bins(edges, counts) or count > MAX_STEP:
        raise DecodeError
    low = high = mean = std = math.nan
    if count:
        low, high, mean = float(edges[0]), float(edges[-1]), sums[0] / count
        std = math.sqrt(max(sums[1] / count - mean * mean, 0))
    where = pointer.split, pointer.name, pointer.step, pointer.time
    return Histogram(*where, round(count), 0, low, high, mean, std, edges, counts)
