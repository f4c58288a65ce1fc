"""History records, the quick way: their framing is overwritten in place, which leaves JSON lines.

An item of under 128 bytes is four bytes, its key, three bytes, and its value, which is JSON already.
"""

import numpy as np
from google.protobuf.message import DecodeError

from tuimon.formats.parsing.lines import count_lines
from tuimon.formats.parsing.rows import at_each_byte
from tuimon.formats.wandb import messages

_ITEM, _KEY, _PATH, _VALUE = 0x0A, 0x0A, 0x12, b"\x82\x01"  # the bytes that open these fields
_BOUNDARY = bytes([_ITEM, 5, _PATH, 0, *_VALUE, 0])  # an item with no key or value, put round each row


def as_json_lines(histories: list[bytes]) -> bytes | None:
    """A line for each, unless an item is long, nested or holds a string. A damaged value spoils its line."""
    try:
        items = messages.only_items(_BOUNDARY.join([b"", *histories, b""]))
    except DecodeError:
        return None
    data = np.frombuffer(items, np.uint8).copy()
    colons = np.flatnonzero(data[:-2] == _VALUE[0])
    colons = colons[data[colons + 1] == _VALUE[1]]
    ends = colons + 3 + data[colons + 2]
    starts = np.append(0, ends[:-1])
    sizes, key_sizes = ends - starts - 2, colons - starts - 4
    if ends[-1] != len(data) or sizes.max() >= 0x80 or key_sizes.min() < 0:
        return None
    heads = at_each_byte(data, "<u4")
    fields = heads[starts] ^ (_ITEM | sizes << 8 | key_sizes << 24)
    boundaries = starts[sizes == len(_BOUNDARY) - 2]
    if len(boundaries) != len(histories) + 1 or not ((fields == _KEY << 16) | (fields == _PATH << 16)).all():
        return None
    heads[starts] = np.frombuffer(b',  "', "<u4")
    at_each_byte(data, "<u2")[colons] = np.frombuffer(b'":', "<u2")
    data[colons + 2] = data[boundaries[:-1] + len(_BOUNDARY)] = ord(" ")
    at_each_byte(data, "S7")[boundaries] = b"}\n    {"
    lines = data[2:-5].tobytes()
    has_strings = np.count_nonzero(data == ord('"')) != 2 * (len(starts) - len(boundaries))
    return None if has_strings or b"\\" in lines or count_lines(lines) != len(histories) else lines
