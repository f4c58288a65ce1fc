"""Starts a job, stays beside it until it ends, and gives its exit status."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from tuimon.host.processes import identity
from tuimon.host.slurm import current_job
from tuimon.launcher import terminal
from tuimon.launcher.display import Display, Viewer, tell
from tuimon.launcher.log_links import LogLinker
from tuimon.launcher.records import CommandRecorder, ending, new_run_folder
from tuimon.launcher.signals import RELAYED, SignalRelay
from tuimon.redaction import without_secrets

_TICK_SECONDS = 0.05
_NOT_FOUND, _CANNOT_RUN = 127, 126  # as in a shell
_INTERPRETERS = {".py": "python", ".sh": "bash"}


def run_job(
    command: Sequence[str], folder: Path | None, environment: Mapping[str, str], viewer: Viewer
) -> int:
    """The `viewer` is used only in a terminal. No other thread may have started yet."""
    recorder = CommandRecorder(folder or new_run_folder(command))
    linker = LogLinker(recorder.folder, command)
    facts = {
        "command": without_secrets(command),
        "folder": os.getcwd(),
        "slurm": current_job(),
        "output_offset": recorder.first_offset,
    }
    keyboard = terminal.Keyboard() if terminal.is_in_foreground() else None
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where it is ignored, the exit status is lost
    # Blocked rather than handled, so that the job inherits what nohup or a shell has set to be ignored.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, RELAYED)
    with open(recorder.output, "ab") as output:
        try:
            job = _start(command, environment, output.fileno(), keyboard, mask)
        except OSError as error:
            status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
            tell(reason := _why_not_started(command[0], error))
            if folder:  # someone may be waiting on it
                recorder.start(facts)
                recorder.end({**ending(status, {}), "reason": reason})
            else:
                shutil.rmtree(recorder.run_folder, ignore_errors=True)
            return status

    try:
        with closing(SignalRelay(job, command)) as relay:
            recorder.start({**identity(job.pid), "recorder": identity(), **facts})
            linker.start()
            if not folder:
                tell(f"recording in {recorder.run_folder}")
            display = Display(recorder, viewer, keyboard)
            while job.poll() is None:
                relay.relay()
                display.update()
                time.sleep(_TICK_SECONDS)
            relay.receive()
        end = ending(job.returncode, relay.received_at)
        linker.finish()
        recorder.end(end)
        display.finish(end["state"], end["reason"])
    finally:
        job.wait()  # even after a fault of ours: a batch script's end would be the job's
    return job.returncode if job.returncode >= 0 else 128 - job.returncode


def _start(
    command: Sequence[str],
    environment: Mapping[str, str],
    output: int,
    keyboard: terminal.Keyboard | None,
    mask: Iterable[int],
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command,
        env={**environment, "PYTHONUNBUFFERED": "1"},
        stdin=keyboard.job_end if keyboard else None,
        stdout=output,
        stderr=output,
        close_fds=False,  # srun, MPI and `<(...)` hand a job descriptors
        start_new_session=terminal.leads_a_terminal(),
        preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask),
    )


def _why_not_started(program: str, error: OSError) -> str:
    name, is_missing = without_secrets([program])[0], isinstance(error, FileNotFoundError)
    if os.path.isfile(program):
        if interpreter := _INTERPRETERS.get(Path(program).suffix):
            return f"{name} cannot be started by itself; try: tuimon run -- {interpreter} {shlex.quote(name)}"
        if is_missing and "/" in program:
            return f"{name}: the interpreter that it names was not found"
        if is_missing:
            return f"{name} is not on the PATH; try: tuimon run -- ./{shlex.quote(name)}"
    hint = "; to set a variable, put it before tuimon" if "=" in program else ""
    return f"{name}: command not found{hint}" if is_missing else f"{name}: {error.strerror}"
