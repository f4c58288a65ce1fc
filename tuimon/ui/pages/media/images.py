"""Logged images and figures, step by step."""

from __future__ import annotations

import io
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from rich.color import Color
from rich.style import Style

from tuimon.formats.items import RefusedError
from tuimon.model.media import Decoded, Image, Media
from tuimon.ui.drawing.line import Line, Span, gap
from tuimon.ui.page import INSIDE
from tuimon.ui.pages.media.gallery import Gallery

if TYPE_CHECKING:
    from PIL.Image import Image as Pixels

MAX_PIXELS = 64_000_000


class Placement(NamedTuple):
    """A picture and the cells that it covers, for terminals that can show its real pixels."""

    pixels: Pixels
    x: int
    y: int
    width: int
    height: int


class Images(Gallery["Pixels"]):
    name = "images"
    kind = "image"
    placed: Placement | None = None
    _drawn: tuple[Pixels, tuple[int, int], list[Line]] | None = None

    def draw(self, width: int, height: int) -> list[Line]:
        self.placed = None
        return super().draw(width, height)

    def prepare(self, decoded: Decoded) -> Pixels:
        assert isinstance(decoded, Image)
        if not find_spec("PIL"):
            raise RefusedError("showing images needs the images extra: pip install pillow textual-image")
        import PIL.Image

        with PIL.Image.open(io.BytesIO(decoded.data), formats=("PNG", "JPEG", "GIF")) as file:
            if file.width * file.height > MAX_PIXELS:
                raise RefusedError(f"{file.width}x{file.height} is past the limit of {MAX_PIXELS:,} pixels")
            file.thumbnail((2000, 2000))
            pixels = file.convert("RGBA")
        # Figures are drawn for white paper.
        return PIL.Image.alpha_composite(PIL.Image.new("RGBA", pixels.size, "white"), pixels).convert("RGB")

    def show(self, media: Media, piece: Pixels, width: int, height: int) -> list[Line]:
        if width < 1 or height < 1:
            return []
        scale = min(width / piece.width, 2 * height / piece.height)  # a cell is two pixels high
        size = max(round(piece.width * scale), 1), max(round(piece.height * scale / 2), 1)
        if not (self._drawn and self._drawn[0] is piece and self._drawn[1] == size):
            self._drawn = piece, size, _half_blocks(piece, *size)
        left, top = (width - size[0]) // 2, (height - size[1]) // 2
        self.placed = Placement(piece, INSIDE[0] + left, INSIDE[1] + 1 + top, *size)
        return [[]] * top + [[gap(left), *line] for line in self._drawn[2]]


def _half_blocks(pixels: Pixels, width: int, height: int) -> list[Line]:
    from PIL.Image import Resampling

    small = pixels.resize(
        (width, 2 * height), Resampling.NEAREST if width >= pixels.width else Resampling.BOX
    )
    data = small.tobytes()
    colours = [Color.from_rgb(*data[at : at + 3]) for at in range(0, len(data), 3)]
    return [
        [Span("▀", Style.from_color(colours[at], colours[at + width])) for at in range(start, start + width)]
        for start in range(0, len(colours), 2 * width)
    ]
