"""A real terminal: a tmux server of the test's own."""

import os
import shlex
import shutil
import subprocess
import time

import pytest


class Terminal:
    def __init__(self, folder):
        if not shutil.which("tmux"):
            (pytest.fail if os.environ.get("TUIMON_REQUIRE_TMUX") else pytest.skip)("tmux is not installed")
        self._folder = folder
        self._server = ""

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-L", self._server, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=self._folder).stdout

    def start(self, *command, size=(80, 24)):
        """Afterwards it prints the exit status, and whether the terminal's settings are as before."""
        self._server = f"tuimon-test-{os.getpid()}-{time.monotonic_ns()}"
        script = (
            f"trap : INT; before=$(stty -g); {shlex.join(map(str, command))}; status=$?; "
            '[ "$before" = "$(stty -g)" ] && echo terminal sane; echo "exit $status"; exec cat'
        )
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def ask(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def wait_for(self, *parts):
        return self.until(lambda text: all(part in text for part in parts))

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition(text := self.text()):
            assert time.monotonic() < deadline, text
            time.sleep(0.05)
        return text

    def close(self):
        if self._server:
            self.tmux("kill-server")
