"""Writes `.wandb` files by hand, for the cases that a client is too slow or too careful to give."""

import json
import struct
import zlib

BLOCK = 32_768


def field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def history(rows, *, key_field=2, seconds=1):
    """Clients before 0.18 put the key in field 1."""
    stamped = ({"_step": step, "_timestamp": 1.7e9 + step * seconds, **row} for step, row in enumerate(rows))
    return [
        field(2, b"".join(field(1, field(key_field, k) + field(16, json.dumps(v))) for k, v in row.items()))
        for row in stamped
    ]


def opening(version):
    return field(17, field(17, field(1, 1_700_000_000)) + field(19, field(5, version)))


def step_metric(glob, key):
    return field(12, field(2, glob) + field(4, key))


def printed(text):
    return field(13, field(3, text))


def exit_code(code):
    return field(18, field(1, code))


def framed(records):
    data = bytearray(b":W&B\xe1\xbe\0")
    for record in records:
        is_first = True
        while record:
            if (room := -len(data) % BLOCK or BLOCK) < 7:
                data += bytes(room)
                continue
            chunk, record = record[: room - 7], record[room - 7 :]
            kind = (2 if record else 1) if is_first else (3 if record else 4)
            data += struct.pack("<IHB", zlib.crc32(bytes([kind]) + chunk), len(chunk), kind) + chunk
            is_first = False
    return bytes(data)
