"""The process behind a run: whether it lives, what it takes and prints, and an end that no log tells."""

import posixpath
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tuimon.formats.parsing.process_records import read_resources
from tuimon.formats.tool import Precedence
from tuimon.model.ending import Ending
from tuimon.model.job import CAUSES, recorded_id
from tuimon.model.output import Output
from tuimon.model.run import Run, Vitals
from tuimon.model.state import State
from tuimon.schema import LINE_TIMES_FILE, LIVE_FILE, OUTPUT_FILE, RUN_FILE
from tuimon.store.assembly.native.rank_trouble import LOST_PEER
from tuimon.store.assembly.native.writer_folder import WriterFolder
from tuimon.store.grouping.files import RunFiles
from tuimon.store.probe_answers import Ask
from tuimon.store.tables.log_file import LogFile, timelines

_LONGEST_HANG = 14 * 86_400  # seconds; nobody is asked about a log that is older
_BUFFERED_SECONDS = 240  # another tool may hold its rows back: TensorBoard does for two minutes
_FEWEST_WAITS, _RECENT_ARRIVALS, _LATE_FACTOR = 3, 20, 3
_NEWEST_FILES = 3
# An output tells of a run's end if it was last written within these seconds of the run's log.
_OUTPUT_BEFORE, _OUTPUT_AFTER, _SCHEDULER_AFTER = 60, 3600, 7 * 86_400


def with_process(run: Run, files: RunFiles, followed: Mapping[str, LogFile], ask: Ask) -> Run:
    """The run with what its command, its host and its output say of it."""
    if files.outputs:
        beside = {name: Output(name) for name in files.outputs}
        run = replace(run, outputs=tuple((beside | {output.file: output for output in run.outputs}).values()))
    if files.command:
        run = _with_command(run, [followed[name] for name in files.command], ask)
    elif files.tool.precedence != Precedence.NATIVE:
        run = replace(run, vitals=_with_holder(run, files, followed, ask))
    if run.failures and LOST_PEER.search(run.vitals.error or ""):
        return _with_first_failure(run, files, ask)
    if not run.vitals.process_alive:
        return _with_printed_ending(run, files, ask)
    if run.vitals.holder and not run.resources:
        key, question = (*files.logs, *files.command)[0], {"pid": run.vitals.holder, "folder": files.folder}
        return replace(run, resources=read_resources(ask("resources", key, question) or {}))
    return run


def _with_first_failure(run: Run, files: RunFiles, ask: Ask) -> Run:
    """Rank 0 only lost a peer. If that left no record, as when it was killed, its launcher may name it."""
    failures = run.failures
    if LOST_PEER.search(failures[0].error or ""):
        printed = _printed_ending(run, files, ask)
        known = {None, *(failure.rank for failure in failures)}
        if not printed or printed.rank in known or LOST_PEER.search(printed.error or ""):
            return run
        failures = (printed, *failures)
    return replace(run, failures=failures, vitals=run.vitals.ended(failures[0]))


def _with_printed_ending(run: Run, files: RunFiles, ask: Ask) -> Run:
    """For a run with no end, or with a bare exit status."""
    recorded = run.vitals.ending
    lacks_cause = recorded is None or (
        recorded.state is State.FAILED and files.command and not recorded.error
    )
    printed = _printed_ending(run, files, ask) if lacks_cause and files.logs else None
    if printed is None:
        return run
    is_by_scheduler = (
        printed.reason in CAUSES and not printed.traceback and "CUDA" not in (printed.error or "")
    )
    if is_by_scheduler and not recorded and files.format != "console":
        printed = Ending(State.DEAD, printed.reason)  # as it would be without its output, but for the reason
    return replace(run, vitals=run.vitals.ended(_combined(printed, recorded)))


def _with_holder(run: Run, files: RunFiles, followed: Mapping[str, LogFile], ask: Ask) -> Vitals:
    """A process that holds a log open for writing is the run's process."""
    vitals, is_text = run.vitals, files.tool.precedence == Precedence.CONSOLE
    logs = [followed[name] for name in files.logs[-_NEWEST_FILES:]]
    written = max((log.written_at or 0 for log in logs), default=0)
    # Printed text may show an error that the script has caught. A file of many runs has one writer for all.
    is_shared = not is_text and any(len(log.parsing.sections) > 1 for log in logs)
    if (vitals.end_state and not is_text) or is_shared or time.time() - written > _LONGEST_HANG:
        return vitals
    answers = [answer for log in logs if (answer := ask("holder", log.name, log.name))]
    if not answers:
        return vitals
    holder = max(answers, key=lambda answer: answer["alive"])
    return replace(
        vitals,
        holder=holder["pid"],
        process_alive=holder["alive"],
        wrote_for=holder["wrote_for"],
        flush_seconds=max(vitals.flush_seconds, _print_delay(logs[-1]) if is_text else _BUFFERED_SECONDS),
    )


def _print_delay(log: LogFile) -> float:
    """For how long printed rows may be held back. A few arrivals show how often the buffer is emptied."""
    waits = np.diff([instant for _, instant in log.contents.arrivals[-_RECENT_ARRIVALS:]])
    if len(waits) < _FEWEST_WAITS:
        return _BUFFERED_SECONDS
    return min(_LATE_FACTOR * float(np.median(waits)), _BUFFERED_SECONDS)


