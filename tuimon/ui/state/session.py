"""What all pages share: the runs, the one in focus, the user's choices and the pages that are open."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from tuimon.analysis.health.monitor import Monitor
from tuimon.model.hardware import GpuHistory
from tuimon.model.run import Run
from tuimon.store.loader import Loader
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line
from tuimon.ui.state.preferences import Preferences

if TYPE_CHECKING:
    from tuimon.ui.page import Page


class Pick(NamedTuple):
    run: Run
    letter: str
    colour: str


class ViewerSession:
    def __init__(self, loader: Loader, paths: list[str], prefs: Preferences, monitor: Monitor) -> None:
        self.loader = loader
        self.paths = paths
        self.prefs = prefs
        self.monitor = monitor
        self.snapshot = loader.snapshot
        self.pages: list[Page] = []  # the last is on show
        self.tabs: Line = []  # for the foot of that page
        self.focus = ""  # a run's id
        self.message = ""  # in the footer, until the next key
        self.stale = True  # something has changed since the last drawing
        self.behind = False  # that drawing left some new points for the next
        self.wake: Callable[[], None] = lambda: None

    def redraw(self) -> None:
        """Soon; from any thread."""
        self.stale = True
        self.wake()

    @property
    def run(self) -> Run:
        """An empty one while there is none."""
        runs = self.snapshot.runs or (Run(name=" ".join(self.paths), path=self.paths[0]),)
        return next((run for run in runs if run.id == self.focus), runs[0])

    @property
    def compared(self) -> list[Pick]:
        """The run in focus and then the picked ones; nothing unless that makes two."""
        focus, picked = self.run, self.prefs.picked
        others = [run for run in self.snapshot.runs if run.id in picked and run is not focus]
        others.sort(key=lambda run: picked[run.id])
        slots = [(run, picked.get(run.id, self._free_slot())) for run in (focus, *others)]
        return [Pick(run, *palette.of_run(slot)) for run, slot in slots] if others else []

    def toggle_pick(self, run: Run) -> None:
        if self.prefs.picked.pop(run.id, None) is None:
            self.prefs.picked[run.id] = self._free_slot()

    def gpus(self, run: Run) -> tuple[GpuHistory, ...]:
        """As the writer reports them, or else those of the machine that holds the files."""
        machine = self.snapshot.gpus.get(run.ssh_host, ())
        return run.gpus or tuple(history for history in machine if run.host in (None, history.host))

    def _free_slot(self) -> int:
        return min(set(range(len(self.prefs.picked) + 1)) - set(self.prefs.picked.values()))
