"""Lets each signal reach the job exactly once.

A terminal, `timeout` and SLURM signal the job themselves, while `kill PID` signals tuimon alone, and nothing
in a signal says who else has got it. So two idle processes stand by, one in tuimon's process group and one
outside it, and a signal is passed on only if they show that the job cannot have had it.
"""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

_NAMES = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGABRT", "SIGXCPU")
_REAL_TIME = range(signal.SIGRTMIN, signal.SIGRTMAX + 1) if sys.platform == "linux" else ()
RELAYED = frozenset({*(signal.Signals[name] for name in _NAMES), signal.SIGURG, *_REAL_TIME})

_SAME_SENDING_SECONDS = 0.25  # a sender that goes from process to process is done within this time
_ASKING_SECONDS = 0.5  # so that what a witness alone was sent is soon forgotten
_ANSWER_SECONDS = 5.0

# It inherits the blocked signals, so it misses none while it starts. It ends when its input closes.
_WITNESS = """
import os, signal
while os.read(0, 1):
    os.write(1, bytes([*(signal.sigwait([number]) for number in signal.sigpending()), 0]))
"""


class Arrival(NamedTuple):
    """A signal, and the two looks between which it came. On a busy machine they may be far apart."""

    number: int
    after: float
    before: float


class Witness:
    """An idle process that tells which signals it was sent."""

    def __init__(self, command: Sequence[str], *, in_group: bool) -> None:
        self.heard_at: dict[int, float] = {}
        # With the job's words and none of tuimon's, `pkill -f` takes it just when it takes the job.
        self._process = subprocess.Popen(
            [os.path.realpath(sys.executable), "-ISc", _WITNESS, *command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=not in_group,
        )

    def ask(self) -> None:
        assert self._process.stdin
        assert self._process.stdout
        with suppress(OSError):  # one that was killed has heard nothing
            self._process.stdin.write(b"?")
            if select.select([self._process.stdout], [], [], _ANSWER_SECONDS)[0]:
                self.heard_at.update(dict.fromkeys(self._process.stdout.read(4096), time.monotonic()))

    def has_heard(self, arrival: Arrival) -> bool:
        heard_at = self.heard_at.get(arrival.number)
        return heard_at is not None and heard_at > arrival.after - _SAME_SENDING_SECONDS

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


class SignalRelay:
    """Passes on what tuimon alone was sent. Every thread must have the signals in `RELAYED` blocked."""

    def __init__(self, job: subprocess.Popen[bytes], command: Sequence[str]) -> None:
        self.received_at: dict[int, float] = {}
        self._job = job
        self._waiting: list[Arrival] = []
        self._asked_at = self._looked_at = time.monotonic()
        self._in_group = Witness(command, in_group=True)
        self._outside = Witness(command, in_group=False)

    def receive(self) -> None:
        last_look, self._looked_at = self._looked_at, time.monotonic()
        for number in take_pending():
            self.received_at[number] = now = time.monotonic()
            self._waiting.append(Arrival(number, last_look, now))

    def relay(self) -> None:
        """To be called many times a second."""
        self.receive()
        now = time.monotonic()
        is_due = bool(self._waiting) and now > self._waiting[0].before + _SAME_SENDING_SECONDS
        if is_due or now > self._asked_at + _ASKING_SECONDS:
            self._in_group.ask()
            self._outside.ask()
            self._asked_at = now
        if is_due:
            with suppress(OSError):  # the job has just ended, or runs as another user
                self._pass_on(self._waiting.pop(0))

    def close(self) -> None:
        self._in_group.close()
        self._outside.close()

    def _pass_on(self, arrival: Arrival) -> None:
        if self._outside.has_heard(arrival):  # it went to every process
            return
        if not self._in_group.has_heard(arrival):
            self._job.send_signal(arrival.number)
        elif (group := os.getpgid(self._job.pid)) != os.getpgrp():
            os.killpg(group, arrival.number)
            # `timeout` sends one signal twice: to its child, and to the group.
            self._waiting = [other for other in self._waiting if other.number != arrival.number]


def take_pending() -> list[int]:
    return [signal.sigwait([number]) for number in signal.sigpending() & RELAYED]


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
