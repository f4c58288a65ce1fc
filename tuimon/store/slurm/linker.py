"""Gives each run of one source its SLURM job."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tuimon.host.squeue import TIME_OUT
from tuimon.model.job import RESTART_CAUSES, Job, id_in_name, recorded_id
from tuimon.model.run import Run, Vitals
from tuimon.store.assembly.run_set import RunSet
from tuimon.store.grouping.files import RunFiles
from tuimon.store.probe_answers import Ask, ProbeAnswers
from tuimon.store.slurm.endings import in_job, with_early_cancellation, with_requeues
from tuimon.store.slurm.matching import (
    able_to_write,
    job_of_files,
    job_of_folder,
    job_of_record,
    job_to_print,
    last_sign,
    may_have_written,
)
from tuimon.store.slurm.output import paths_named_by, with_output
from tuimon.store.slurm.queue import JobQueue, read_job

_LONGEST_WAIT = 30 * 86_400  # seconds in the queue; SLURM is not asked about a run that is older
_PATIENCE = TIME_OUT + 3  # seconds for which a verdict waits for one answer
_NEWEST_OUTPUTS = 8
_LAST_TIME = 2**40  # a later time limit is a damaged record
_OUTPUT_SUFFIXES = (".out", ".err", ".log", ".txt")


class _UnansweredError(Exception):
    """The host has yet to answer the probe that this names."""


class JobLinker:
    """The runs of one source with their jobs. A run is linked again only when it or the queue changes."""

    def __init__(
        self, queue: JobQueue, answers: ProbeAnswers, on_change: Callable[[], None], *, guesses: bool
    ) -> None:
        self._guesses = guesses  # whether a log in the folder of only one job is taken for that job's
        self.runs: list[Run] = []
        self._queue = queue
        self._answers = answers
        self._linked: dict[Run, Run] = {}  # each run, and the same with its job
        self._first_asked: dict[tuple[str, str], float] = {}  # by run and probe
        # By run and restart count. A requeue empties the output, which alone said why.
        self._causes: defaultdict[str, dict[int, str]] = defaultdict(dict)
        # These two spare a growing run a search of a large array with each row.
        self._numbers: dict[str, str] = {}  # of the job that each run was last found in
        self._unplaced: set[str] = set()  # no job of this reading of the queue stood out
        queue.listeners += [self._note_queue, on_change]

    def ask_for_queue(self) -> None:
        if not self._queue.is_asked:
            self._queue.is_asked = True
            self._answers.ask("", "slurm", "", None)

    def link(self, runs: RunSet) -> None:
        before, self._linked = self._linked, {}
        for run in runs.runs:
            builder = runs.builder_of[run.id]
            ask = partial(self._answers.ask, builder.id)
            self._linked[run] = before.get(run) or self._with_job(run, builder.files, ask)
        self.runs = list(self._linked.values())

    def printing_to(self, paths: Sequence[str]) -> list[Job]:
        """The jobs of these files, which are no runs as yet."""
        outputs = [path for path in paths if path.endswith(_OUTPUT_SUFFIXES)]
        if outputs:
            self.ask_for_queue()
        return [job for path in outputs if (job := job_to_print(path, self._queue.jobs))]

    def _note_queue(self) -> None:
        self._linked.clear()
        self._unplaced.clear()

    def _with_job(self, run: Run, files: RunFiles, ask: Ask) -> Run:
        log = (files.logs or files.command)[0]
        id, job = recorded_id(run.slurm) or id_in_name(log), None
        is_recent = time.time() - (last_sign(run) or time.time()) < _LONGEST_WAIT
        may_go_on = not (run.is_done or run.has_reached_total or run.vitals.heartbeat_seen)
        if is_recent and (id or run.outputs or run.vitals.holder or may_go_on or self._guesses):
            try:
                job = self._find(run, log, id, ask)
            except _UnansweredError as probe:
                asked_at = self._first_asked.setdefault((run.id, str(probe)), time.time())
                run = replace(run, job_due=asked_at + _PATIENCE)
        if job and job.is_waiting and job.restarts and run.vitals.end_reason in RESTART_CAUSES:
            self._causes[run.id][job.restarts - 1] = run.vitals.end_reason
        if (job or id) and self._queue.error and not run.is_done:
            run = replace(run, warnings=(*run.warnings, f"SLURM does not answer: {self._queue.error}"))
        if job := job or (self._unlisted(run, id) if id else None):
            run = in_job(with_output(run, job, log, ask), job, self._queue.lead)
        return with_requeues(run, self._causes[run.id]) if run.slurm else run

    def _find(self, run: Run, log: str, id: str | None, ask: Ask) -> Job | None:
        self.ask_for_queue()
        queue = self._queue
        if not queue.is_answered:
            raise _UnansweredError("slurm")
        if not ((id and queue.seen_at) or any(may_have_written(job, run) for job in queue.jobs)):
            return None
        outputs = [output.file for output in run.outputs[-_NEWEST_OUTPUTS:]]
        origin = _answer(ask, "job_origin", log, {"files": [log, *outputs], "pid": run.vitals.holder})
        if not origin["is_own"]:
            return None
        number = self._numbers.get(run.id)
        same = [job for job in queue.jobs if job.number == number and job.is_running]
        job = self._match(run, origin, same, ask) if same else None
        job = job or self._match(run, origin, queue.jobs, ask)
        self._numbers[run.id] = job.number if job else ""
        if job is None and id and not (run.vitals.end_state or run.vitals.process_alive or run.is_done):
            account = _answer(ask, "sacct", id, id)
            past = account["job"] and read_job(account["job"], queue.lead, queue.seen_at)
            job = self._match(run, origin, [past], ask) if past and past.has_ended else None
        return job

    def _match(self, run: Run, origin: Mapping[str, Any], jobs: list[Job], ask: Ask) -> Job | None:
        if record := run.slurm or origin["slurm"]:
            return job_of_record(run, record, jobs)
        log, *outputs = origin["paths"]
        job = job_of_files(run, log, outputs, jobs)
        # A writer would have recorded its job, and a process here would have it in its environment.
        would_have_told = run.vitals.heartbeat_seen or run.vitals.holder or id_in_name(log)
        if job or would_have_told or run.id in self._unplaced:
            return job
        named = {job: paths_named_by(job, ask) for job in able_to_write(run, jobs)}
        able = {job: paths for job, paths in named.items() if paths is not None}
        if len(able) < len(named):
            raise _UnansweredError("named_paths")
        job = job_of_folder(run, log, able, guesses=self._guesses)
        if job is None and len(able) > 1:
            self._unplaced.add(run.id)
        return job

    def _unlisted(self, run: Run, id: str) -> Job:
        """Where SLURM cannot be asked, a living script's own record of its time limit is all there is."""
        limit = (run.slurm or {}).get("end_time")
        lives = run.vitals.process_alive or (run.vitals.heartbeat_moved and not run.vitals.end_state)
        is_ahead = isinstance(limit, int) and time.time() < limit < _LAST_TIME
        is_known = lives and is_ahead and self._queue.seen_at is None
        return Job(id, seen_at=self._queue.seen_at, ends_at=limit if is_known else None)


def job_row(job: Job, host: str | None, *, connected: bool) -> Run:
    """A run that stands for a job with no log, such as one that waits."""
    path = job.outputs[0] if job.outputs else job.folder
    run = Run(job.title, f"{host}:{path}" if host else path, f"{host or ''}:job {job.number}", "slurm")
    run = in_job(replace(run, ssh_host=host, vitals=Vitals(connected=connected)), job)
    return with_early_cancellation(run, job)


def _answer(ask: Ask, probe: str, key: str, question: Any) -> Any:
    if (answer := ask(probe, key, question)) is None:
        raise _UnansweredError(probe)
    return answer
