"""A viewer on real files, driven without a terminal."""

import threading

from tests.runs import START
from tuimon.analysis.health.monitor import Monitor
from tuimon.store.catalog import Options
from tuimon.store.loader import Loader
from tuimon.ui.background import THREAD_NAME
from tuimon.ui.state.preferences import Preferences
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.page_screen import Viewer

NOW = START + 700


def finish_reading():
    """True if any page was reading media."""
    threads = [thread for thread in threading.enumerate() if thread.name == THREAD_NAME]
    for thread in threads:
        thread.join()
    return bool(threads)


class Screen:
    def __init__(self, path, size=(80, 24), **options):
        self.loader = Loader([str(path)], Options(**options))
        self.loader.catch_up()
        self.session = ViewerSession(self.loader, [path.name], Preferences(), Monitor(lambda: NOW))
        self.viewer = Viewer(self.session)
        self.size = size

    @property
    def lines(self):
        lines = self.viewer.draw(*self.size)
        while finish_reading() or self.session.stale:
            lines = self.viewer.draw(*self.size)
        return lines

    @property
    def text(self):
        return "\n".join("".join(span.text for span in line) for line in self.lines)

    def line_with(self, part):
        return next(line for line in self.text.splitlines() if part in line)

    def press(self, *keys):
        for key in keys:
            assert self.lines
            self.viewer.press(key)
        return self.text

    def click_on(self, part):
        y, line = next((y, line) for y, line in enumerate(self.text.splitlines()) if part in line)
        self.viewer.click(line.index(part), y)
        return self.text

    def reread(self):
        self.loader.catch_up()
        self.viewer.look()
        return self.text
