"""The Textual app: passes input to the viewer, and draws when there is something new."""

from __future__ import annotations

import time
from collections.abc import Callable

from textual import events
from textual.app import App, ComposeResult
from textual.message import Message

from tuimon.report import phrases
from tuimon.report.hook import Hook
from tuimon.text import printable
from tuimon.ui.pages.media.images import Images
from tuimon.ui.pages.runs import Runs
from tuimon.ui.widgets.canvas import Canvas
from tuimon.ui.widgets.graphics import Graphics
from tuimon.ui.widgets.page_screen import Viewer

_CLOCK_SECONDS = 1.0  # for the countdown, when no rows come
_REST = 4  # times as long as a drawing took, before new rows cause another
_NEWS_SECONDS = 0.02
_KEYS_FIRST_SECONDS = 0.15


class Woken(Message):
    """By another thread, which has something new."""


class TuimonApp(App[int], inherit_bindings=False):
    CSS = """
    Canvas { width: 100%; height: 100%; }
    Screen { layers: text pictures; overflow: hidden; }
    .picture { layer: pictures; }
    """
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, viewer: Viewer, hook: Hook) -> None:
        super().__init__(ansi_color=True)
        self.viewer = viewer
        self.faults: list[Exception] = []
        self._hook = hook
        self._canvas = Canvas()
        self._graphics = Graphics(self)
        self._drawn_at = self._look_after = 0.0
        self._woken = False  # a look is on its way, so that wakes never queue
        self._cells = self.size
        self._has_shown_points = False
        self._terminal_title = ""

    def compose(self) -> ComposeResult:
        yield self._canvas

    def on_mount(self) -> None:
        session = self.viewer.session
        self._cells = self.size
        session.wake = session.loader.on_publish = self._wake
        self.set_interval(_CLOCK_SECONDS, self._tick)
        self._guarded(self._look)

    def on_woken(self) -> None:
        if (wait := self._look_after - time.monotonic()) > 0:
            self.set_timer(wait, self.on_woken)
        else:
            self._woken = False
            self._guarded(self._look)

    def on_resize(self, event: events.Resize) -> None:
        self._cells = event.size  # `self.size` still has the old one
        self._guarded(self._draw)

    def on_key(self, event: events.Key) -> None:
        typed = event.character if event.is_printable and event.key != "space" else None
        self._respond(lambda: self.viewer.press(typed or event.key))

    def on_paste(self, event: events.Paste) -> None:
        self._respond(lambda: self.viewer.paste(event.text))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._respond(lambda: self.viewer.click(event.screen_x, event.screen_y))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._respond(lambda: self.viewer.wheel(-1, event.screen_x, event.screen_y))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._respond(lambda: self.viewer.wheel(1, event.screen_x, event.screen_y))

    def _wake(self) -> None:
        if not self._woken:
            self._woken = True
            self.post_message(Woken())

    def _respond(self, change: Callable[[], object]) -> None:
        self.viewer.session.loader.give_way(_KEYS_FIRST_SECONDS)
        self._guarded(change)
        if self.viewer.closed:
            self.exit(0)
        else:
            self._guarded(self._draw)

    def _tick(self) -> None:
        session = self.viewer.session
        if session.loader.failed:
            self.exit(1, message="tuimon: the reader has stopped")
        known = map(session.monitor.known, session.snapshot.runs)
        goes_on = any(one is None or one.state not in phrases.ENDED for one in known)
        if time.monotonic() > self._drawn_at + _CLOCK_SECONDS / 2 and (goes_on or session.behind):
            session.stale = True
            self._wake()

    def _look(self) -> None:
        session, began = self.viewer.session, time.thread_time()
        self.viewer.look()
        for news in session.monitor.news(session.snapshot, _NEWS_SECONDS):
            session.stale = True
            self._hook.fire(news)
            if not news.old:
                self.bell()
        if session.stale:
            self._draw()
        if session.run.series and not self._has_shown_points:
            self._has_shown_points = True
            self.call_after_refresh(session.loader.give_way, 0)
        self._look_after = time.monotonic() + _REST * (time.thread_time() - began)
        if session.monitor.behind:
            session.stale = True
            self._wake()

    def _draw(self) -> None:
        self._drawn_at = time.monotonic()
        self._canvas.show(self.viewer.draw(*self._cells))
        session, page = self.viewer.session, self.viewer.page
        self._graphics.show(page.placed if isinstance(page, Images) else None)
        runs = session.snapshot.runs if isinstance(page, Runs) else [session.run]
        title = printable(phrases.title([(run, one) for run in runs if (one := session.monitor.known(run))]))
        if title != self._terminal_title and self._driver:
            self._terminal_title = title
            self._driver.write(f"\x1b]2;{title}\x07")

    def _guarded(self, work: Callable[[], object]) -> None:
        """A fault in one page must not end the watch over a week's run."""
        try:
            work()
        except Exception as error:
            self.faults = [*self.faults[-9:], error]
            self._canvas.show(self.viewer.apologise(error, *self._cells))
