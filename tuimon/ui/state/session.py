"""What all pages share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tuimon.analysis.health.assessment import Assessment
from tuimon.model.hardware import GpuHistory
from tuimon.model.run import Run
from tuimon.model.state import State
from tuimon.store.loader import Loader
from tuimon.ui.drawing import palette
from tuimon.ui.state.frames import Frame
from tuimon.ui.state.preferences import Preferences

_UNASSESSED = Assessment(State.UNKNOWN, "", settled=False, rate=None, elapsed=None, eta=None, alerts=())


class Pick(NamedTuple):
    """A run among those compared, with its mark on the charts."""

    run: Run
    letter: str
    colour: str


@dataclass
class ViewerSession:
    """The frame on show, the run in focus and the user's choices."""

    loader: Loader  # for actions and background jobs; drawing never touches it
    paths: list[str]
    prefs: Preferences
    frame: Frame
    focus: str = ""  # a run's id
    message: str = ""  # in the footer, until the next key
    open_page: Callable[..., None] = lambda name, **arguments: None  # by its name in the registry

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.frame.snapshot.runs

    @property
    def run(self) -> Run:
        """The run in focus; an empty one while there is none."""
        runs = self.runs or (Run(name=" ".join(self.paths), path=self.paths[0]),)
        return next((run for run in runs if run.id == self.focus), runs[0])

    @property
    def compared(self) -> list[Pick]:
        """The run in focus and then the picked ones; nothing unless that makes two."""
        focus, picked = self.run, self.prefs.picked
        others = [run for run in self.runs if run.id in picked and run is not focus]
        others.sort(key=lambda run: picked[run.id])
        slots = [(run, picked.get(run.id, self.prefs.free_slot())) for run in (focus, *others)]
        return [Pick(run, *palette.of_run(slot)) for run, slot in slots] if others else []

    def assessment(self, run: Run) -> Assessment:
        return self.frame.assessments.get(run.id, _UNASSESSED)

    def gpus(self, run: Run) -> tuple[GpuHistory, ...]:
        """As the writer reports them, or else those of the machine that holds the files."""
        machine = self.frame.snapshot.gpus.get(run.ssh_host, ())
        return run.gpus or tuple(history for history in machine if run.host in (None, history.host))
