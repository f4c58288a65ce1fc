"""Ends a run with the right state, also where the script leaves its writer open.

A script's only writer ends as the script does. A *trial* is one of several runs that follow each other in a
process, run in threads, or are a pool's tasks. It is judged by how far it came.
"""

import gc
import math
import os
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping
from functools import partial
from time import time
from types import FrameType
from typing import Any, Literal

from tuimon.train.process import exits, workers
from tuimon.train.recording.recorder import Recorder
from tuimon.train.recording.tracking import Tracker
from tuimon.train.trouble import crashes

EndState = Literal["finished", "stopped", "failed"]
Outcome = tuple[EndState, Mapping[str, Any]]  # with the end record's fields on the cause

_LOCK_SECONDS = 10.0
_OPEN_RUNS_BETWEEN_COLLECTIONS = 16
_UNSEEN = {"error": "exit status not known: use sys.exit, or open the writer in a `with` block"}
_GIVEN_UP = {"error": "the trial was left short of its total"}
_NEVER_CLOSED = {"error": "the trainer did not reach its end; the script may have caught an error"}


class OpenRun:
    """All that it takes to end a run. It outlives a `Writer` that the script drops."""

    def __init__(self, writer: object, recorder: Recorder, tracker: Tracker) -> None:
        self.writer = weakref.ref(writer)
        self.output = recorder.output
        self.began = time()
        self.expects_close = False  # from its framework
        self.older_uncaught = getattr(sys, "last_value", None)
        self.thread_outcome: tuple[object, Outcome] | None = None  # the last row, and its thread's exception
        self._recorder, self._tracker, self._progress = recorder, tracker, recorder.progress
        self.creator = threading.current_thread()
        loop = workers.task_loop()
        self._is_task = self.ends_with_task = loop is not None
        if loop:
            workers.call_after_task(loop, open_runs.end_task)
        workers.call_if_task_raises(partial(_task_raised, weakref.ref(self)))  # a future may be kept for long
        self.output.on_open = lambda: open_runs.begin(self)
        self.output.is_dropped = lambda: self.writer() is None
        open_runs.add(self)
        self.output.watch_for_hangs()

    @property
    def trains(self) -> bool:
        return self.output.role == "train"

    @property
    def last_active(self) -> float:
        return self.output.last_row[0] if self.output.last_row else self.began

    @property
    def thread(self) -> threading.Thread:
        """The one that last wrote a row, or else made the writer."""
        return self.output.last_row[1] if self.output.last_row else self.creator

    def outcome(self, error: BaseException | None) -> Outcome:
        """The end state of a block or a script that `error` ended."""
        progress = self._progress
        if error is None:
            return "finished", {}
        if isinstance(error, (KeyboardInterrupt, GeneratorExit)):
            return "stopped", {}
        if isinstance(error, SystemExit) and error.code in (None, 0):
            return "stopped" if progress.is_short_of_total else "finished", {}
        if isinstance(error, exits.UnseenExit):
            is_done = progress.total is not None and not progress.is_short_of_total
            return ("finished", {}) if is_done else ("stopped", _UNSEEN)
        return "failed", crashes.describe(error)

    def note_raised(self, thread: threading.Thread | None, error: BaseException | None) -> None:
        """An exception has ended a thread or its task, which may be this run's."""
        if self.thread is thread:
            self.thread_outcome = self.output.last_row, self.outcome(error)
            if self.creator is thread and not self._progress.has_reached_goal:
                self.end_unclosed(None, is_trial=True)  # now, since the process may live on for long

    def end_unclosed(self, error: BaseException | None, *, is_trial: bool, for_good: bool = False) -> None:
        """End a run that was left open. Unless that is for good, another row begins a new attempt."""
        is_trial, has_reached_goal = is_trial or self._is_task, self._progress.has_reached_goal
        found = self.outcome(error)
        if is_trial and has_reached_goal and not self.expects_close:
            found = "finished", {}
        elif self.thread_outcome and self.thread_outcome[0] is self.output.last_row and not has_reached_goal:
            found = self.thread_outcome[1]
        elif found[0] == "finished" and self.expects_close:
            found = "stopped", _NEVER_CLOSED
        elif found[0] == "finished" and is_trial and has_reached_goal is False:
            found = "stopped", _GIVEN_UP
        self.end(*found, for_good=for_good)

    def end(self, state: EndState, cause: Mapping[str, Any], *, for_good: bool = True) -> None:
        recorder = self._recorder
        # A thread that is stuck on a dead disk must not keep the script from ending.
        if self not in open_runs or not recorder.lock.acquire(timeout=_LOCK_SECONDS):
            return
        try:
            self._tracker.end_all(is_interrupted=state != "finished")
            recorder.in_flight.finish()
            recorder.timings.finish()
            self.output.close(state, cause, for_good=for_good)
        except BaseException:  # a signal handler's, which must not cost the end record
            self.output.close(state, cause, for_good=for_good)
            raise
        finally:
            recorder.lock.release()
            open_runs.remove(self)
        self.output.wait_for_threads()

    def leave_to_parent(self) -> None:
        self.output.leave_to_parent()
        self._recorder.in_flight.keep_for_ever()
        self._recorder.forget_work_in_hand()


