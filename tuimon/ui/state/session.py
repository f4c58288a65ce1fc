"""What all pages share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from tuimon.analysis.diagnosis.diagnosis import Diagnosis, diagnose
from tuimon.analysis.health.assessment import Assessment
from tuimon.model.hardware import GpuHistory
from tuimon.model.run import Run
from tuimon.model.state import State
from tuimon.store.loader import Loader
from tuimon.ui.drawing import palette
from tuimon.ui.state.frames import Frame
from tuimon.ui.state.preferences import Preferences

if TYPE_CHECKING:
    from tuimon.analysis.sweep.groups import RunGroup
    from tuimon.store.on_demand.py_spy import Dump

_UNASSESSED = Assessment(
    State.UNKNOWN, "", settled=False, find_pace=lambda: None, elapsed=None, eta=None, alerts=()
)


class Receipt(str):
    """A message that all went well, which leaves the footer by itself."""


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
    message: str = ""  # in the footer, until the next key; see also `Receipt`
    shares_terminal: bool = False  # with a job under `tuimon run`, which the next Ctrl-C would reach
    open_page: Callable[..., None] = lambda name, **arguments: None  # by its name in the registry
    in_background: Callable[[Callable[[], str]], object] = lambda work: work()  # which gives a message
    dumps: dict[str, Dump] = field(default_factory=dict)  # what py-spy last saw, by run id

    @property
    def lists_jobs(self) -> bool:
        return self.loader.lists_jobs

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

    def groups(self, runs: Sequence[Run]) -> list[RunGroup]:
        """As the user has grouped them, or else each by itself, in the order of the groups' first runs."""
        from tuimon.analysis.sweep.groups import alone, grouped  # a single run does without them

        if not self.prefs.is_grouped:
            return [alone(run) for run in runs]
        return grouped(runs, self.prefs.group_by, seeds=self.prefs.by_seed)

    @property
    def baseline(self) -> RunGroup | None:
        """The run that the others are measured from, with the rest of its group."""
        chosen = next((run for run in self.runs if run.id == self.prefs.baseline), None)
        if chosen is None or not self.prefs.baseline:
            return None
        hidden = set(self.prefs.hidden)
        others = [run for run in self.runs if run.id not in hidden and run is not chosen]
        return self.groups([chosen, *others] if self.prefs.is_grouped else [chosen])[0]

    def assessment(self, run: Run) -> Assessment:
        return self.frame.assessments.get(run.id, _UNASSESSED)

    def diagnosis(self, run: Run) -> Diagnosis | None:
        """With py-spy's stacks, if they were taken in the present silence."""
        dump = self.dumps.get(run.id)
        is_current = dump and dump.time > (run.vitals.last_activity_at or 0)
        return diagnose(
            replace(run, stacks=dump.stacks) if dump and is_current else run, self.assessment(run)
        )

    def gpus(self, run: Run) -> tuple[GpuHistory, ...]:
        """As the writer reports them, or else those of the machine that holds the files."""
        machine = self.frame.snapshot.gpus.get(run.ssh_host, ())
        return run.gpus or tuple(history for history in machine if run.host in (None, history.host))
