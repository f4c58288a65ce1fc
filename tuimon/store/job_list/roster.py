"""Chooses the rows of `tuimon jobs`: one for each training that is under way, and for each job."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tuimon.formats.tool import Precedence
from tuimon.model.job import Job
from tuimon.model.run import Run
from tuimon.sources.agent.search.job_roots import RECENT_SECONDS
from tuimon.store.grouping.copies import BuiltRun
from tuimon.store.probe_answers import Ask
from tuimon.store.slurm.matching import last_sign


class Roster:
    """The runs that `tuimon jobs` lists. One that has been listed as alive stays, so that its end is seen."""

    def __init__(self) -> None:
        self._listed: set[str] = set()
        self._rows: dict[tuple[Run, bool], Run] = {}  # kept, since only a new one is assessed again

    def rows(self, built: Sequence[BuiltRun], jobs: Sequence[Job], ask: Ask) -> list[Run]:
        by_owner: defaultdict[str, list[BuiltRun]] = defaultdict(list)
        for each in built:
            if _is_listed(each.run) or each.run.id in self._listed or _is_training(each, jobs):
                by_owner[_owner(each.run)].append(each)
        chosen = [each for alike in by_owner.values() for each in _best(alike)]
        self._listed.update(run.id for _, run in chosen if not _is_listed(run))
        printed = {file for each in chosen if not _is_text(each) for file in _printed_by(each.run, ask)}
        shown = [
            each
            for each in chosen
            if not _is_text(each) or _is_listed(each.run) or printed.isdisjoint(each.files.logs)
        ]
        names = Counter(each.run.name for each in shown)
        before, self._rows = self._rows, {}
        for each in shown:
            key = each.run, names[each.run.name] > 1
            self._rows[key] = before.get(key) or _row(each, is_namesake=key[1])
        return list(self._rows.values())


def _row(built: BuiltRun, *, is_namesake: bool) -> Run:
    """The run under a name and a path that tell it from the others."""
    run = built.run
    if _is_text(built):
        run = replace(run, path=":".join(filter(None, (run.ssh_host, built.files.logs[-1]))))
    if run.job and _is_job_output(built):
        # A job that has printed no point may not be training, so its silence is no stall.
        vitals = run.vitals if run.series else replace(run.vitals, last_activity_at=None)
        return replace(run, name=run.job.title, vitals=vitals)
    return replace(run, name=f"{run.name} {run.job.id}") if run.job and is_namesake else run


def _is_listed(run: Run) -> bool:
    """Whether SLURM lists the run's job."""
    return bool(run.job and run.job.state)


def _is_training(built: BuiltRun, jobs: Sequence[Job]) -> bool:
    """For a run with no known job, which may yet be in one of the jobs."""
    run, vitals = built.run, built.run.vitals
    if not (run.series or vitals.heartbeat_seen):
        return False
    if vitals.process_alive is not None:
        return vitals.process_alive and bool(vitals.holder or not vitals.end_state)
    starts = [job.started_at for job in jobs if job.is_running and job.started_at and not run.job]
    since = min([time.time() - RECENT_SECONDS, *starts])
    return not (vitals.end_state or run.has_reached_total) and (last_sign(run) or 0) >= since


def _owner(run: Run) -> str:
    if run.job and run.job.state:
        return f"job {run.job.number}"
    return f"process {pid}" if (pid := run.vitals.holder or run.vitals.pid) else run.id


def _best(alike: list[BuiltRun]) -> list[BuiltRun]:
    """Of the logs of one job or process, those of the best tool that has points. Each may be a training."""
    alike = [each for each in alike if each.run.series or each.run.vitals.heartbeat_seen] or alike
    best = min(each.files.tool.precedence for each in alike)
    alike = [each for each in alike if each.files.tool.precedence == best]
    if best != Precedence.CONSOLE:
        return alike
    own_files = [each for each in alike if each.run.series and not _is_job_output(each)]
    if len(own_files) > 1 and _is_listed(alike[0].run):  # `train.py >a.log & train.py >b.log`
        return own_files
    fullest = max(alike, key=lambda each: (not _is_text(each), len(each.run.series), _is_job_output(each)))
    return [each for each in alike if each.files == fullest.files]


def _printed_by(run: Run, ask: Ask) -> list[str]:
    pid = run.vitals.holder or run.vitals.pid
    is_here = pid and run.vitals.process_alive is not None
    found = ask("printed_files", f"{pid}", pid) if is_here else None
    return [*(output.file for output in run.outputs), *(found or ())]


def _is_text(built: BuiltRun) -> bool:
    return built.files.tool.precedence == Precedence.CONSOLE and not built.files.command


def _is_job_output(built: BuiltRun) -> bool:
    job = built.run.job
    return bool(job and _is_text(built) and set(job.outputs) & set(built.files.logs))
