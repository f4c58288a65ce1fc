"""A live monitor for machine-learning training, in the terminal."""

from importlib import import_module
from typing import TYPE_CHECKING

from tuimon.train.process import exits as _exits

__all__ = ["Console", "Meter", "Result", "Row", "Sink", "TensorBoard", "Wandb", "Writer", "read"]
__version__ = "0.1.0"

# Now and not with the first writer, since `sys.exit(main())` looks up `sys.exit` before `main` runs.
_exits.note_exit_calls()

_HOMES = {
    "Console": "train.sinks.console",
    "Meter": "train.recording.meter",
    "Result": "train.meters.results",
    "Row": "train.sinks.sink",
    "Sink": "train.sinks.sink",
    "TensorBoard": "train.sinks.tensorboard",
    "Wandb": "train.sinks.wandb",
    "Writer": "train.writer",
    "read": "report.read",
}

if TYPE_CHECKING:
    from tuimon.report.read import read
    from tuimon.train.meters.results import Result
    from tuimon.train.recording.meter import Meter
    from tuimon.train.sinks.console import Console
    from tuimon.train.sinks.sink import Row, Sink
    from tuimon.train.sinks.tensorboard import TensorBoard
    from tuimon.train.sinks.wandb import Wandb
    from tuimon.train.writer import Writer
else:
    # On first use, so that the viewer starts without the writer, and the writer without numpy.
    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'tuimon' has no attribute {name!r}")
        return getattr(import_module(f"tuimon.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
