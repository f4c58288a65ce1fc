"""CSV, the quick way: a block of bare numbers and empty cells is decoded as one JSON array."""

import msgspec
import numpy as np

from tuimon.formats.parsing.rows import Rows

_decode = msgspec.json.Decoder(list[float], strict=False).decode  # not strict: reads "nan"
_COMMA, _LINE_END = b",\n"


def read_plain(block: bytes, first_line: int, header: list[str]) -> Rows | None:
    """None unless every line is a row of numbers as wide as the header."""
    if b'"' in block or "" in header or not block.endswith(b"\n"):
        return None
    data = np.frombuffer(block, np.uint8)
    is_line_end = data == _LINE_END
    ends = np.flatnonzero(is_line_end | (data == _COMMA))
    count = int(np.count_nonzero(is_line_end))
    if len(ends) != count * len(header) or not is_line_end[ends[len(header) - 1 :: len(header)]].all():
        return None
    filled = (np.diff(ends, prepend=-1) > 1).reshape(count, len(header))
    if not filled.any(axis=1).all():
        return None
    cells = data.copy()
    cells[ends] = _COMMA
    text = (cells if filled.all() else np.delete(cells, ends[~filled.ravel()]))[:-1].tobytes()
    try:
        numbers = _decode(b"[" + (text.replace(b"nan", b'"nan"') if b"n" in text else text) + b"]")
    except ValueError:
        return None
    if len(numbers) != np.count_nonzero(filled):  # the only cell is blank
        return None
    matrix = np.empty(filled.shape)
    matrix[filled] = np.fromiter(numbers, np.float64, len(numbers))
    rows = Rows(np.arange(first_line, first_line + count))
    rows.add_matrix(header, np.ascontiguousarray(matrix.T), filled.T)
    return rows