def _with_command(run: Run, records: Sequence[LogFile], ask: Ask) -> Run:
    """Under `tuimon run`, the newest start's process is the run's, and its exit status the run's end."""
    start = WriterFolder(max(posixpath.dirname(file.name) for file in records))
    start.take_files([file for file in records if file.name.startswith(f"{start.path}/")])
    outputs = {output.file: output for output in run.outputs}
    name = posixpath.join(posixpath.dirname(start.path), OUTPUT_FILE)
    own = outputs.pop(name, Output(name))
    if run.format != "console":  # which knows the very line of each step
        timed = _output_by_step(name, run, [file for file in records if file.name.endswith(LINE_TIMES_FILE)])
        own = own if timed.step is None else timed
    return replace(
        run,
        outputs=(*outputs.values(), own),
        host=run.host or start.host,
        slurm=run.slurm or start.facts.slurm,
        launch=start.launch or run.launch,
        resources=start.resources or run.resources,  # those of the job include every rank
        vitals=(_writer_in_command if run.format == "tuimon" else _log_in_command)(run, start, ask),
    )


def _output_by_step(name: str, run: Run, line_times: Sequence[LogFile]) -> Output:
    """The output of a run that is read from another log. Their clocks tell what was printed at which step."""
    steps, offsets = [], []
    for attempt in () if run.relative_clock else run.attempts:
        for sizes, times in timelines(line_times):
            if attempt.time is not None and len(attempt.time):
                # Between two marks lies what was printed at the time of the second.
                rows = attempt.time.searchsorted(times[1:], "right") - 1
                during = (rows >= 0) & (times[0] <= attempt.time[-1])
                steps.append(attempt.step[rows[during]])
                offsets.append(sizes[:-1][during])
    return Output(name, step=np.concatenate(steps), offset=np.concatenate(offsets)) if steps else Output(name)


def _writer_in_command(run: Run, start: WriterFolder, ask: Ask) -> Vitals:
    """A Writer tells its own end, unless it was killed or this start has yet to make one."""
    written, exited = run.vitals.ending, start.ending
    if exited and exited.state is State.FINISHED:  # as a script round a trainer that died may say too
        return run.vitals.ended(exited) if run.has_reached_total and not written else run.vitals
    if written and written.time and written.time < (start.facts.started or 0):
        command = start.vitals(ask)
        return replace(command, holder=command.pid, last_activity_at=start.files[RUN_FILE].written_at)
    return run.vitals.ended(written or exited)


def _log_in_command(run: Run, start: WriterFolder, ask: Ask) -> Vitals:
    logged, command = run.vitals, start.vitals(ask)
    # The log's own end counts only once the job is gone, since it may be that of an earlier start.
    is_gone = command.ending or command.process_alive is False
    return replace(
        logged,
        ending=_combined(logged.ending, command.ending) if is_gone else None,
        holder=command.pid,
        process_alive=command.process_alive,
        heartbeat_seen=command.heartbeat_seen,
        heartbeat_moved=command.heartbeat_moved,
        heartbeat_age=command.heartbeat_age,
        flush_seconds=logged.flush_seconds or (0 if run.format == "console" else _BUFFERED_SECONDS),
    )


def _combined(printed: Ending | None, recorded: Ending | None) -> Ending | None:
    """The text knows the cause, and the exit status knows the rest. A wrapper may hide a crash from it."""
    if not (printed and recorded):
        return printed or recorded
    if printed.state is State.FINISHED:
        return recorded
    reason = printed.reason or (recorded.reason if recorded.state is not State.FINISHED else "")
    return printed._replace(reason=reason)


def _printed_ending(run: Run, files: RunFiles, ask: Ask) -> Ending | None:
    """The trouble at the end of an output that gives no points, unless it is that of another job."""
    outputs = [output for output in run.outputs if output.file not in files.logs and output.text is None]
    stem, suffix = posixpath.splitext(files.logs[-1])
    if suffix == ".out" and f"{stem}.err" not in files.logs:
        outputs.append(Output(f"{stem}.err"))
    if not outputs and run.launch and run.launch.folder and (job := recorded_id(run.slurm)):
        # Under srun a script prints to a pipe, and so cannot name its output.
        outputs.append(Output(posixpath.join(run.launch.folder, f"slurm-{job}.out"), files.logs[0]))
    if run.has_reached_total and not files.command:
        return None
    has_exited = bool(files.command and run.vitals.ending)
    for output in reversed(outputs[-_NEWEST_FILES:]):
        ending, after = ending_in(output, files.logs, ask, has_exited=has_exited)
        if ending and ending.state not in (None, State.FINISHED):
            latest = _OUTPUT_AFTER if ending.error else _SCHEDULER_AFTER
            if -_OUTPUT_BEFORE < after <= latest:
                return ending
    return None


def ending_in(
    output: Output, logs: Sequence[str], ask: Ask, *, has_exited: bool = False
) -> tuple[Ending | None, float]:
    """What the end of an output tells, and how many seconds after the run's logs it was written."""
    # The log that was written last: a writer's heartbeat, or else the newest.
    log = next((name for name in reversed(logs) if name.endswith(LIVE_FILE)), logs[-1])
    question = {"output": output.file, "log": log, "named_by": output.named_by, "has_exited": has_exited}
    tail = ask("tail", f"{output.file} of {logs[0]}", question)  # several runs may name one output
    if tail is None:
        return None, 0
    from tuimon.formats.console.endings import ending_of

    return ending_of(tail["text"].encode(errors="replace")), tail["after"]
