"""The two ways into the screen: live in a terminal, and once as a picture."""

import os
import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tuimon.analysis.health.monitor import Monitor
from tuimon.report.hook import Hook
from tuimon.report.streams import complain
from tuimon.store.loader import Loader
from tuimon.ui.state.frames import FrameWorker
from tuimon.ui.state.preferences import Preferences, recall, remember
from tuimon.ui.state.session import ViewerSession

PICTURE_SIZE = (120, 36)

_SAVE_TITLE, _RESTORE_TITLE = b"\x1b[22;2t", b"\x1b[23;2t"
_HANG_UP_CHECK_SECONDS = 1.0


def watch_on_screen(
    loader: Loader, paths: list[str], on_alert: str | None, fault_log: Path, *, shares_terminal: bool = False
) -> int:
    worker = FrameWorker(loader, Monitor())
    worker.start()  # previews are read while Textual loads
    os.environ.setdefault("TEXTUAL_COLOR_SYSTEM", _colour_system())
    # Textual paints on a timer, whose usual period would be added to the first screen and to each key.
    os.environ.setdefault("TEXTUAL_FPS", "500")
    for stale in ("COLUMNS", "LINES"):  # exported by some shells, they would pin the screen's size
        os.environ.pop(stale, None)
    from tuimon.ui.app import TuimonApp

    session = ViewerSession(loader, paths, recall(paths), worker.frame, shares_terminal=shares_terminal)

    def say(text: str) -> None:
        session.message = text
        worker.on_frame()

    with closing(Hook(on_alert, say, quiet=True)) as hook, _terminal():
        app = TuimonApp(session, worker, hook, fault_log)
        try:
            app.run()
        finally:
            worker.stop()
            if session.prefs != recall(paths):
                remember(paths, session.prefs)
    if worker.failed:
        complain("the reader has stopped")
    return app.return_code or 0


@contextmanager
def _terminal() -> Iterator[None]:
    """Lend Textual the terminal as standard error, on which it paints, and put the title back afterwards."""
    threading.Thread(target=_end_with_the_terminal, name="tuimon-hang-up", daemon=True).start()
    errors = os.dup(2)
    os.dup2(1, 2)
    os.write(1, _SAVE_TITLE)
    try:
        yield
    finally:
        os.dup2(errors, 2)
        with suppress(OSError):
            os.write(1, _RESTORE_TITLE)


def _end_with_the_terminal() -> None:
    """No SIGHUP comes where it is ignored, and Textual would then read the closed terminal for ever."""
    while os.isatty(1):
        time.sleep(_HANG_UP_CHECK_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)


def _colour_system() -> str:
    """Never the 16 colours that TERM=xterm and TERM=screen claim, among which our greys vanish on white."""
    # ssh passes on TERM but not COLORTERM, and kitty's pictures need exact colours.
    named = os.environ.get("COLORTERM", "") + os.environ.get("TERM", "")
    return "truecolor" if re.search("truecolor|24bit|kitty|ghostty", named) else "256"


def picture(loader: Loader, paths: list[str]) -> str:
    """The first screen as SVG, whatever preferences are remembered."""
    from tuimon.ui.app import first_page, screen_class
    from tuimon.ui.drawing.line import block
    from tuimon.ui.drawing.svg import svg
    from tuimon.ui.widgets.footer import footer

    worker, (width, height) = FrameWorker(loader, Monitor()), PICTURE_SIZE
    while not all(assessment.settled for assessment in worker.make_frame(whole=True).assessments.values()):
        loader.advance(0.2)
    session = ViewerSession(loader, paths, Preferences(), worker.frame)
    screen = screen_class(first_page(session))
    page = screen.PAGE(session)
    page.lay_out(width, height - 1)
    keys = footer(page, screen.all_bindings(), lambda action: None, width, back=False)
    return svg([*block(page.draw(), width, height - 1), keys], width)
