"""The two ways into the screen: live in a terminal, and once as a picture."""

from __future__ import annotations

import os
import re
import sys
from contextlib import closing

from tuimon.analysis.health.monitor import Monitor, look_once
from tuimon.report.hook import Hook
from tuimon.store.loader import Loader
from tuimon.ui.state.preferences import Preferences, recall, remember
from tuimon.ui.state.session import ViewerSession

PICTURE_SIZE = (120, 36)

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


def watch_on_screen(loader: Loader, paths: list[str], on_alert: str | None) -> int:
    # Previews are read while Textual loads; history waits for the first screen.
    loader.give_way(2)
    loader.start()
    os.environ.setdefault("TEXTUAL_COLOR_SYSTEM", _colour_system())
    for stale in ("COLUMNS", "LINES"):  # exported by some shells, they would pin the screen's size
        os.environ.pop(stale, None)
    from tuimon.ui.app import TuimonApp
    from tuimon.ui.widgets.page_screen import Viewer

    session = ViewerSession(loader, paths, recall(paths), Monitor())

    def complain(text: str) -> None:
        session.message = text
        session.redraw()

    with closing(Hook(on_alert, complain, quiet=True)) as hook:
        sys.stdout.write(_SAVE_TITLE)
        sys.stdout.flush()
        try:
            app = TuimonApp(Viewer(session), hook)
            return app.run() or app.return_code or 0
        finally:
            if session.prefs != recall(paths):
                remember(paths, session.prefs)
            sys.stdout.write(_RESTORE_TITLE)


def _colour_system() -> str:
    """Never the 16 colours that TERM=xterm and TERM=screen claim, among which our greys vanish on white."""
    # ssh passes on TERM but not COLORTERM, and kitty's pictures need exact colours.
    named = os.environ.get("COLORTERM", "") + os.environ.get("TERM", "")
    return "truecolor" if re.search("truecolor|24bit|kitty|ghostty", named) else "256"


def picture(loader: Loader, paths: list[str]) -> str:
    """The first screen as SVG, whatever view is remembered."""
    from tuimon.ui.drawing.svg import svg
    from tuimon.ui.widgets.page_screen import Viewer

    monitor = Monitor()
    for run in look_once(loader)[0].runs:
        monitor.assess(run)
    return svg(
        Viewer(ViewerSession(loader, paths, Preferences(), monitor)).draw(*PICTURE_SIZE), PICTURE_SIZE[0]
    )
