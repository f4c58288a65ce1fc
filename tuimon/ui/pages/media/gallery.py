"""What the pages for images, audio and text share: a choice of name, and a slider over its steps."""

from abc import abstractmethod
from functools import partial
from typing import Generic, TypeVar

from tuimon.formats.items import RefusedError
from tuimon.model.media import Decoded, Media
from tuimon.model.run import Run
from tuimon.report.wording.phrases import step_unit
from tuimon.schema import TRAIN
from tuimon.store.on_demand.media import MediaReader
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, block, gap, shorten
from tuimon.ui.drawing.palette import ACCENT, MUTED
from tuimon.ui.drawing.shapes import placeholder
from tuimon.ui.page import Page, PageJob
from tuimon.ui.parts.step_slider import StepSlider
from tuimon.ui.parts.table import Scroll
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import STEPS, either_way

Piece = TypeVar("Piece")

GALLERY_KEYS = [
    *STEPS,
    *either_way("up,k,shift+tab", "down,j,tab", "move", "previous/next name", "↑ ↓", "name"),
]


class Gallery(Page, Generic[Piece]):
    """The chosen name and step of one kind of media, and the piece that was last read."""

    kind: str
    can_search = True
    loaded: tuple[Media, Piece] | None

    def __init__(self, session: ViewerSession, opener: Page) -> None:
        super().__init__(session)
        self.slider = StepSlider(opener.step)
        self._names: list[str] = []
        self._choice = Scroll()
        self._name_width = 0

    @abstractmethod
    def prepare(self, decoded: Decoded) -> Piece:
        """Make a piece ready to draw. Runs in a worker."""

    @abstractmethod
    def draw_piece(self, media: Media, piece: Piece, height: int) -> list[Line]: ...

    def update(self) -> None:
        run, every = self.session.run, dict[str, list[Media]]()
        for media in run.media:
            if (pointer := media.pointer).kind == self.kind:
                name = pointer.name if pointer.split == TRAIN else f"{pointer.split}/{pointer.name}"
                every.setdefault(name, []).append(media)
        self._names = self.search.narrow(every)
        if not self._names:
            self.job = self.loaded = None
            return
        self._name_width = min(max(Span(name).width for name in self._names) + 3, max(self.inner, 4))
        self._choice.fit(len(self._names), self.inner // self._name_width)
        history = sorted(every[self._names[self._choice.index]], key=lambda media: media.pointer.step)
        self.slider.update([media.pointer.step for media in history])
        self.job = PageJob(media := history[self.slider.index], partial(self._load, run, media))

    def draw(self) -> list[Line]:
        if not self._names:
            nothing = f"none; writer.log_{self.kind}() records them"
            return self.framed("no name matches" if self.search.total else nothing)
        height = self.room - 2
        why_not = placeholder(self.why_not_loaded, self.inner, height)
        body = self.draw_piece(*self.loaded, height) if self.loaded else why_not
        names = as_many_as_fit(map(self._name, self._choice.shown), self.inner, gap(2))
        corner = [Span(f"{self._choice.index + 1} of {len(self._names)}", MUTED)]
        slider = self.slider.draw(self.inner, step_unit(self.session.run))
        return self.framed([names, *block(body, self.inner, height), slider], corner)

    def move(self, by: int) -> None:
        self._choice.move(by)

    def _name(self, place: int) -> Line:
        by, name = place - self._choice.index, shorten(self._names[place], self._name_width - 1)
        return [Span(f" {name}", MUTED, partial(self.move, by)) if by else Span(f"▌{name}", ACCENT)]

    def _load(self, run: Run, media: Media) -> tuple[Media, Piece]:
        reader = MediaReader(self.session.loader, run)
        decoded = next(reader.read([media]), RefusedError("the record is empty"))
        if isinstance(decoded, RefusedError):
            raise decoded
        return media, self.prepare(decoded)
