"""Decodes the trackers' histograms, and their HTML and tables as text."""

import html
import math
import re

import numpy as np

from tuimon.formats.items import RefusedError
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import try_object
from tuimon.formats.parsing.rows import Fields
from tuimon.model.arrays import Floats
from tuimon.model.media import Histogram, Pointer, are_bins

_UNSEEN = re.compile(r"<(script|style)\b.*?(</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_LINE_END = re.compile(r"<br\b[^<>]*>|</(p|div|li|tr|h\d)>", re.IGNORECASE)
_TAG = re.compile(r"<[a-zA-Z/!][^<>]*>")


def floats(listed: object) -> Floats:
    """A JSON list as numbers, with NaN for whatever is none."""
    numbers = map(values.number, values.listed(listed))
    return np.array([math.nan if number is None else number for number in numbers], np.float64)


def decode_histogram(pointer: Pointer, text: str) -> Histogram:
    """A tracker keeps only the bins, so the mean and the deviation are those of their middles."""
    logged = try_object(text.encode()) or {}
    counts = floats(logged.get("values"))
    edges = _edges(logged, len(counts))
    if not (are_bins(edges, counts) and (count := values.bounded(sum(counts.tolist())))):
        raise RefusedError(f"the histogram {pointer.name} at step {pointer.step:,.0f} is damaged or empty")
    with np.errstate(all="ignore"):
        middles = edges[:-1] / 2 + edges[1:] / 2
        mean = float(counts @ middles / count)
        std = math.sqrt(counts @ (middles - mean) ** 2 / count)
    where = pointer.split, pointer.name, pointer.step, pointer.time
    return Histogram(*where, round(count), 0, float(edges[0]), float(edges[-1]), mean, std, edges, counts)


def _edges(logged: Fields, bins: int) -> Floats:
    if packed := values.mapping(logged.get("packedBins")):
        low, width = floats([packed.get("min"), packed.get("size")]).tolist()
        return floats([low + width * place for place in range(bins + 1)])
    return floats(logged.get("bins"))


def decode_text(file: str, data: bytes) -> str:
    """A table has a paragraph for each row. HTML loses its tags."""
    if file.endswith(".json"):
        return _table_text(try_object(data) or {})
    page = _LINE_END.sub("\n", _UNSEEN.sub("", data.decode(errors="replace")))
    return html.unescape(_TAG.sub("", page)).strip()


def _table_text(table: Fields) -> str:
    columns, rows = table.get("columns"), table.get("data")
    if not (isinstance(columns, list) and isinstance(rows, list)):
        raise RefusedError("the table is damaged")
    paragraphs = (
        "\n".join(f"{column}: {_cell_text(cell)}" for column, cell in zip(columns, row, strict=False))
        for row in rows
        if isinstance(row, list)
    )
    return values.without_surrogates("\n\n".join(paragraphs))


def _cell_text(cell: object) -> str:
    return f"({cell['_type']})" if isinstance(cell, dict) and "_type" in cell else str(cell)
