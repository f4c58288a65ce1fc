"""What the pages for images, audio and text share: a choice of name, and a slider over its steps."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from typing import Generic, TypeVar

from tuimon.formats.items import RefusedError
from tuimon.model.media import Decoded, Media
from tuimon.model.run import Run
from tuimon.schema import TRAIN
from tuimon.store.media import MediaReader
from tuimon.ui.background import Background
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, block, gap, shorten
from tuimon.ui.drawing.palette import ACCENT, MUTED
from tuimon.ui.drawing.shapes import BOX_MARGIN, placeholder
from tuimon.ui.page import FRAME_ROWS, Key, Page, Search, either_way
from tuimon.ui.parts.step_slider import StepSlider
from tuimon.ui.parts.table import Scroll
from tuimon.ui.state.session import ViewerSession

Piece = TypeVar("Piece")


class Gallery(Page, Generic[Piece]):
    kind: str
    search: Search

    def __init__(self, session: ViewerSession, step: float | None = None) -> None:
        super().__init__(session)
        self.search = Search()
        self._names = Scroll()
        self._slider = StepSlider(step)
        self._reading = Background[tuple[Media, Piece]](session)

    @abstractmethod
    def prepare(self, decoded: Decoded) -> Piece:
        """Runs in the background."""

    @abstractmethod
    def show(self, media: Media, piece: Piece, width: int, height: int) -> list[Line]: ...

    def keys(self) -> list[Key]:
        names = Key(
            either_way("up k shift+tab", "down j tab", self._names.move), "other names", "name", "↑ ↓"
        )
        return [*self._slider.keys(), names]

    def draw(self, width: int, height: int) -> list[Line]:
        inner, room, run = width - BOX_MARGIN, height - FRAME_ROWS, self.session.run
        by_name = self._by_name(run)
        if not by_name:
            why = "no name matches" if self.search.total else f"none; writer.log_{self.kind}() records them"
            return self.framed(placeholder(why, inner, room), width, height)
        names = list(by_name)
        strip = self._strip(names, inner)
        history = sorted(by_name[names[self._names.index]], key=lambda media: media.pointer.step)
        slider = self._slider.draw([media.pointer.step for media in history], inner)
        media = history[self._slider.index]
        read = self._reading.get(media, partial(self._load, run, media))
        body = (
            placeholder(read, inner, room - 2) if isinstance(read, str) else self.show(*read, inner, room - 2)
        )
        corner = [Span(f"{self._names.index + 1} of {len(names)}", MUTED)]
        return self.framed([strip, *block(body, inner, room - 2), slider], width, height, corner)

    def _by_name(self, run: Run) -> dict[str, list[Media]]:
        every: dict[str, list[Media]] = {}
        for media in run.media:
            if (pointer := media.pointer).kind == self.kind:
                name = pointer.name if pointer.split == TRAIN else f"{pointer.split}/{pointer.name}"
                every.setdefault(name, []).append(media)
        return {name: every[name] for name in self.search.narrow(every)}

    def _strip(self, names: list[str], width: int) -> Line:
        each = min(max(Span(name).width for name in names) + 3, max(width, 4))
        parts = [
            [
                Span(
                    ("▌" if place == self._names.index else " ") + shorten(names[place], each - 1),
                    ACCENT if place == self._names.index else MUTED,
                    partial(self._names.move, place - self._names.index),
                )
            ]
            for place in self._names.window(len(names), width // each)
        ]
        return as_many_as_fit(parts, width, gap(2))

    def _load(self, run: Run, media: Media) -> tuple[Media, Piece]:
        decoded = next(
            MediaReader(self.session.loader, run).read([media]), RefusedError("the record is empty")
        )
        if isinstance(decoded, RefusedError):
            raise decoded
        return media, self.prepare(decoded)
