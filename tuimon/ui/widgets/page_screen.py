"""The whole screen without a terminal: takes keys and clicks, and gives lines."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tuimon.analysis.metrics.epochs import is_result
from tuimon.ui.drawing.line import Line, Span, block, fit, join, width_of
from tuimon.ui.drawing.palette import ACCENT, MUTED, PLAIN
from tuimon.ui.drawing.shapes import placeholder
from tuimon.ui.page import Key, Page
from tuimon.ui.pages.alerts import Alerts
from tuimon.ui.pages.chart import Chart
from tuimon.ui.pages.config import Config
from tuimon.ui.pages.epochs import Epochs
from tuimon.ui.pages.hardware import Hardware
from tuimon.ui.pages.help import Help
from tuimon.ui.pages.layers import Layers
from tuimon.ui.pages.media.audio import AudioPage
from tuimon.ui.pages.media.images import Images
from tuimon.ui.pages.media.text import TextPage
from tuimon.ui.pages.overview import Overview
from tuimon.ui.pages.runs import Runs
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.footer import footer

_LONGEST_FILTER = 200


class _Tab(NamedTuple):
    key: str
    name: str
    help: str
    make: Callable[[], Page]
    filled: bool  # the run has something to show there


class Viewer:
    def __init__(self, session: ViewerSession) -> None:
        self.session = session
        self.closed = False
        self._typing = False
        self._touched = False
        self._lines: list[Line] = []
        self._width = 0
        self._choose_first_page()

    @property
    def page(self) -> Page:
        return self.session.pages[-1]

    def look(self) -> None:
        """Take the loader's newest snapshot."""
        session = self.session
        if session.snapshot is not session.loader.snapshot:
            session.snapshot, session.stale = session.loader.snapshot, True
            self._choose_first_page()

    def draw(self, width: int, height: int) -> list[Line]:
        self.session.stale = self.session.behind = False
        self.session.tabs = self._tab_strip(width)
        body = block(self.page.draw(width, height - 1), width, height - 1)
        keys = [*self.page.keys(), *self._keys()]
        foot = footer(keys, self.page.search, self.session.message, width, typing=self._typing)
        self._lines, self._width = [*body, fit(foot, width)][:height], width
        return self._lines

    def apologise(self, error: Exception, width: int, height: int) -> list[Line]:
        text = f"tuimon could not draw this: {error!r}\nYour run is not affected. esc goes back, q quits."
        return placeholder(text, width, height)

    def press(self, name: str) -> None:
        """A character, or Textual's name for a key."""
        self._note_input()
        if not self._edit_filter(name):
            keys = (key for key in (*self.page.keys(), *self._keys()) if name in key.actions)
            if key := next(keys, None):
                key.actions[name]()

    def paste(self, text: str) -> None:
        if self._typing and self.page.search:
            self.page.search.text = (self.page.search.text + " ".join(text.split()))[:_LONGEST_FILTER]

    def click(self, x: int, y: int) -> None:
        self._note_input()
        self._typing, edge = False, 0
        for span in self._lines[y] if 0 <= y < len(self._lines) else ():
            edge += span.width
            if x < edge:
                (span.click or partial(self.page.click, x, y))()
                return

    def wheel(self, by: int, x: int, y: int) -> None:
        self._note_input()
        self.page.wheel(by, x, y)

    def _note_input(self) -> None:
        self._touched, self.session.message = bool(self.session.snapshot.runs), ""

    def _choose_first_page(self) -> None:
        """Until the user does something, it is the table if there are several runs."""
        session = self.session
        wanted = Runs if len(session.snapshot.runs) > 1 else Overview
        if not (self._touched or (session.pages and isinstance(session.pages[0], wanted))):
            session.pages.clear()
            session.pages.append(wanted(session))
        session.focus = session.run.id

    def _edit_filter(self, name: str) -> bool:
        search = self.page.search
        if not (self._typing and search):
            return False
        if name in ("enter", "escape"):
            self._typing = False
        edited = {"backspace": search.text[:-1], "ctrl+u": "", "escape": "", "enter": search.text}.get(name)
        if name == "space" or len(name) == 1:
            edited = search.text + (" " if name == "space" else name)
        search.text = search.text if edited is None else edited[:_LONGEST_FILTER]
        return edited is not None

    def _keys(self) -> list[Key]:
        """Those that work on every page."""
        pages, several = self.session.pages, len(self.session.snapshot.runs) > 1
        return [
            Key({"/": self._begin_filter}, "filter the list", "filter" if self.page.search else ""),
            Key(
                {"r": self._show_runs}, "runs", "runs" if several and not isinstance(self.page, Runs) else ""
            ),
            *(Key({tab.key: partial(self._show, tab)}, tab.help) for tab in self._tabs()),
            Key({"S": self._save_picture}, "save the screen as SVG"),
            Key({"escape": self._back, "backspace": self._back}, "back", "back" * (len(pages) > 1), "esc"),
            Key({"?": self._help}, "these keys", "help"),
            Key({"q": self._quit, "ctrl+c": self._quit}, "quit", "quit", "q"),
        ]

    def _tabs(self) -> list[_Tab]:
        session, run, page = self.session, self.session.run, self.page
        step = page.step if isinstance(page, Chart) else None
        kinds = run.media_kinds
        evaluated = any(is_result(series, run) for series in run.shown.values())
        alerts = partial(Alerts, session, of_all_runs=isinstance(page, Runs))
        return [
            _Tab("c", "config", "config, or its differences", partial(Config, session), bool(run.config)),
            _Tab("e", "epochs", "table of epochs", partial(Epochs, session), evaluated),
            _Tab(
                "y", "layers", "layers and histograms", partial(Layers, session, step), "histogram" in kinds
            ),
            _Tab("i", "images", "images and figures", partial(Images, session, step), "image" in kinds),
            _Tab("a", "audio", "audio", partial(AudioPage, session, step), "audio" in kinds),
            _Tab("t", "text", "text", partial(TextPage, session, step), "text" in kinds),
            _Tab(
                "g",
                Hardware.name,
                "GPUs and ranks",
                partial(Hardware, session),
                bool(session.gpus(run) or run.ranks),
            ),
            _Tab("!", "alerts", "alerts and notes", alerts, bool(session.monitor.assess(run).alerts)),
        ]

    def _tab_strip(self, width: int) -> Line:
        parts = []
        for tab in self._tabs():
            if tab.filled:
                before, _, after = tab.name.partition(tab.key) if tab.key in tab.name else ("", "", tab.name)
                style, show = PLAIN if tab.name == self.page.name else MUTED, partial(self._show, tab)
                parts.append(
                    [Span(before, style, show), Span(tab.key, ACCENT, show), Span(after, style, show)]
                )
        return join(parts) if width_of(join(parts)) < width - 8 else join(parts, Span(" "))

    def _show(self, tab: _Tab) -> None:
        """In place of another tab; its own key closes it."""
        page, open_now = tab.make(), self.page.name
        if open_now in (Help.name, *(other.name for other in self._tabs())):
            self.session.pages.pop()
        if open_now != tab.name:
            self.session.pages.append(page)

    def _show_runs(self) -> None:
        pages = self.session.pages
        if isinstance(pages[0], Runs):
            del pages[1:]
        elif not isinstance(self.page, Runs):
            pages[1:] = [Runs(self.session)]

    def _help(self) -> None:
        if isinstance(self.page, Help):
            self._back()
        else:
            self.session.pages.append(Help(self.session, self._keys()))

    def _begin_filter(self) -> None:
        self._typing = self.page.search is not None

    def _back(self) -> None:
        search = self.page.search
        if search and search.text:
            search.text = ""
        elif len(self.session.pages) > 1:
            self.session.pages.pop()

    def _quit(self) -> None:
        self.closed = True

    def _save_picture(self) -> None:
        from tuimon.ui.drawing.svg import svg

        stem = re.sub(
            r"[^\w.-]+", "-", f"tuimon-{self.session.run.name[-60:]}-{time.strftime('%Y%m%d-%H%M%S')}"
        )
        try:
            Path(f"{stem}.svg").write_text(
                svg(self.draw(self._width, len(self._lines)), self._width), "utf-8"
            )
        except OSError as error:
            self.session.message = f"cannot save {stem}.svg: {error.strerror}"
        else:
            self.session.message = f"saved {stem}.svg"
