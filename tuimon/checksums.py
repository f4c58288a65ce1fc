"""The checksum in TensorBoard's event files: CRC-32C, rotated and offset."""

from __future__ import annotations

import google_crc32c

MASK_DELTA = 0xA282EAD8


def checksum(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + MASK_DELTA) & 0xFFFFFFFF
