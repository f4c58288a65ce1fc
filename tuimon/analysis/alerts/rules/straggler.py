"""A rank that holds the others up: it is slow, waits for data, or has fallen silent."""

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.metrics.timings import DATA_TIME, recent_seconds, step_seconds, step_time_key
from tuimon.analysis.quantiles import lower_median
from tuimon.model.run import Rank, Run
from tuimon.model.state import State

_SLOWER = 1.3
_EXTRA_WAIT = 0.25  # of a step


def check(context: RuleContext) -> list[Alert]:
    run = context.run
    if not run.ranks:
        return []
    if run.loaded != 1:  # ranks that are half read cannot be compared
        return [known] if (known := context.memo.last("slow rank")) else []
    slow = context.memo.get("slow rank", lambda: _slow_rank(run), inputs=[rank.step for rank in run.ranks])
    silent = _silent_rank(run, context.rank_states)
    if silent and slow and silent.id == slow.id:
        return [silent]
    return [alert for alert in (silent, slow) if alert]


def _slow_rank(run: Run) -> Alert | None:
    """Where ranks wait for each other their steps take equally long, and only the data time tells."""
    steps = {rank: time for rank in _current_ranks(run) if (time := step_seconds(rank.series, rank.attempt))}
    if len(steps) < 2:
        return None
    slowest, usual = max(steps, key=steps.__getitem__), lower_median([*steps.values()])
    if steps[slowest] > _SLOWER * usual:
        evidence = f"{humanize.interval(steps[slowest])} a step, others {humanize.interval(usual)}"
        return _alert(run, slowest, step_time_key(slowest.series), "is slow", evidence)
    waits = {rank: wait for rank in steps if (wait := recent_seconds(rank.series.get(DATA_TIME))) is not None}
    if len(waits) < len(steps):
        return None
    slowest, usual_wait = max(waits, key=waits.__getitem__), lower_median([*waits.values()])
    if waits[slowest] - usual_wait > _EXTRA_WAIT * usual:
        evidence = f"{humanize.interval(waits[slowest])} a step, others {humanize.interval(usual_wait)}"
        return _alert(run, slowest, DATA_TIME, "waits for data", evidence)
    return None


def _silent_rank(run: Run, rank_states: dict[Rank, State]) -> Alert | None:
    """A rank that is gone, or that stopped first, while others live."""
    states = {rank: rank_states[rank] for rank in _current_ranks(run)}
    reached = lower_median([rank.step or 0 for rank, state in states.items() if state.is_alive] or [0])
    for rank, state in states.items():
        behind = reached - (rank.step or 0)
        if (state in (State.FAILED, State.DEAD) and behind > 0) or (state is State.STALLED and behind > 1):
            what = "failed" if state is State.FAILED else f"is {state}"
            return _alert(run, rank, None, what, f"others are at {humanize.step(reached)}")
    return None


def _current_ranks(run: Run) -> list[Rank]:
    """The ranks without those that only an earlier launch had."""
    time = run.attempts[-1].time if len(run.attempts) > 1 else None
    if time is None or not len(time):
        return list(run.ranks)
    clocks = {rank: rank.attempt.time for rank in run.ranks if rank.attempt}
    return [rank for rank, clock in clocks.items() if clock is not None and (clock[-1:] >= time[0]).any()]


def _alert(run: Run, rank: Rank, metric: str | None, what: str, evidence: str) -> Alert:
    who = f"rank {rank.number}" + (f" on {rank.host}" if rank.host else "")
    message = f"{who} {what} at {place(run, rank.step or 0)}: {evidence}"
    return Alert(AlertKind.STRAGGLER, metric, rank.step, message, f"straggler:{rank.number}", recurs=True)
