"""The Textual app: passes input to the viewer, and looks for news a few times a second."""

from __future__ import annotations

import time
from collections.abc import Callable

from textual import events
from textual.app import App, ComposeResult

from tuimon.report import phrases
from tuimon.report.hook import Hook
from tuimon.text import printable
from tuimon.ui.canvas import Canvas
from tuimon.ui.graphics import Graphics
from tuimon.ui.pages.images import Images
from tuimon.ui.pages.runs import Runs
from tuimon.ui.viewer import Viewer

_TICK, _FIRST_TICKS = 0.2, 0.02
_CLOCK_TICK = 1.0  # for the countdown, when no rows come
_DRAWING_SHARE = 0.04  # of the time, at most, goes to drawing new rows
_NEWS_SECONDS = 0.02
_KEYS_FIRST_SECONDS = 0.15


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
        self._drawn_at = self._draw_after = 0.0
        self._terminal_title = ""

    def compose(self) -> ComposeResult:
        yield self._canvas

    def on_mount(self) -> None:
        self.set_interval(_TICK, self._tick)
        self._tick_until_shown()

    def on_resize(self) -> None:
        self._respond(lambda: None)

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

    def _respond(self, change: Callable[[], object]) -> None:
        self.viewer.scene.loader.give_way(_KEYS_FIRST_SECONDS)
        self._guarded(change)
        if self.viewer.closed:
            self.exit(0)
        else:
            self._guarded(self._draw)

    def _tick(self) -> None:
        scene = self.viewer.scene
        if scene.loader.failed:
            self.exit(1, message="tuimon: the reader has stopped")
        self._guarded(self._look)

    def _tick_until_shown(self) -> None:
        self._tick()
        snapshot = self.viewer.scene.snapshot
        if not (snapshot.scanned or any(run.series for run in snapshot.runs)):
            self.set_timer(_FIRST_TICKS, self._tick_until_shown)

    def _look(self) -> None:
        scene, now = self.viewer.scene, time.monotonic()
        if now >= self._draw_after:
            self.viewer.look()
        for news in scene.monitor.news(scene.snapshot, _NEWS_SECONDS):
            scene.stale = True
            self._hook.fire(news)
            if not news.old:
                self.bell()
        if scene.stale or (now >= max(self._drawn_at + _CLOCK_TICK, self._draw_after) and self._goes_on()):
            began = time.thread_time()
            self._draw()
            self._draw_after = (
                now + min((time.thread_time() - began) / _DRAWING_SHARE, 2) * scene.snapshot.scanned
            )

    def _goes_on(self) -> bool:
        """Whether the screen can change with the clock alone."""
        scene = self.viewer.scene
        known = map(scene.monitor.known, scene.snapshot.runs)
        return any(one is None or one.state not in phrases.ENDED for one in known)

    def _draw(self) -> None:
        self._drawn_at = time.monotonic()
        self._canvas.show(self.viewer.draw(*self.size))
        page = self.viewer.page
        self._graphics.show(page.placed if isinstance(page, Images) else None)
        scene = self.viewer.scene
        runs = scene.snapshot.runs if isinstance(page, Runs) else [scene.run]
        title = printable(phrases.title([(run, one) for run in runs if (one := scene.monitor.known(run))]))
        if title != self._terminal_title and self._driver:
            self._terminal_title = title
            self._driver.write(f"\x1b]2;{title}\x07")

    def _guarded(self, work: Callable[[], object]) -> None:
        """A fault in one page must not end the watch over a week's run."""
        try:
            work()
        except Exception as error:
            self.faults = [*self.faults[-9:], error]
            self._canvas.show(self.viewer.apologise(error, *self.size))
