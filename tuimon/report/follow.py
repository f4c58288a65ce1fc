"""Following runs with no screen: `tuimon wait`, and `tuimon watch` without a terminal."""

import time
from collections.abc import Collection, Iterator
from contextlib import closing

from tuimon.analysis.health.assessment import Assessment
from tuimon.analysis.health.monitor import Monitor
from tuimon.model.run import Run
from tuimon.model.snapshot import Snapshot
from tuimon.model.state import State
from tuimon.report.hook import Hook
from tuimon.report.streams import complain, say
from tuimon.report.wording import phrases
from tuimon.store.loader import Loader

_LOOK_EVERY = 0.25
_LINE_EVERY = (1.0, 30.0)  # at first and at most, so that a week's output stays small
_PAUSE_SHARE = 0.05  # between those, of the time watched so far
ALERT_STATUS = 3


def _has_failures(snapshot: Snapshot) -> bool:
    return any(problem.kind in ("refused", "unreadable") for problem in snapshot.problems)


def watch_plainly(loader: Loader, on_alert: str | None) -> int:
    with closing(Hook(on_alert, complain, quiet=False)) as hook:
        status = _print_progress(loader, hook)
        hook.finish()
    return status


def _print_progress(loader: Loader, hook: Hook) -> int:
    monitor, began = Monitor(), time.monotonic()
    printed: dict[str, tuple[float, State | None, int | None]] = {}
    noted: set[str] = set()
    for snapshot, assessments in _looks(loader, monitor):
        now = time.monotonic()
        pause = min(max(_LINE_EVERY[0], (now - began) * _PAUSE_SHARE), _LINE_EVERY[1])
        for run, assessment in zip(snapshot.runs, assessments, strict=True):
            then, state, step = printed.get(run.id, (0, None, None))
            due = state is not assessment.state or (step != run.step and now - then >= pause)
            if due and assessment.settled:
                say(_line(run, assessment))
                printed[run.id] = now, assessment.state, run.step
            for note in phrases.notes(run, assessment):
                if (line := f"{run.name}: {note}") not in noted:
                    noted.add(line)
                    say(line)
        for news in monitor.news(snapshot):
            if news.alert:
                say(f"{news.run.name}: ! {news.alert.message}")
            hook.fire(news)
        if _over(snapshot, assessments):
            break
    return int(_has_failures(snapshot))


def wait(loader: Loader, kinds: Collection[str]) -> int:
    unknown: set[str] = set()
    for snapshot, assessments in _looks(loader, Monitor()):
        pairs = list(zip(snapshot.runs, assessments, strict=True))
        for run, assessment in pairs:
            if alert := next((alert for alert in assessment.alerts if alert.kind in kinds), None):
                say(f"{run.name}: ! {alert.message}")
                return ALERT_STATUS
            is_unknown = assessment.state is State.UNKNOWN and assessment.settled and not assessment.is_over
            if is_unknown and run.series and run.id not in unknown:
                unknown.add(run.id)
                complain(f"{run.path}: state unknown ({assessment.reason}); still waiting")
        if _over(snapshot, assessments):
            break
    for pair in pairs:
        say(_line(*pair))
    return int(_has_failures(snapshot) or any(found.state is not State.FINISHED for found in assessments))


def _looks(loader: Loader, monitor: Monitor) -> Iterator[tuple[Snapshot, list[Assessment]]]:
    """The runs and their assessments, again and again. It says each problem once, as it appears."""
    snapshot, told = loader.catch_up(), set[str]()
    while True:
        if _all_ended([monitor.assess(run) for run in snapshot.runs]):
            snapshot = loader.catch_up()  # the last rows may be in a file that was not yet read
        for problem in snapshot.problems:
            if problem.text not in told:
                complain(problem.text + ("; waiting" if problem.kind == "missing" else ""))
        told = {problem.text for problem in snapshot.problems}
        yield snapshot, [monitor.assess(run) for run in snapshot.runs]
        snapshot = loader.advance(_LOOK_EVERY)


def _all_ended(assessments: list[Assessment]) -> bool:
    return bool(assessments) and all(assessment.is_over for assessment in assessments)


def _over(snapshot: Snapshot, assessments: list[Assessment]) -> bool:
    if any(problem.kind in ("missing", "disconnected") for problem in snapshot.problems):
        return False
    return _all_ended(assessments) or (
        _has_failures(snapshot) and not any(run.series for run in snapshot.runs)
    )


def _line(run: Run, assessment: Assessment) -> str:
    lives_on = run.vitals.process_alive or run.vitals.heartbeat_moved
    plain = assessment.state is State.RUNNING or (assessment.state is State.FINISHED and not lives_on)
    state = phrases.state_because(assessment, "" if plain else assessment.reason)
    parts = [state, *phrases.progress(run, assessment, time.time()), *phrases.figures(run, 4)]
    return f"{run.name}: " + "  ".join(parts)
