"""Real jobs under a real `tuimon run`."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

TUIMON = [sys.executable, "-m", "tuimon"]

# Prints each signal that it gets, and a step now and then, until the file `stop` appears.
LISTENER = """
import itertools, os, signal, time
for name in "SIGINT", "SIGTERM", "SIGUSR1", "SIGHUP":
    signal.signal(getattr(signal, name), lambda *_, name=name: os.write(1, f"got {name}\\n".encode()))
os.write(1, b"ready\\n")  # in one piece, which no handler can write into
for step in itertools.count(1):
    if os.path.exists("stop"):
        break
    os.write(1, f"step {step} loss {1 / step:.4f}\\n".encode())
    time.sleep(0.05)
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def descendants(pid):
    table = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
    pairs, found = [tuple(map(int, line.split())) for line in table.splitlines()], [pid]
    for ancestor in found:
        found += [child for child, parent in pairs if parent == ancestor]
    return found[1:]


class Job:
    """A working folder, in which `run/` is the run's folder."""

    def __init__(self, folder: Path):
        self.folder, self.run = folder, folder / "run"
        self._launchers = []

    def command(self, script, *arguments):
        (self.folder / "train.py").write_text(script)
        return [*TUIMON, "run", "--dir", "run", "--", sys.executable, "train.py", *arguments]

    def start(self, command, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, **options}
        self._launchers.append(subprocess.Popen(command, cwd=self.folder, start_new_session=True, **options))
        return self._launchers[-1]

    def complete(self, command, **options):
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)

    def output(self):
        return path.read_text() if (path := self.run / "output.log").exists() else ""

    def records(self, name="run.jsonl", start=1):
        path = self.run / f"command-{start:03d}" / name
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    def wait_until_ready(self):
        until(lambda: "ready" in self.output() and self.records())
        return self.records()[0]

    def goes_on(self):
        size = len(self.output())
        return until(lambda: len(self.output()) > size + 100)

    def signals(self):
        return [line[4:] for line in self.output().splitlines() if line.startswith("got ")]

    def stop(self):
        (self.folder / "stop").touch()

    def close(self):
        self.stop()
        for launcher in self._launchers:
            with suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGKILL)
            launcher.wait()
