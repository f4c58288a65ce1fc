"""Decodes the media that a pointer leads to, once its bytes have been fetched."""

from tuimon.formats.items import RefusedError
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import read_objects
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import Fields
from tuimon.formats.trackers.media import decode_histogram, decode_text, floats
from tuimon.model.media import Audio, Decoded, Histogram, Image, Pointer, Text, are_bins
from tuimon.schema import TRAIN

_FIGURES = ("min", "max", "mean", "std")


def decode(pointer: Pointer, data: bytes) -> list[Decoded]:
    """`data` is the pointer's file, or else its record."""
    if pointer.text is not None and pointer.kind == "histogram":
        return [decode_histogram(pointer, pointer.text)]
    if pointer.text is not None:
        return [Text(pointer.split, pointer.name, pointer.step, pointer.text)]
    if pointer.file is None:
        from tuimon.formats.tfevents.media import decode_record

        return decode_record(pointer, data)
    if pointer.kind == "histogram":
        return _histogram_lines(pointer.file, data)
    if pointer.kind == "text":
        return [Text(pointer.split, pointer.name, pointer.step, decode_text(pointer.file, data))]
    if not data:
        raise RefusedError(f"{pointer.file} is empty")
    return [(Image if pointer.kind == "image" else Audio)(pointer.split, pointer.name, pointer.step, data)]


def _histogram_lines(file: str, data: bytes) -> list[Decoded]:
    whole_lines = data[: data.rfind(b"\n") + 1]  # the writer may be in the middle of the last
    rows = read_objects(whole_lines, 1, Faults())
    found: list[Decoded] = [histogram for _, row in rows if (histogram := _histogram(row))]
    if whole_lines.strip() and not found:
        raise RefusedError(f"no line of {file} is a histogram")
    return found


def _histogram(row: Fields) -> Histogram | None:
    name, step = values.text(row.get("name")), values.bounded(row.get("step"))
    edges, counts = floats(row.get("edges")), floats(row.get("counts"))
    if name is None or step is None or not are_bins(edges, counts):
        return None
    low, high, mean, std = floats([row.get(key) for key in _FIGURES]).tolist()
    split, time = values.text(row.get("split")) or TRAIN, values.instant(row.get("timestamp"))
    count, nonfinite = (values.whole(row.get(key)) or 0 for key in ("count", "nonfinite"))
    shard = row.get("shard") is True
    return Histogram(split, name, step, time, count, nonfinite, low, high, mean, std, edges, counts, shard)
