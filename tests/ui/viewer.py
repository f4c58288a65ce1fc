"""The real app on real files, without a terminal. A test asks for each frame, so no thread races with it."""

import asyncio
from pathlib import Path

from textual import events
from textual.keys import _character_to_key

from tests.runs import START
from tuimon.analysis.health.monitor import Monitor
from tuimon.report.hook import Hook
from tuimon.store.loader import Loader
from tuimon.store.options import Options
from tuimon.ui.app import TuimonApp
from tuimon.ui.state.frames import FrameWorker
from tuimon.ui.state.preferences import Preferences
from tuimon.ui.state.session import ViewerSession

NOW = START + 700
FAULT_LOG = Path("faults.log")


def open_session(loader, path, clock=lambda: NOW):
    worker = FrameWorker(loader, Monitor(clock))
    loader.catch_up()
    return ViewerSession(loader, [path.name], Preferences(), worker.make_frame(whole=True)), worker


class Viewer:
    """The app runs in an event loop of its own, which turns only while one of these methods is called."""

    def __init__(self, path, size=(80, 24), *, clock=lambda: NOW, may_fail=False, **options):
        self.may_fail = may_fail
        self.loader = Loader([str(path)], Options(**options))
        self.session, self.worker = open_session(self.loader, path, clock)
        self._loop, self._steps = asyncio.new_event_loop(), asyncio.Queue()
        self._running = self._loop.create_task(self._run(size))
        self.do(lambda pilot: None)

    async def _run(self, size):
        self.app = TuimonApp(self.session, self.worker, Hook(None, print, quiet=True), FAULT_LOG)
        async with self.app.run_test(size=size) as pilot:
            while request := await self._steps.get():
                step, done = request
                result = step(pilot)
                result = await result if asyncio.iscoroutine(result) else result
                await self._settle(pilot)
                done.set_result(result)

    async def _settle(self, pilot):
        """Until the app has answered all that came before, and its workers have ended."""
        while self.app.return_code is None:
            answered = asyncio.Event()
            self.app.call_later(answered.set)
            while not answered.is_set() and self.app.return_code is None:
                await asyncio.sleep(0)
            await pilot.pause(0)
            await pilot.pause(0)
            if not self.app.workers:
                break
            await asyncio.sleep(0.01)

    def do(self, step):
        """Call `step(pilot)` inside the app."""
        done = self._loop.create_future()
        self._steps.put_nowait((step, done))
        self._loop.run_until_complete(asyncio.wait([done, self._running], return_when="FIRST_COMPLETED"))
        return (done if done.done() else self._running).result()

    def close(self):
        self._steps.put_nowait(None)
        try:
            self._loop.run_until_complete(self._running)
        finally:
            self._loop.close()
            self.loader.close()

    @property
    def screen(self):
        return self.app.pages[-1]

    @property
    def lines(self):
        return [*self.screen.body.lines, *self.screen.footer.lines]

    @property
    def text(self):
        return "\n".join("".join(span.text for span in line) for line in self.lines)

    def painted(self):
        """What Textual would send to the terminal: with scrollbars, the filter's input and the palette."""
        self.do(lambda pilot: pilot.pause())
        return self.do(lambda pilot: self.app.screen._compositor.render_strips())

    def line_with(self, part):
        return next(line for line in self.text.splitlines() if part in line)

    def send(self, *sent):
        """All at once, as a slow link delivers them."""
        self.do(lambda pilot: [self.app.post_message(event) for event in sent])
        return self.text

    def press(self, *keys):
        typed = [" " if key == "space" else key for key in keys]
        return self.send(
            *(
                events.Key(_character_to_key(key), key) if len(key) == 1 else events.Key(key, None)
                for key in typed
            )
        )

    def mouse(self, kind, x, y):
        return self.send(kind(None, x, y, 0, 0, 1, False, False, False))

    def click(self, x, y):
        return self.drag((x, y), (x, y))

    def drag(self, start, end):
        self.mouse(events.MouseDown, *start)
        if end != start:
            self.mouse(events.MouseMove, *end)
        self.mouse(events.MouseUp, *end)
        return self.send()

    def wheel(self, by, x, y):
        return self.mouse(events.MouseScrollDown if by > 0 else events.MouseScrollUp, x, y)

    def find(self, part):
        return next((line.index(part), y) for y, line in enumerate(self.text.splitlines()) if part in line)

    def click_on(self, part):
        return self.click(*self.find(part))

    def resize(self, width, height):
        self.do(lambda pilot: pilot.resize_terminal(width, height))

    def reread(self):
        self.loader.catch_up()
        return self.show_next_frame()

    def replace_run(self, run):
        self.loader.snapshot = self.loader.snapshot._replace(runs=(run,))
        return self.show_next_frame()

    def show_next_frame(self):
        self.worker.make_frame(whole=True)
        return self.send(TuimonApp.FrameReady())
