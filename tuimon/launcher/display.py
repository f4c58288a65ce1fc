"""What the user sees of a job: the screen while that is open, and the plain output otherwise."""

import logging
import os
import select
import shlex
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tuimon.launcher.echo import Echo
from tuimon.launcher.records import CommandRecorder
from tuimon.launcher.terminal import Keyboard, ScreenProcess
from tuimon.text import printable

_RECENT_BYTES = 64 * 1024  # of what was printed while the screen was open, this much is shown afterwards


class Viewer(NamedTuple):
    """How a run is shown in a terminal."""

    program: Sequence[str]  # starts tuimon
    flags: Sequence[str]  # of `watch`
    card: Callable[[Path], list[str]]  # why the run in a folder has failed


class Display:
    """What is on show. With a keyboard it begins as the screen, and it always ends as the plain output."""

    def __init__(self, recorder: CommandRecorder, viewer: Viewer, keyboard: Keyboard | None) -> None:
        self._recorder = recorder
        self._keyboard = keyboard
        self._card = viewer.card
        folder = str(recorder.run_folder)
        self._way_back = f"its screen: tuimon watch {shlex.join([folder, *viewer.flags])}"
        self._shown: ScreenProcess | Echo
        if keyboard:
            self._shown = ScreenProcess([*viewer.program, "watch", *viewer.flags, "--", folder])
        else:
            self._shown = Echo(recorder.output, recorder.first_offset)

    def update(self) -> None:
        if self._keyboard and isinstance(self._shown, ScreenProcess) and not self._shown.is_open:
            self._show_plainly(lambda: tell(f"the job goes on, and Ctrl-C reaches it; {self._way_back}"))
            self._keyboard.connect()

    def finish(self, state: str, reason: str) -> None:
        self._show_plainly().finish()
        if self._keyboard:
            if state == "failed":
                self._tell_why()
            tell(f"{state} ({reason}); {self._way_back}")

    def _tell_why(self) -> None:
        try:
            for line in self._card(self._recorder.run_folder):
                tell(line)
        except Exception:  # the exit status must stay the job's
            logging.getLogger(__name__).exception("the failed run could not be read")

    def _show_plainly(self, caught_up: Callable[[], None] = lambda: None) -> Echo:
        if isinstance(self._shown, ScreenProcess):
            self._shown.close()
            self._shown = Echo(self._recorder.output, self._recent_offset(), caught_up)
        return self._shown

    def _recent_offset(self) -> int:
        """The start of a line, near the end of the output."""
        with suppress(OSError), open(self._recorder.output, "rb") as file:
            if (offset := file.seek(0, os.SEEK_END) - _RECENT_BYTES) > self._recorder.first_offset:
                file.seek(offset)
                return offset + file.read(_RECENT_BYTES).find(b"\n") + 1
        return self._recorder.first_offset


def tell(text: str) -> None:
    """On standard error, unless that would wait."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    with suppress(OSError):
        if select.select([], [2], [], 0)[1]:
            os.write(2, f"tuimon: {printable(text)}\n".encode())
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
