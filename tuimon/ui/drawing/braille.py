"""Lines and bands as braille dots, two across and four down in each cell."""

import numpy as np
from numpy.typing import NDArray

from tuimon.model.arrays import Floats

Dots = NDArray[np.uint8]  # for each cell, its dots as the bits of a braille pattern

FIRST_PATTERN = 0x2800
BITS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # by row and column
EVERY_OTHER_DOT = 0x01 | 0x10 | 0x04 | 0x80

# For each column of a cell, the pattern of its dots above each row.
_ABOVE = np.concatenate([[[0, 0]], np.cumsum(BITS, axis=0)]).astype(np.uint8)


def joined_up(column: Floats, row: Floats, columns: int) -> tuple[Floats, Floats]:
    """The top and bottom of a line through some points, in each column. A NaN breaks the line."""
    halves = np.interp(np.arange(-1, 2 * columns) / 2, column, row, left=np.nan, right=np.nan)
    before, here, after = halves[:-1:2], halves[1::2], halves[2::2]
    # Half a dot short of the midpoints, so that a steep line is one dot wide.
    before, after = (
        here + np.sign(end - here) * np.maximum(abs(end - here) - 0.499, 0) for end in (before, after)
    )
    return np.fmin(here, np.fmin(before, after)), np.fmax(here, np.fmax(before, after))


def fill(top: Floats, bottom: Floats, height: int) -> Dots:
    """The dots from a top row to a bottom row in each column, where they are on the grid."""
    shown = ~np.isnan(top + bottom)
    origins = 4 * np.arange(height)[:, None]
    start, stop = (
        np.clip(np.where(shown, np.floor(edge + 0.5), 0) - origins, 0, 4).astype(np.intp)
        for edge in (top, bottom + 1)
    )
    side = np.arange(len(top)) % 2
    dots = _ABOVE[stop, side] & ~_ABOVE[start, side]
    packed: Dots = dots[:, ::2] | dots[:, 1::2]
    return packed
