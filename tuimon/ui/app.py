"""The Textual app: keeps the stack of pages, and shows each frame that the worker hands it."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from textual import events
from textual.app import App
from textual.command import Provider
from textual.message import Message
from textual.widgets import Input

from tuimon.model.run import Run
from tuimon.report.hook import Hook
from tuimon.report.wording import phrases
from tuimon.text import printable
from tuimon.ui.commands import Commands
from tuimon.ui.registry import PAGES
from tuimon.ui.state.frames import FrameWorker
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.page_screen import PageScreen

_USER_INPUT = (events.Key, events.MouseDown, events.MouseScrollUp, events.MouseScrollDown)


def screen_class(name: str) -> type[PageScreen]:
    found: type[PageScreen] = resolve_name(f"tuimon.ui.pages.{PAGES[name].screen}")
    return found


def first_page(session: ViewerSession) -> str:
    return "runs" if len(session.runs) > 1 or (session.runs and session.lists_jobs) else "overview"


def _successor(run: Run, session: ViewerSession) -> Run:
    """The run to have in focus. The row of a job gives way to that of its log, which has another id."""
    if run.job and session.run.id != run.id:
        same_host = (other for other in session.runs if other.ssh_host == run.ssh_host)
        return next((other for other in same_host if other.job and other.job.id == run.job.id), session.run)
    return session.run


class TuimonApp(App[None]):
    """The viewer. It draws in answer to the user or to a frame, and keeps no pace of its own."""

    CSS_PATH = "tuimon.tcss"
    COMMANDS: ClassVar[set[type[Provider] | Callable[[], type[Provider]]]] = {Commands}

    class FrameReady(Message):
        """The worker has a new frame, or has failed."""

    def __init__(self, session: ViewerSession, worker: FrameWorker, hook: Hook, fault_log: Path) -> None:
        super().__init__(ansi_color=True)
        self.animation_level = "none"
        self.session = session
        self._worker, self._hook, self._fault_log = worker, hook, fault_log
        self._touched = False  # until then the first page follows the number of runs
        self._foot = 0  # the first page's place in the stack: 1 once it is another, since 0 cannot be closed
        session.frame = worker.frame
        session.open_page, session.in_background = self.open_page, self._in_background

    @property
    def pages(self) -> list[PageScreen]:
        """Those that are open; the last is on show."""
        return [screen for screen in self.screen_stack[self._foot :] if isinstance(screen, PageScreen)]

    def get_default_screen(self) -> PageScreen:
        """The first page, with no empty screen beneath it, whose making would hold it up."""
        screen = screen_class(first_page(self.session))
        return screen(screen.PAGE(self.session), self._fault_log, has_back=False)

    def open_page(self, name: str, focus: str = "", **arguments: Any) -> None:
        """Open a page, perhaps of another run. A tab takes the place of another, and closes itself."""
        self.session.focus = focus or self.session.focus
        names = [screen.page.name for screen in self.pages]
        if name in ("runs", "overview"):  # these stand at the foot of the stack, the table first
            kept = names.index("runs") + 1 if "runs" in names else 1
            self._show(kept, None if names[kept - 1] == name else name)
        elif names[-1] == "keys" or (PAGES[name].key and PAGES[names[-1]].key):
            self._show(len(names) - 1, None if names[-1] == name else name, **arguments)
        else:
            self._show(len(names), name, **arguments)

    def action_open(self, name: str) -> None:
        self.pages[-1].apply(partial(self.open_page, name))

    def on_mount(self) -> None:
        self._worker.on_frame = lambda: self.post_message(self.FrameReady())
        self.on_tuimon_app_frame_ready()

    def on_unmount(self) -> None:
        self._worker.stop()  # which releases the pages' jobs, for which Textual waits

    def on_tuimon_app_frame_ready(self) -> None:
        session, worker, began = self.session, self._worker, time.thread_time()
        before, session.frame = session.run, worker.frame
        session.focus = _successor(before, session).id
        if not self._touched and self.pages[0].page.name != first_page(session):
            self._show(0, first_page(session))
            began = time.thread_time()  # importing a page says nothing of what a drawing costs
        else:
            self.pages[-1].redraw()
        while worker.news:
            self._hook.fire(news := worker.news.popleft())
            if not news.old:
                self.bell()
        self._follow_the_page()
        self.call_after_refresh(lambda: worker.drawn(time.thread_time() - began))
        if worker.failed:
            self.exit(return_code=1)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, _USER_INPUT) and not event.is_forwarded:
            self._worker.give_way()
            self._touched = bool(self.session.runs)
            typed = self.focused if isinstance(self.screen, PageScreen) else None
            if isinstance(event, events.Key) and event.is_printable and isinstance(typed, Input):
                # At once, like every other key: through its queue, a fast `enter` would overtake the text.
                typed.replace(event.character or "", *typed.selection)
                return
            self.call_later(self._follow_the_page)
        await super().on_event(event)

    def _set_title(self, title: str) -> None:
        before = self.title
        self.set_reactive(App.title, title)  # an assignment would repaint the whole screen
        if title != before and sys.__stderr__ and not self.is_headless:
            with suppress(OSError):  # the terminal may be gone
                # Textual paints through this stream too, so neither cuts into the other's sequences.
                sys.__stderr__.buffer.write(f"\x1b]2;{printable(title)}\x07".encode())
                sys.__stderr__.buffer.flush()

    def _in_background(self, work: Callable[[], str]) -> None:
        def finish() -> None:
            try:
                self.session.message = work()
            except Exception as error:
                logging.getLogger(__name__).exception("a job in the background failed")
                self.session.message = f"failed: see {self._fault_log} ({error!r})"
            self.call_later(lambda: self.pages[-1].redraw())

        self.run_worker(finish, thread=True)

    def _show(self, kept: int, name: str | None, **arguments: Any) -> None:
        """Close all but the first `kept` pages, and open another on top of them."""
        opener = self.pages[-1].page if kept else None
        page = screen_class(name).PAGE(self.session, opener, **arguments) if name else None
        if not kept:
            self._foot = 1
            self.screen_stack[0].disable_messages(events.Resize, events.ScreenResume)  # so it draws no more
        while len(self.pages) > kept:
            self.pop_screen()
        if name and page:
            self.push_screen(screen_class(name)(page, self._fault_log, has_back=kept > 0))
        self.pages[-1].redraw()

    def _follow_the_page(self) -> None:
        """Tell the worker and the terminal's title which runs are on show."""
        session, page = self.session, self.pages[-1].page
        self._worker.prefer([run.id for run in page.runs_in_view()])
        titled = session.runs if page.name == "runs" else [session.run]
        self._set_title(phrases.title([(run, session.assessment(run)) for run in titled]))
