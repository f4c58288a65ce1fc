"""Logged images and figures, step by step."""

from __future__ import annotations

import io
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from rich.color import Color
from rich.style import Style
from textual.app import App
from textual.geometry import Region

from tuimon.formats.items import RefusedError
from tuimon.model.media import Decoded, Image, Media
from tuimon.ui.drawing.line import Line, Span, gap
from tuimon.ui.page import INSIDE
from tuimon.ui.pages.media.gallery import GALLERY_KEYS, Gallery
from tuimon.ui.widgets.bindings import bindings
from tuimon.ui.widgets.page_screen import PageScreen

if TYPE_CHECKING:
    from PIL.Image import Image as Pixels

MAX_PIXELS = 64_000_000

_CRISP_SIZE = 800  # smaller pictures are enlarged here, in whole pixels, since the terminal would blur them


class Images(Gallery["Pixels"]):
    """The chosen picture, in half blocks."""

    name = "images"
    kind = "image"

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

    def area(self, pixels: Pixels) -> Region:
        """The cells that a picture covers, between the names and the slider. A cell is two pixels high."""
        room = max(self.inner, 1), max(self.room - 2, 1)
        scale = min(room[0] / pixels.width, 2 * room[1] / pixels.height)
        width, height = max(round(pixels.width * scale), 1), max(round(pixels.height * scale / 2), 1)
        return Region((room[0] - width) // 2, (room[1] - height) // 2, width, height)

    def draw_piece(self, media: Media, piece: Pixels, height: int) -> list[Line]:
        from PIL.Image import Resampling

        area = self.area(piece)
        how = Resampling.NEAREST if area.width >= piece.width else Resampling.BOX
        lines = _half_blocks(piece.resize((area.width, 2 * area.height), how).tobytes(), area.width)
        return [[]] * area.y + [[gap(area.x), *line] for line in lines]


class ImagesScreen(PageScreen):
    """Lays real pixels over the half blocks, on terminals with kitty or sixel graphics."""

    PAGE = Images
    BINDINGS = bindings("images", GALLERY_KEYS)
    page: Images
    _placed: tuple[Media, Region] | None = None

    def redraw(self) -> None:
        super().redraw()
        loaded = self.page.loaded
        before, self._placed = self._placed, (loaded[0], self.page.area(loaded[1])) if loaded else None
        if self._placed == before:
            return
        self.remove_children(".picture")
        if loaded and self._placed and (widget_class := _graphics(self.app)):
            from PIL.Image import Resampling

            pixels, area = loaded[1], self._placed[1].translate((INSIDE[0], INSIDE[1] + 1))
            times = max(_CRISP_SIZE // max(pixels.size), 1)
            crisp = pixels.resize((pixels.width * times, pixels.height * times), Resampling.NEAREST)
            widget = widget_class(crisp, classes="picture")
            widget.styles.offset, widget.styles.width, widget.styles.height = area.offset, *area.size
            self.mount(widget)


@cache
def _graphics(app: App[Any]) -> Any:
    """The widget that shows pixels on this terminal, if there is one."""
    if app.is_headless or not find_spec("textual_image"):
        return None
    # Importing it asks the terminal what it can do, and Textual would take the answer for keys.
    with app.suspend():
        from textual_image import renderable, widget
    return widget.Image if renderable.Image in (renderable.SixelImage, renderable.TGPImage) else None


@lru_cache(1)
def _half_blocks(data: bytes, width: int) -> list[Line]:
    colours = [Color.from_rgb(*data[at : at + 3]) for at in range(0, len(data), 3)]
    return [
        [Span("▀", Style.from_color(colours[at], colours[at + width])) for at in range(start, start + width)]
        for start in range(0, len(colours), 2 * width)
    ]
