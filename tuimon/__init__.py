"""A live monitor for machine-learning training, in the terminal."""

from tuimon.train.meter import Meter
from tuimon.train.results import Result
from tuimon.train.sinks.console import Console
from tuimon.train.sinks.sink import Row, Sink
from tuimon.train.sinks.tensorboard import TensorBoard
from tuimon.train.sinks.wandb import Wandb
from tuimon.train.writer import Writer

__all__ = ["Console", "Meter", "Result", "Row", "Sink", "TensorBoard", "Wandb", "Writer"]
__version__ = "0.1.0"
