"""The output page: follows the end, searches, and goes to the lines of a step."""

import posixpath
from functools import partial
from typing import NamedTuple

from rich.filesize import decimal

from tuimon.model.output import Output
from tuimon.store.on_demand.output import Excerpt, OutputReader, SearchResult
from tuimon.ui.drawing.line import Line, Span, join, shorten, words
from tuimon.ui.drawing.palette import ACCENT
from tuimon.ui.page import Page, PageJob
from tuimon.ui.pages.output.window import LINES_AROUND, OutputWindow
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, bindings, either_way
from tuimon.ui.widgets.page_screen import PageScreen

_WHEEL_ROWS = 3


class ExcerptRequest(NamedTuple):
    """A reading of the lines round an offset, or with none of the last lines."""

    file: str
    centre: int | None


class SearchRequest(NamedTuple):
    """A slice of a search. At the edge of the output, a search goes on once from the other edge."""

    file: str
    text: str
    offset: int | None
    backwards: bool
    has_wrapped: bool = False


class StepRequest(NamedTuple):
    """A search for a step's number."""

    file: str
    step: float
    newest: int
    total: int | None


OutputRequest = ExcerptRequest | SearchRequest | StepRequest


class OutputPage(Page):
    """One of the run's outputs. Each job reads an excerpt of it, or searches a slice."""

    name = "output"
    can_search = True

    def __init__(self, session: ViewerSession, opener: Page) -> None:
        super().__init__(session)
        self.search.summary = ""
        self.window = OutputWindow()
        self._file = ""  # the chosen one
        self._searched = ""  # the text for which a search was last begun
        self._searching: SearchRequest | StepRequest | None = None
        self._taken: object = None  # the result of a job that has been acted on
        if opener.step is not None:
            self._go_to_step(opener.step)

    @property
    def output(self) -> Output | None:
        """The chosen one, or else the last, which is the newest."""
        outputs = self.session.run.outputs
        return next((each for each in outputs if each.file == self._file), outputs[-1] if outputs else None)

    def update(self) -> None:
        if not (output := self.output):
            self.job = None
            return
        if output.file != self._file:
            self._choose(output)
        self.window.resize(self.inner - 1, self.room)
        if self.loaded is not self._taken:
            self._taken = self.loaded
            self._take_result()
        if self.search.text != self._searched and self.window.excerpt:
            self._searched, self.window.marked = self.search.text, None
            self.find(-1)
        request = self._searching or ExcerptRequest(output.file, self.window.centre)
        # With each frame, since the output may have grown.
        self.job = PageJob((request, self.session.frame.now), partial(self._read, output, request))

    def draw(self) -> list[Line]:
        if not self.output:
            return self.framed("this run has no output that tuimon knows of")
        title = f"output: {shorten(posixpath.basename(self._file), self.width // 3)}"
        if not (self.loaded and self.window.excerpt):
            return self.framed(self.why_not_loaded or "loading…", self._position(), title)
        marked, text = self.window.marked, self.search.text
        body = [
            [Span("▌" if row.place.offset == marked else " ", ACCENT), *row.spans(text)]
            for row in self.window.shown
        ]
        return self.framed(body or "nothing has been printed yet", self._position(), title)

    def hints(self) -> dict[str, str]:
        return {
            "/": "search",
            "N": "match" if self.search.text else "",
            "←": "file" if len(self.session.run.outputs) > 1 else "",
        }

    def move(self, by: int) -> None:
        self.window.move(by)

    def move_pages(self, by: int) -> None:
        self.move(by * max(self.room - 1, 1))

    def move_to_end(self, by: int) -> None:
        (self.window.follow if by > 0 else self.window.go_to_start)()

    def wheel(self, by: int, x: int) -> None:
        self.move(by * _WHEEL_ROWS)

    def next_file(self, by: int) -> None:
        if self.output:
            outputs = self.session.run.outputs
            self._choose(outputs[(outputs.index(self.output) + by) % len(outputs)])

    def find(self, by: int) -> None:
        """Search down or up."""
        self._searching, self.search.summary = None, ""
        if self.search.text:
            offset = self.window.search_start(backwards=by < 0)
            self._searching = SearchRequest(self._file, self.search.text, offset, backwards=by < 0)
            self.search.summary = "searching…"

    def _choose(self, output: Output) -> None:
        self._file, self.window, self._searching = output.file, OutputWindow(), None
        self.search.summary = ""

    def _go_to_step(self, step: float) -> None:
        for output in reversed(self.session.run.outputs):
            if (offset := self._reader(output).offset_of_step(step)) is not None:
                self._choose(output)
                self.window.go_to(offset)
                return
        if newest := self.output:
            self._choose(newest)
            run = self.session.run
            self._searching = StepRequest(newest.file, step, run.step or 0, run.total_steps)

    def _reader(self, output: Output) -> OutputReader:
        return OutputReader(output, partial(self.session.loader.ask, self.session.run.id, "output"))

    def _read(self, output: Output, request: OutputRequest) -> tuple[OutputRequest, Excerpt | SearchResult]:
        reader = self._reader(output)
        if isinstance(request, StepRequest):
            return request, reader.search_step(request.step, request.newest, request.total)
        if isinstance(request, SearchRequest):
            return request, reader.search(request.text, request.offset, backwards=request.backwards)
        return request, reader.around(request.centre, LINES_AROUND)

    def _take_result(self) -> None:
        match self.loaded:
            case ExcerptRequest(file, centre), Excerpt() as excerpt if file == self._file:
                self.window.take(excerpt, centre)
            case SearchRequest() as request, SearchResult() as result if request == self._searching:
                self._go_on_searching(request, result)
            case StepRequest() as request, SearchResult(found, _) if request == self._searching:
                self._searching = None
                if found is None:
                    self.session.message = "it is not known at which step these lines were printed"
                else:
                    self.window.go_to(found)

    def _go_on_searching(self, request: SearchRequest, result: SearchResult) -> None:
        if result.found is not None:
            self._searching, self.search.summary = None, "from the other end" if request.has_wrapped else ""
            self.window.go_to(result.found)
        elif result.next is not None:
            self._searching = request._replace(offset=result.next)
            self.search.summary = f"searching at {decimal(result.next)}…"
        elif not request.has_wrapped:
            self._searching = request._replace(offset=None if request.backwards else 0, has_wrapped=True)
        else:
            self._searching, self.search.summary = None, "no match"

    def _position(self) -> Line:
        outputs, window, place = self.session.run.outputs, self.window, ""
        if (excerpt := window.excerpt) and window.shown:
            share = window.shown[0].place.offset / max(excerpt.size, 1)
            place = (
                "following the end" if window.is_following else f"{share:.0%}"
            ) + f" of {decimal(excerpt.size)}"
        number = [output.file for output in outputs].index(self._file) + 1
        return join([words(f"file {number} of {len(outputs)}" if len(outputs) > 1 else ""), words(place)])


class OutputScreen(PageScreen):
    PAGE = OutputPage
    BINDINGS = bindings(
        "output",
        either_way("N", "n", "find", "previous/next match", "N n", "match"),
        either_way("left", "right", "next_file", "previous/next file", "← →", "file"),
        MOVING,
    )

    def action_save(self) -> None:
        self._say("output is never exported, since it may hold secrets")
