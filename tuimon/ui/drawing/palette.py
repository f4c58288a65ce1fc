"""Mid-tones that read on dark and light terminals alike. Text and background stay the terminal's own."""

from functools import lru_cache
from zlib import crc32

from rich.color import Color, blend_rgb
from rich.style import Style

from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL

BLUE = "#3b8eea"
ORANGE = "#e0781f"
GREEN = "#22a565"
MAGENTA = "#c861d6"
RED = "#ef4f5a"
GOLD = "#c08a00"
TEAL = "#14a0b0"
VIOLET = "#8a7cf0"
ROSE = "#e0608a"
GREY = "#858b98"
SLATE = "#5d6472"

PLAIN = Style()
BOLD = Style(bold=True)
MUTED = Style(color=GREY)
FAINT = Style(color=SLATE)
ACCENT = Style(color=BLUE, bold=True)
GOOD = Style(color=GREEN)
WARNING = Style(color=GOLD)
BAD = Style(color=RED)

_OF_SPLITS = {TRAIN: BLUE, TRAIN_AVG: TEAL, VAL: ORANGE, TEST: GREEN}
_KIN = {BLUE: (VIOLET, TEAL, MAGENTA), ORANGE: (ROSE, GOLD), GREEN: (TEAL, GOLD)}
# Okabe and Ito's colours for the colour-blind, with their yellow and black changed to suit any background.
_OF_RUNS = ("#3d9fe0", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#5f6ff0", "#a3a323", "#8d8d8d")


@lru_cache(4096)
def ink(colour: str, *, bold: bool = False, dim: bool = False) -> Style:
    return Style(color=colour, bold=bold or None, dim=dim or None)


@lru_cache(4096)
def blend(start: str, end: str, share: float) -> str:
    return blend_rgb(Color.parse(start).get_truecolor(), Color.parse(end).get_truecolor(), share).hex


def shade(colour: str, height: float) -> str:
    """Deeper toward the foot of a chart, in a few steps."""
    return blend(colour, "#232a4d", round((1 - height) * 6) / 6 * 0.42)


def of_split(split: str) -> str:
    others = (MAGENTA, VIOLET, GOLD, GREEN, TEAL)
    return _OF_SPLITS.get(split) or others[crc32(ascii(split).encode()) % len(others)]


def of_metric(split: str, place: int) -> str:
    """Neighbours in a panel differ, in cool tones for training and warm ones for validation."""
    kin = _KIN.get(of_split(split), (BLUE, VIOLET))
    return (of_split(split), *kin)[place % (len(kin) + 1)]


def of_run(slot: int) -> tuple[str, str]:
    """A letter as well as a colour, for terminals and eyes that lack colours."""
    return chr(ord("A") + slot % 26), _OF_RUNS[slot % len(_OF_RUNS)]
