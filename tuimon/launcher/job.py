"""Starts a job, stays beside it until it ends, and gives its exit status."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from tuimon.host.processes import identity
from tuimon.host.slurm import current_job
from tuimon.launcher import terminal
from tuimon.launcher.echo import Echo
from tuimon.launcher.log_links import LogLinker
from tuimon.launcher.records import CommandRecorder, ending, new_run_folder
from tuimon.launcher.signals import RELAYED, SignalRelay
from tuimon.redaction import without_secrets
from tuimon.text import printable

_TICK_SECONDS = 0.05
_RECENT_BYTES = 64 * 1024  # of what was printed while the screen was open, this much is shown afterwards
_NOT_FOUND, _CANNOT_RUN = 127, 126  # as in a shell


def run_job(
    command: Sequence[str], folder: Path | None, environment: Mapping[str, str], viewer: Sequence[str]
) -> int:
    """In a terminal, `viewer` is run with the run's folder added. No other thread may have started yet."""
    folder = folder or new_run_folder(command)
    recorder, linker = CommandRecorder(folder), LogLinker(folder, command)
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
            return _fail_to_start(recorder, facts, command[0], error)

    with closing(SignalRelay(job, command)) as relay:
        recorder.start({**identity(job.pid), "recorder": identity(), **facts})
        linker.start()
        _tell(f"recording in {folder}")
        screen = terminal.ScreenProcess([*viewer, str(folder)]) if keyboard else None
        offset = recorder.first_offset
        if screen and keyboard:
            _attend(job, relay, screen)
            if job.returncode is None:
                screen.close()
                screen, offset = None, _recent_offset(recorder)
                _tell(f"the job goes on, and Ctrl-C reaches it; its screen: tuimon watch {folder}")
                keyboard.connect()
        echo = None if screen else Echo(recorder.output, offset)
        _attend(job, relay)
        end = ending(job.returncode, relay.received_at)
    linker.finish()
    recorder.end(end)
    if screen:
        screen.close()
    (echo or Echo(recorder.output, _recent_offset(recorder))).finish()
    if keyboard:
        _tell(f"{end['state']} ({end['reason']}); its screen: tuimon watch {folder}")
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


def _fail_to_start(
    recorder: CommandRecorder, facts: Mapping[str, object], program: str, error: OSError
) -> int:
    is_missing = isinstance(error, FileNotFoundError)
    status = _NOT_FOUND if is_missing else _CANNOT_RUN
    reason = f"{without_secrets([program])[0]}: {'command not found' if is_missing else error.strerror}"
    if is_missing and "=" in program:
        reason += "; to set a variable, put it before tuimon"
    recorder.start(facts)
    recorder.end({**ending(status, {}), "reason": reason})
    _tell(reason)
    return status


def _attend(
    job: subprocess.Popen[bytes], relay: SignalRelay, screen: terminal.ScreenProcess | None = None
) -> None:
    """Relay signals until the job ends, or the screen closes."""
    while job.poll() is None and (screen is None or screen.is_open):
        relay.relay()
        time.sleep(_TICK_SECONDS)
    relay.receive()


def _recent_offset(recorder: CommandRecorder) -> int:
    """The start of a line, near the end of the output."""
    with suppress(OSError), open(recorder.output, "rb") as file:
        if (offset := file.seek(0, os.SEEK_END) - _RECENT_BYTES) > recorder.first_offset:
            file.seek(offset)
            return offset + file.read(_RECENT_BYTES).find(b"\n") + 1
    return recorder.first_offset


def _tell(text: str) -> None:
    """On standard error, unless that would wait."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    with suppress(OSError):
        if select.select([], [2], [], 0)[1]:
            os.write(2, f"tuimon: {printable(text)}\n".encode())
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
