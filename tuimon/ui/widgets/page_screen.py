"""The Textual screen that every page has."""

import logging
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.geometry import Size
from textual.screen import Screen

from tuimon.formats.items import RefusedError
from tuimon.ui.drawing.line import Line, block
from tuimon.ui.drawing.shapes import placeholder
from tuimon.ui.page import Page, PageJob
from tuimon.ui.registry import PAGES
from tuimon.ui.state.session import Receipt
from tuimon.ui.widgets.bindings import bindings, key
from tuimon.ui.widgets.canvas import Canvas
from tuimon.ui.widgets.footer import footer, typing_footer

_RECEIPT_SECONDS = 10.0

_log = logging.getLogger(__name__)


class PageScreen(Screen[None], inherit_bindings=False):
    """Shows a page's state and passes input to it. A subclass names its `PAGE` and adds its `BINDINGS`.

    A fault in a page is logged and shown, and never ends the watch over a week's run.
    """

    PAGE: ClassVar[Callable[..., Page]]
    AUTO_FOCUS = ""
    BINDINGS = bindings(
        "everywhere",
        key("/", "filter()", "filter the list"),
        key("r", "app.open('runs')", "runs"),
        key("ctrl+p", "app.command_palette()", "find an action, metric or run", "find"),
        *(key(spec.key, f"app.open({name!r})", spec.help) for name, spec in PAGES.items() if spec.key),
        key("S", "save()", "save the screen as SVG"),
        key("ctrl+c,super+c", "copy()", "copy selected text, or quit"),
        key("escape,backspace", "back()", "back", shown="esc"),
        key("?", "help()", "these keys", "help"),
        key("q", "app.quit()", "quit", "quit"),
    )

    def __init__(self, page: Page, fault_log: Path, *, has_back: bool) -> None:
        super().__init__()
        self.page = page
        self.body, self.footer = (Canvas(id, page, self.apply, self._end_typing) for id in ("body", "footer"))
        self._fault_log, self._has_back = fault_log, has_back
        self._job_key: object = None  # of the last job that was begun
        self._job_running = False
        self._drawn_size: Size | None = None

    @classmethod
    def all_bindings(cls) -> list[BindingType]:
        return [*cls.BINDINGS, *PageScreen.BINDINGS]

    def compose(self) -> ComposeResult:
        yield from (self.body, self.footer)

    def apply(self, change: Callable[[], object]) -> None:
        """Answer the user: change the state, and draw the page that is then on top."""
        self.page.session.message = ""
        try:
            change()
        except Exception as error:
            _log.exception("an action failed on the page %s", self.page.name)
            self.page.session.message = f"failed: see {self._fault_log} ({error!r})"
        if self.is_current:
            self.redraw()

    def redraw(self) -> None:
        page, self._drawn_size = self.page, self.app.size
        width, height = self._drawn_size
        try:
            self._lay_out(width, height - 1)
            lines = block(page.draw(), page.width, page.height)
            self.body.show(lines, page.scroll.shown.start, page.scroll.hidden)
            self.footer.show([self._footer_line(width)])
        except Exception as error:
            _log.exception("the page %s could not be drawn", page.name)
            apology = (
                f"tuimon could not draw this: {error!r}\nThe traceback is in {self._fault_log}\n"
                "Your run is not affected. esc goes back, q quits."
            )
            self.body.show(placeholder(apology, width, height - 1))
        if isinstance(message := page.session.message, Receipt):
            self.set_timer(_RECEIPT_SECONDS, partial(self._withdraw, message))
        wanted = page.job.key if page.job else None
        if wanted != self._job_key and not self._job_running:
            self._job_key, self._job_running = wanted, page.job is not None
            if page.job:
                self.run_worker(partial(self._run_job, page.job), "job", description=page.name, thread=True)

    def on_screen_suspend(self) -> None:
        self._drawn_size = None

    @on(events.Resize)
    @on(events.ScreenResume)
    def _redraw_if_outdated(self) -> None:
        if self.is_current and self._drawn_size != self.app.size:
            self.redraw()

    def on_text_selected(self) -> None:
        if self.selections:
            self._say("ctrl+c copies the selection")

    async def action_page(self, method: str, *arguments: int | str) -> None:
        """Call a method of the page's state."""
        self.clear_selection()
        self.apply(lambda: attrgetter(method)(self.page)(*arguments))
        if self.page.question and not self.focused:
            await self._begin_typing(self.page.question.text)

    async def action_filter(self) -> None:
        if self.page.can_search:
            await self._begin_typing(self.page.search.text)

    def action_back(self) -> None:
        if self.selections:
            self.apply(self.clear_selection)
        elif self.page.question:
            self._end_typing()
        elif self.focused or self.page.search.text:
            self._end_typing()
            self._set_filter("")
        elif self._has_back:
            self.apply(self.app.pop_screen)

    def action_help(self) -> None:
        self.apply(partial(self.page.session.open_page, "keys", bindings=self.BINDINGS))

    def action_copy(self) -> None:
        if text := self.get_selected_text():
            self.app.copy_to_clipboard(text)
            self.clear_selection()
            self._say(f"copied {len(text):,} characters")
        elif self.page.session.shares_terminal:
            self._say("q leaves the screen while the job goes on; Ctrl-C then reaches the job")
        else:
            self.app.exit()

    def action_save(self) -> None:
        from tuimon.ui.drawing.svg import svg
        from tuimon.ui.parts.saving import save

        self._say("")
        picture = svg([*self.body.lines, *self.footer.lines], self.app.size.width)
        self._say(save(self.page.session.run.name, "svg", picture.encode()))

    def _lay_out(self, width: int, height: int) -> None:
        """The scrollbar takes a column, while some rows are out of sight."""
        for _ in range(2):  # again, if that has just changed
            had_scrollbar = self.page.scroll.hidden > 0
            self.page.lay_out(width - 1 if had_scrollbar else width, height)
            if had_scrollbar == (self.page.scroll.hidden > 0):
                break

    def _footer_line(self, width: int) -> Line:
        if self.focused:
            return typing_footer(self.page, width)
        run = partial(self.app.call_later, self.app.run_action, default_namespace=self)
        return footer(self.page, self.all_bindings(), run, width, back=self._has_back)

    def _say(self, message: str) -> None:
        self.page.session.message = message
        self.redraw()

    async def _begin_typing(self, text: str) -> None:
        """The input is made only now, since it would hold up each page's first drawing."""
        from tuimon.ui.widgets.filter_input import FilterInput

        await self.remove_children(FilterInput)
        await self.mount(typed := FilterInput(self._set_filter, self._submit))
        typed.value, typed.cursor_position = text, len(text)
        self.apply(partial(self.set_focus, typed))

    def _withdraw(self, receipt: Receipt) -> None:
        if self.page.session.message is receipt:
            self._say("")

    def _set_filter(self, text: str) -> None:
        if not self.page.question:
            self.page.search.text = text
            self._say("")

    def _submit(self, text: str) -> None:
        if question := self.page.question:
            self.apply(partial(question.answer, text))
        self._end_typing()

    def _end_typing(self) -> None:
        self.page.question = None
        if self.focused:
            self.focused.display = False
            self.apply(partial(self.set_focus, None))

    def _run_job(self, job: PageJob) -> None:
        try:
            self.call_later(self._job_ended, job.work(), "")
        except RefusedError as error:
            self.call_later(self._job_ended, None, str(error))
        except Exception as error:  # decoders of images and sound raise all kinds on a bad file
            _log.exception("the page %s could not read its media", self.page.name)
            self.call_later(self._job_ended, None, f"cannot be read: {error}\nSee {self._fault_log}")

    def _job_ended(self, loaded: object, why_not: str) -> None:
        self.page.loaded, self.page.why_not_loaded, self._job_running = loaded, why_not, False
        self.redraw()
