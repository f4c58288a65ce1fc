"""The worker that loads and assesses the runs. It alone decides when the screen is drawn anew."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tuimon.analysis.health.assessment import Assessment
from tuimon.analysis.health.monitor import Monitor, News
from tuimon.model.run import Run
from tuimon.model.snapshot import Snapshot
from tuimon.store.loader import Loader

_FRAME_SECONDS = 0.2  # at least, from frame to frame, so that a fast writer's rows gather
_SLOWEST_FRAME_SECONDS = 2.0
_FRAME_SHARE = 0.1  # of a core, at most, goes to making and drawing frames
_CLOCK_SECONDS = 1.0  # for the countdown when no rows come, and for charts, which cost more than numbers
_ASSESSING_SECONDS = 0.02  # at a time; the rest of a sweep has its turn later
_KEYS_FIRST_SECONDS = 0.15
_PATIENCE_SECONDS = 2.0  # with a screen that has not drawn, or a worker that has not stopped


class Frame(NamedTuple):
    """All that one drawing shows. It never changes."""

    snapshot: Snapshot
    assessments: Mapping[str, Assessment]  # by run id; a large sweep's come bit by bit
    charted: Mapping[str, Run]  # the runs as the first screen's charts show them: up to a second older
    now: float

    @property
    def is_silent(self) -> bool:
        """Some runs are alive, and all of those are overdue with their next row."""
        silences = [found.silence for found in self.assessments.values() if found.state.is_alive]
        return self.snapshot.scanned and bool(silences) and all(silences)


class FrameWorker:
    """Drives the loader and the monitor in one thread, and keeps the newest frame for the screen.

    It is a daemon thread, and no Textual worker, so that it can begin while Textual is being imported, and
    so that a hung file system cannot keep the viewer from quitting.
    """

    def __init__(self, loader: Loader, monitor: Monitor) -> None:
        self.frame = Frame(Snapshot(), {}, {}, monitor.clock())
        self.news: deque[News] = deque()  # for the screen to take
        self.failed = False
        self.on_frame: Callable[[], object] = lambda: None  # called in the worker's thread, also on failure
        self._loader, self._monitor = loader, monitor
        self._thread = threading.Thread(target=self._run, name="tuimon-frames", daemon=True)
        self._stopping = False
        self._assessments: dict[str, Assessment] = {}
        self._waiting: dict[str, Run] = {}  # to be assessed, in turn
        self._in_view: Sequence[str] = ()
        self._drawn = threading.Event()
        self._drawing_cost = self._charted_at = self._keys_until = 0.0
        self._made_at = time.monotonic()
        self._due_at = self._made_at + _FRAME_SECONDS

    def start(self) -> None:
        self._loader.driven = True
        self._loader.watch_gpus()
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._loader.cancel_fetches()
        self._drawn.set()
        if self._thread.is_alive():
            self._thread.join(_PATIENCE_SECONDS)

    def drawn(self, cpu_seconds: float) -> None:
        """The screen has painted the newest frame, at this cost."""
        self._drawing_cost = cpu_seconds
        self._drawn.set()

    def give_way(self) -> None:
        """A key is being answered, and reading history would compete with it for the interpreter."""
        self._keys_until = time.monotonic() + _KEYS_FIRST_SECONDS

    def prefer(self, ids: Sequence[str]) -> None:
        """Load and assess these runs first."""
        if ids != self._in_view and not self.frame.snapshot.scanned:
            self._loader.prefer(ids)
        self._in_view = ids

    def make_frame(self, *, whole: bool = False) -> Frame:
        """Of what has been read. With `whole`, every run is assessed and charted, however long it takes."""
        before, snapshot = self.frame, self._loader.publish()
        runs = {run.id: run for run in snapshot.runs}
        for run in before.snapshot.runs:
            if run.loaded < 1 and runs.get(run.id, run).loaded == 1:
                self._assessments.pop(run.id, None)  # it was of a part, and the whole must not wait
        if snapshot.scanned and not before.snapshot.scanned:
            self._waiting |= runs  # only now can they have news
        self._waiting |= {id: run for id, run in runs.items() if self._monitor.is_stale(run)}
        while self._assess_some() and whole:
            pass
        charted = before.charted
        if whole or not before.snapshot.scanned or time.monotonic() >= self._charted_at + _CLOCK_SECONDS:
            charted, self._charted_at = runs, time.monotonic()
        assessments = {id: self._assessments[id] for id in runs if id in self._assessments}
        self.frame = Frame(snapshot, assessments, charted, self._monitor.clock())
        return self.frame

    def _run(self) -> None:
        try:
            while not self._stopping:
                unassessed = not self._waiting.keys() <= self._assessments.keys()
                busy = self._loader.pump() | (unassessed and self._assess_some())
                if self._is_due():
                    self._hand_over()
                self._rest(busy)
        except Exception:
            logging.getLogger(__name__).exception("the reader has stopped")
            self.failed = True
            self.on_frame()

    def _assess_some(self) -> bool:
        """A slice of the waiting runs, those in view first. False if there were none."""
        deadline, turn = time.monotonic() + _ASSESSING_SECONDS, []
        for id in [*self._in_view, *self._waiting]:
            if run := self._waiting.pop(id, None):
                self._assessments[id] = self._monitor.assess(run)
                turn.append(run)
                if time.monotonic() > deadline:
                    break
        self.news += self._monitor.news(self._loader.snapshot, turn)
        return bool(turn)

    def _is_due(self) -> bool:
        """At once for the first previews and at the end of loading; else at the pace, or for the clock."""
        loader, frame, now = self._loader, self.frame, time.monotonic()
        runs = frame.snapshot.runs
        lacks_assessments = len(frame.assessments) < len(runs)
        first_previews = loader.filling and not any(run.series for run in runs)
        if loader.changed and not frame.snapshot.scanned and (first_previews or loader.scanned):
            return True
        if lacks_assessments and frame.snapshot.scanned and not self._waiting:
            return True
        if now < self._due_at:
            return False
        if loader.changed or lacks_assessments:
            return True
        return now >= self._made_at + _CLOCK_SECONDS and (
            bool(self._waiting or self.news)
            or any(not assessment.state.has_ended for assessment in frame.assessments.values())
            or any(frame.charted.get(run.id) is not run for run in runs)
        )

    def _hand_over(self) -> None:
        """Make a frame and wait until it is painted, so that the first screen comes before all history."""
        began, self._made_at = time.thread_time(), time.monotonic()
        self._drawn.clear()
        frame = self.make_frame()
        self.on_frame()
        if any(run.series for run in frame.snapshot.runs) and not self._stopping:
            self._drawn.wait(_PATIENCE_SECONDS)
        cost = time.thread_time() - began + self._drawing_cost
        least = _CLOCK_SECONDS if frame.is_silent else _FRAME_SECONDS
        self._due_at = self._made_at + min(max(cost / _FRAME_SHARE, least), _SLOWEST_FRAME_SECONDS)

    def _rest(self, busy: bool) -> None:
        if busy:
            self._loader.pause(self._keys_until - time.monotonic())
        elif self._loader.scanned and time.monotonic() < self._due_at and not self._loader.owes_answers:
            self._loader.pause(self._due_at - time.monotonic())
        else:
            self._loader.wait_for_work(_CLOCK_SECONDS / 2 if self._loader.scanned else _FRAME_SECONDS)
