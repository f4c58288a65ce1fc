"""Real pixels over the half blocks of the image page, on terminals with kitty or sixel graphics."""

from __future__ import annotations

from functools import cached_property
from importlib.util import find_spec
from typing import Any

from textual.app import App

from tuimon.ui.pages.media.images import Placement

_CRISP_SIZE = 800


class Graphics:
    def __init__(self, app: App[int]) -> None:
        self._app = app
        self._placed: Placement | None = None
        self._widget: Any = None

    def show(self, placed: Placement | None) -> None:
        before, self._placed = self._placed, placed
        if placed is before or (
            placed and before and placed.pixels is before.pixels and placed[1:] == before[1:]
        ):
            return
        if self._widget:
            self._widget.remove()
            self._widget = None
        if placed and self._widget_class:
            self._widget = self._widget_class(_crisp(placed), classes="picture")
            styles = self._widget.styles
            styles.offset, styles.width, styles.height = (placed.x, placed.y), placed.width, placed.height
            self._app.screen.mount(self._widget)

    @cached_property
    def _widget_class(self) -> Any:
        if self._app.is_headless or not find_spec("textual_image"):
            return None
        # Importing it asks the terminal what it can do, and Textual would take the answer for keys.
        with self._app.suspend():
            from textual_image import renderable, widget
        return widget.Image if renderable.Image in (renderable.SixelImage, renderable.TGPImage) else None


def _crisp(placed: Placement) -> Any:
    """Small pictures are enlarged here, in whole pixels, since the terminal would blur them."""
    from PIL.Image import Resampling

    times = max(_CRISP_SIZE // max(placed.pixels.size), 1)
    return placed.pixels.resize(
        (placed.pixels.width * times, placed.pixels.height * times), Resampling.NEAREST
    )
