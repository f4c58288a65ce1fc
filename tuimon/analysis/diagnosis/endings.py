"""What ended a run, and what ended each of its earlier attempts."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from tuimon.analysis.diagnosis import tracebacks
from tuimon.model.ending import Ending
from tuimon.model.job import CAUSES
from tuimon.model.run import Run
from tuimon.model.stacks import StackFrame
from tuimon.model.state import State
from tuimon.store.assembly.native.rank_trouble import LOST_PEER

OUT_OF_MEMORY = "out of memory"
_SIGNAL = re.compile(r"killed by (SIG\w+)")
_SIGNALS_AS_PRINTED = {"killed": "SIGKILL", "segmentation fault": "SIGSEGV"}
_OF_A_GPU = re.compile("CUDA|HIP|MPS")


class Trouble(str, Enum):
    """A kind of trouble. Its value is the `kind` in `status --json`."""

    CRASH = "crash"
    KILL = "kill"  # by a signal, the out-of-memory killer or the scheduler
    DEATH = "death"  # nothing says how
    STOP = "stop"
    HANG = "hang"
    BLOW_UP = "blow-up"


class Cause(NamedTuple):
    """An ending, with the parts of it that matter picked out."""

    ending: Ending
    kind: Trouble | None  # None: it finished
    error: str = ""  # one line
    frame: StackFrame | None = None
    source: str = ""  # the code at that frame
    worker: str = ""
    signal: str | None = None
    lost_peer: bool = False  # it only waited for another rank, which has the real cause


class EarlierAttempt(NamedTuple):
    """How far a start before the newest one got, and how it ended."""

    number: int | None  # None: it failed before its first step
    last_step: float | None
    cause: Cause | None  # None: the log does not say


def cause_of_end(run: Run, state: State) -> Cause | None:
    """Why the newest start is over, or is lost since one of its ranks has failed."""
    ending = None if state.is_alive else run.vitals.ending
    if ending is None and state is State.DEAD:
        ending = Ending(State.DEAD, OUT_OF_MEMORY if run.vitals.oom_killed else "")
    cause = _first_cause(ending, run.failures)
    return cause if cause and cause.kind else None


def earlier_attempts(run: Run) -> list[EarlierAttempt]:
    """The attempts before the newest, oldest first, and then the starts that made no step."""
    is_between_attempts = run.attempts and run.attempts[-1].ending and run.vitals.last_step_at is None
    attempts = [
        EarlierAttempt(
            attempt.number, float(attempt.step.max()), _first_cause(attempt.ending, attempt.failures)
        )
        for attempt in (run.attempts if is_between_attempts else run.attempts[:-1])
        if len(attempt.step)
    ]
    return [*attempts, *(EarlierAttempt(None, None, cause_of(ending)) for ending in run.failed_starts)]


def _first_cause(ending: Ending | None, failures: Sequence[Ending]) -> Cause | None:
    """A scheduler's kill makes ranks fail. Otherwise the rank that failed first knows best."""
    if failures and not (ending and ending.reason in CAUSES and ending.reason != OUT_OF_MEMORY):
        first = cause_of(failures[0])
        if not (first.lost_peer and ending and ending.reason == OUT_OF_MEMORY):
            return first
    return cause_of(ending) if ending and ending.state else None


@lru_cache(64)
def cause_of(ending: Ending) -> Cause:
    text = ending.traceback or ending.error or ""
    frame = ending.frame or tracebacks.innermost_frame(text)
    named = _SIGNAL.search(ending.reason)
    cause = Cause(
        ending,
        None,
        tracebacks.exception_line(ending.error or ""),
        frame,
        tracebacks.source_line(text, frame) if frame else "",
        tracebacks.loader_worker(text),
        named[1] if named else _SIGNALS_AS_PRINTED.get(ending.reason),
        bool(LOST_PEER.search(ending.error or "")),
    )
    return cause._replace(kind=_kind(cause))


def _kind(cause: Cause) -> Trouble | None:
    ending = cause.ending
    if ending.reason == OUT_OF_MEMORY and (ending.traceback or _OF_A_GPU.search(cause.error)):
        return Trouble.CRASH
    if ending.reason in CAUSES or (cause.signal and not ending.traceback):
        return Trouble.KILL
    by_state = {State.FAILED: Trouble.CRASH, State.DEAD: Trouble.DEATH, State.STOPPED: Trouble.STOP}
    return by_state.get(ending.state or State.UNKNOWN)
