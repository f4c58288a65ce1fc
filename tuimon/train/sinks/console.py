"""Plain lines, which stay readable in the output file of nohup or SLURM."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tuimon import schema
from tuimon.text import printable
from tuimon.train.progress import figures
from tuimon.train.sinks.sink import BuiltInSink, Row, RunInfo

if TYPE_CHECKING:
    from logging import Logger


class Console(BuiltInSink):
    """Prints the mean of every `every` steps, and each evaluation and pass result.

    With a `logger`, the lines go there at level INFO and not to standard output.
    """

    def __init__(
        self, *, keys: str | Iterable[str] | None = None, every: int = 50, logger: Logger | None = None
    ) -> None:
        super().__init__(keys, every)
        self._logger = logger

    def start(self, run: RunInfo) -> None:
        self._progress = run.progress

    def deliver(self, row: Row) -> None:
        if row.split != schema.TRAIN:
            self._deliver_gathered()  # so that the lines are in the order of their steps
        where = self._progress.describe(row.step, row.epoch, row.timestamp)
        line = printable("  ".join([row.split, *where, *figures(row.values)]))
        if self._logger:
            self._logger.info("%s", line)
        else:
            # One write, so that the script's own lines cannot cut into it.
            print(line + "\n", end="", flush=True)
