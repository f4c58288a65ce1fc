"""Plain lines, which stay readable in the output file of nohup or SLURM."""

from collections.abc import Iterable
from logging import Logger

from tuimon import schema
from tuimon.train.sinks.sink import BuiltInSink, Row, RunInfo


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
        line = self._progress.line(*row)
        if self._logger:
            self._logger.info("%s", line)
        else:
            # One write, so that the script's own lines cannot cut into it.
            print(line + "\n", end="", flush=True)
