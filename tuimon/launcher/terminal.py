"""Shares a terminal between the screen and the job."""

import os
import signal
import subprocess
import termios
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

LAUNCHER_PIPE = "TUIMON_LAUNCHER_PIPE"  # names the descriptor that closes when the screen is to end

_CLOSING_SECONDS = 5.0
_BACKGROUND_SECONDS = 0.5
_END_OF_FILE = b"\x04"
# Leaves the alternate screen, shows the cursor, and ends mouse, focus, paste and key reports.
_RESET = b"\x1b[<u\x1b[?1049l\x1b[?25h\x1b[?7h\x1b[?1000;1003;1004;1006;1015;2004l"


def is_in_foreground() -> bool:
    """Whether the keyboard and the display are ours to use."""
    try:
        return os.isatty(1) and os.tcgetpgrp(0) == os.getpgrp() and os.environ.get("TERM") != "dumb"
    except OSError:
        return False


def leads_a_terminal() -> bool:
    """As in `tmux new tuimon run ...`. The death of such a process hangs up on its whole group."""
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return os.getsid(0) == os.getpid()


class Keyboard:
    """The job's standard input beside the screen: a terminal that gets no key until the screen closes."""

    def __init__(self) -> None:
        self._our_end, self.job_end = os.openpty()
        settings = termios.tcgetattr(self.job_end)
        settings[3] &= ~termios.ECHO  # the real terminal does that
        termios.tcsetattr(self.job_end, termios.TCSANOW, settings)

    def connect(self) -> None:
        threading.Thread(target=self._pass_lines, daemon=True).start()

    def _pass_lines(self) -> None:
        # After `bg`, a read would stop the whole group, and the job with it. Now it fails instead.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
        while os.isatty(0):
            try:
                line = os.read(0, 4096)
                if os.isatty(0):
                    os.write(self._our_end, line or _END_OF_FILE)
            except OSError:
                time.sleep(_BACKGROUND_SECONDS)


class ScreenProcess:
    """The viewer, in a process of its own, so that nothing that befalls it touches the job or its records."""

    def __init__(self, command: Sequence[str]) -> None:
        self._settings = termios.tcgetattr(0)
        its_end, self._our_end = os.pipe()
        environment = {**os.environ, LAUNCHER_PIPE: str(its_end)}
        self._process = subprocess.Popen(command, env=environment, pass_fds=[its_end])
        os.close(its_end)

    @property
    def is_open(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """End it if need be, and leave the terminal as it was found."""
        os.close(self._our_end)
        try:
            self._process.wait(_CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        with suppress(OSError, termios.error):
            if self._process.wait() < 0:
                os.write(1, _RESET)
            if is_in_foreground():
                termios.tcsetattr(0, termios.TCSAFLUSH, self._settings)


def end_with_launcher() -> bool:
    """For the screen's process: whether `tuimon run` started it, in which case it ends when that says so."""
    descriptor = os.environ.pop(LAUNCHER_PIPE, None)
    if descriptor is None:
        return False

    def wait() -> None:
        os.read(int(descriptor), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, name="tuimon-launcher", daemon=True).start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM, signal.SIGHUP, signal.SIGALRM])
    return True