def _task_raised(reference: "weakref.ref[OpenRun]", error: BaseException) -> None:
    if (run := reference()) and run in open_runs:
        run.note_raised(threading.current_thread(), error)


class _OpenRuns:
    """The runs of this process that have not ended, and the hooks that end them."""

    def __init__(self) -> None:
        self._runs: dict[OpenRun, None] = {}
        self._first_ended = math.inf  # when the first trainer that has ended was last active
        self._last_began = -math.inf  # of the trainers that have ended
        self._main_frame: FrameType | None = None
        self._armed_in: tuple[int, int | None] | None = None
        self._older_hook, threading.excepthook = threading.excepthook, self._thread_raised
        exits.handlers.append(self._end_all)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def __contains__(self, run: OpenRun) -> bool:
        return run in self._runs

    def __iter__(self) -> Iterator[OpenRun]:
        return iter(list(self._runs))

    def add(self, run: OpenRun) -> None:
        self._runs[run] = None
        exits.arm()
        if self._armed_in != (process := (os.getpid(), workers.parent_pid())):
            self._armed_in, self._main_frame = process, exits.main_frame()
            workers.call_at_exit(self._end_all)

    def remove(self, run: OpenRun) -> None:
        self._runs.pop(run, None)
        if run.trains and run.output.last_row:
            self._first_ended = min(self._first_ended, run.last_active)
            self._last_began = max(self._last_began, run.began)

    def begin(self, run: OpenRun) -> None:
        """A run's first write shows that those whose writers were dropped were trials."""
        run.began = time()
        self.add(run)
        if len(self._runs) % _OPEN_RUNS_BETWEEN_COLLECTIONS == 0 and gc.isenabled():
            gc.collect()  # writers in reference cycles hold descriptors too
        for older in self:
            if older.writer() is None and run.writer() is not None and (run.trains or not older.trains):
                older.end_unclosed(None, is_trial=True)

    def end_task(self, error: BaseException | None) -> None:
        for run in self:
            if run.ends_with_task:
                run.ends_with_task = False  # a writer that the worker keeps begins one more attempt only
                run.end_unclosed(error, is_trial=True)

    def _forked(self) -> None:
        self._first_ended, self._last_began = math.inf, -math.inf
        for run in self:
            run.leave_to_parent()

    def _thread_raised(self, details: threading.ExceptHookArgs) -> None:
        for run in self:
            run.note_raised(details.thread, details.exc_value)
        self._older_hook(details)

    def _end_all(self) -> None:
        # All are judged first, since ending one changes what is known of the others.
        for run, error, is_trial in [(run, *self._judge_at_exit(run)) for run in self]:
            run.end_unclosed(error, is_trial=is_trial, for_good=True)

    def _judge_at_exit(self, run: OpenRun) -> tuple[BaseException | None, bool]:
        """What ended a run, and whether it is a trial."""
        others = [other for other in self if other is not run and other.trains and other.output.is_own]
        is_followed = max([self._last_began, *(other.began for other in others)]) >= run.last_active
        last_rows = [other.last_active for other in others if other.output.last_row]
        follows = min([self._first_ended, *last_rows]) <= run.began
        is_in_thread = run.thread is not threading.main_thread()
        is_trial = is_followed or follows or (is_in_thread and (bool(others) or self._last_began > 0))
        is_over = run.writer() is None or run.output.progress.has_reached_goal is not None
        if is_trial and is_over and (is_followed or (is_in_thread and not run.thread.is_alive())):
            return None, True
        return exits.cause_of_exit(self._main_frame, run.older_uncaught), is_trial


open_runs = _OpenRuns()
