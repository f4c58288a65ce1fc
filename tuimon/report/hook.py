"""Runs the user's --on-alert command."""

import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from tuimon.analysis.alerts.alert import place
from tuimon.analysis.health.monitor import News
from tuimon.text import printable

TIME_LIMIT = 60
_LONGEST_VALUE = 4000


class Hook:
    """The --on-alert command. It runs for one event at a time, in order, off the caller's thread."""

    def __init__(self, command: str | None, complain: Callable[[str], object], *, quiet: bool) -> None:
        self._command = command
        self._complain = complain
        self._output = subprocess.DEVNULL if quiet else None
        self._worker = ThreadPoolExecutor(1)

    def fire(self, news: News) -> None:
        if self._command:
            self._worker.submit(self._run, self._command, details(news))

    def finish(self) -> None:
        """Wait until all have run."""
        self._worker.shutdown()

    def close(self) -> None:
        """Drop the commands that have not begun, since the user is leaving."""
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _run(self, command: str, variables: dict[str, str]) -> None:
        try:
            subprocess.run(
                command,
                shell=True,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                timeout=TIME_LIMIT,
                check=True,
            )
        except (subprocess.SubprocessError, OSError, ValueError) as error:
            self._complain(f"--on-alert: {error}")


def details(news: News) -> dict[str, str]:
    run, assessment, alert, _ = news
    step = alert.step if alert else run.step
    at_step = "" if step is None else f" at {place(run, step)}"
    ending = f"{assessment.state}{at_step}" + (f": {assessment.reason}" if assessment.reason else "")
    values = {
        "EVENT": "alert" if alert else assessment.state,
        "KIND": alert.kind if alert else assessment.state,
        "RUN": run.name,
        "PATH": run.path,
        "STATE": assessment.state,
        "METRIC": (alert and alert.metric) or "",
        "STEP": "" if step is None else str(step),
        "MESSAGE": alert.message if alert else ending,
    }
    return {f"TUIMON_{name}": printable(value)[:_LONGEST_VALUE] for name, value in values.items()}
