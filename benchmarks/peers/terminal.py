"""Runs a full-screen program on a pseudo-terminal, and tells when things appear on it."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyte

BIN = Path(sys.executable).parent

# Sequences that pyte would misread: private modes' queries, and strings for other terminals.
_UNKNOWN = re.compile(rb"\x1b\[[<=>?][0-9;]*[$]?[mnpqu]|\x1b[P_].*?\x1b\\")


class Terminal:
    def __init__(self, *command, size=(160, 45)):
        self._master, slave = pty.openpty()
        self._screen = pyte.Screen(*size)
        self._screen.write_process_input = self.type
        self._stream = pyte.ByteStream(self._screen)
        self.received = 0
        self.resize(size, tell=False)
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.began = self.heard_at = time.time()
        self._popen = subprocess.Popen(
            list(map(str, command)),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=environment,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with suppress(ProcessLookupError):
            os.killpg(self._popen.pid, signal.SIGKILL)
        self._popen.wait()
        os.close(self._master)

    @property
    def text(self):
        rows = (self._screen.buffer[y] for y in range(self._screen.lines))
        return "\n".join("".join([row[x].data for x in range(self._screen.columns)]) for row in rows)

    def type(self, text):
        os.write(self._master, text.encode())

    def resize(self, size, *, tell=True):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        if tell:
            self._screen.resize(size[1], size[0])

    def listen(self, seconds):
        """Take one burst of output; False if none came. `heard_at` is when its last bytes arrived."""
        data = b""
        while select.select([self._master], [], [], 0.004 if data else seconds)[0]:
            data += os.read(self._master, 1 << 16)
            self.heard_at = time.time()
        self.received += len(data)
        self._stream.feed(_UNKNOWN.sub(b"", data))
        return bool(data)

    def idle(self, seconds):
        deadline = time.time() + seconds
        while (left := deadline - time.time()) > 0:
            self.listen(left)

    def seconds_until(self, condition, limit=300):
        """From the program's start."""
        while not condition(self.text):
            if time.time() > self.heard_at + limit:
                raise TimeoutError(self.text)
            self.listen(1)
        return self.heard_at - self.began

    def cpu_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self._processes())

    def mebibytes(self):
        """Of its largest process, which leaves out a launcher."""
        return max(process.memory_info().rss for process in self._processes()) / 2**20

    def _processes(self):
        process = psutil.Process(self._popen.pid)
        return [process, *process.children(recursive=True)]


def tuimon(path, **options):
    return Terminal(BIN / "tuimon", "watch", path, **options)


def leet(file):
    return Terminal(BIN / "wandb", "leet", file)


def step_in_tuimon(text):
    match = re.search(r"([\d,]+)/[\d,]+", text)
    return int(match[1].replace(",", "")) if match else 0


def step_in_leet(text):
    match = re.search(r"_step +(\d+)", text)
    return int(match[1]) if match else 0


def is_loaded(text):
    return "median" in text and "loading" not in text
