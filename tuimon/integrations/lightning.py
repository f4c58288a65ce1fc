"""tuimon for Lightning: `Trainer(logger=TuimonLogger("runs/a"))`."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from tuimon import schema
from tuimon.host.signals import tolerate
from tuimon.integrations._metrics import log_named
from tuimon.integrations._options import WriterOptions
from tuimon.train.driven import DrivenWriter
from tuimon.train.inputs.config import plain_config
from tuimon.train.inputs.values import to_whole
from tuimon.train.writer import Writer

if TYPE_CHECKING or not find_spec("pytorch_lightning") or find_spec("lightning"):
    from lightning.pytorch import Callback, LightningModule, Trainer
    from lightning.pytorch.loggers import Logger
else:
    from pytorch_lightning import Callback, LightningModule, Trainer
    from pytorch_lightning.loggers import Logger

__all__ = ["TuimonLogger"]

_END_STATES: dict[str, Literal["stopped", "failed"]] = {"finished": "stopped", "failed": "failed"}


class TuimonLogger(Logger):
    """Writes a Trainer's run, with its totals, splits and resume. `options` are those of `tuimon.Writer`.

    A copy that is made while a run is open can add points to it, but neither supersedes nor ends it.
    """

    def __init__(self, run_dir: str | os.PathLike[str], **options: Any) -> None:
        super().__init__()
        self._options = WriterOptions(run_dir, options)
        self._run_dir = os.path.abspath(os.path.expanduser(run_dir))
        self._hooks = _Hooks(self)
        self._trainer: Trainer | None = None
        self._writer: DrivenWriter | None = None
        self._early_metrics: dict[str, Any] = {}
        self._is_copy_of_open_run = False

    # With these three, Lightning puts its checkpoints in the run's folder.
    @property
    def save_dir(self) -> str:
        return self._run_dir

    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str:
        return ""

    @property
    def log_dir(self) -> str:
        return self._run_dir

    @property
    def writer(self) -> Writer:
        """For `log_image` and its like."""
        return self._opened()

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        self._options.config |= plain_config(params)

    def log_graph(self, model: Any, input_array: Any = None) -> None:
        """The only call in which Lightning shows a logger its model, and with that the trainer."""
        self._trainer = model.trainer
        callbacks = model.trainer.callbacks
        # The hooks of a logger that the script has replaced would begin its run again.
        callbacks[:] = [
            callback
            for callback in callbacks
            if not isinstance(callback, _Hooks) or callback.logger in model.trainer.loggers
        ]
        if self._hooks not in callbacks:
            callbacks.insert(0, self._hooks)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        trainer = self._trainer
        if trainer is None:  # Fabric, or a call before the training
            log_named(self._opened(), metrics, schema.TRAIN, _valid_step(step), None, times_steps=False)
        elif trainer.state.fn != "fit" or trainer.state.finished:
            log_named(self._opened(), metrics, schema.TEST if trainer.testing else schema.VAL, None, None)
        elif not self._hooks.is_training:
            self._early_metrics |= metrics  # the checkpoint may not be loaded yet, so the step is not known
        else:
            split = schema.VAL if trainer.validating else self._hooks.train_split
            step = self._hooks.step_in_hand if split == schema.TRAIN else _steps_done(trainer)
            log_named(self._opened(), metrics, split, step, trainer.current_epoch)

    def after_save_checkpoint(self, checkpoint_callback: Any) -> None:
        # The only attribute that names the file just saved, whether it is the best, the last or neither.
        path = getattr(checkpoint_callback, "_last_checkpoint_saved", "")
        if path and self._writer:
            trainer = self._trainer if self._hooks.is_training else None
            self._writer.log_checkpoint(path, step=_steps_done(trainer) if trainer else None)

    def finalize(self, status: str) -> None:
        """Lightning says "finished" when SLURM takes the job away, and "failed" for Ctrl-C too."""
        if status == "finished" and self._hooks.is_training:
            return  # it has asked to be requeued, and trains on until SIGTERM comes
        writer = self._opened() if status == "failed" and self._trainer else self._writer
        self._writer, self._hooks.is_training = None, False
        if writer is None:
            return
        error = sys.exc_info()[1] if status == "failed" else None
        if type(error).__name__ == "SIGTERMException":  # to the writer, an exit with status 0
            writer.close("stopped")
        elif error:
            # `close` would take no notice of an error that is older than the writer.
            writer.__exit__(type(error), error, error.__traceback__)
        else:
            writer.close(_END_STATES.get(status))

    def __getstate__(self) -> dict[str, Any]:
        is_open = self._is_copy_of_open_run or self._writer is not None
        cleared: dict[str, Any] = {"_writer": None, "_trainer": None, "_early_metrics": {}}
        return self.__dict__ | cleared | {"_is_copy_of_open_run": is_open}

    def _opened(self) -> DrivenWriter:
        if self._writer is None:
            trainer = self._trainer
            if trainer is None and self._is_copy_of_open_run:
                return self._open(role="eval", resume=True)
            if trainer is None or (trainer.state.fn == "fit" and not trainer.state.finished):
                return self._open()
            return self._open(role="eval", resume=_steps_done(trainer) or True)
        return self._writer

    def _open(self, **facts: Any) -> DrivenWriter:
        self._writer = self._options.open(self._run_dir, **facts)
        return self._writer

    def _begin_training(self, trainer: Trainer) -> None:
        older = self._writer
        epochs = trainer.max_epochs if (trainer.max_epochs or 0) > 0 else None
        done = _steps_done(trainer)
        writer = self._open(total_steps=_total_steps(trainer), epochs=epochs, resume=done or False)
        writer.take_over_from(older)
        early, self._early_metrics = self._early_metrics, {}
        log_named(writer, early, schema.TRAIN, done + 1, trainer.current_epoch)


class _Hooks(Callback):
    """A callback that tells the logger what Lightning does not: where passes and steps begin and end."""

    def __init__(self, logger: TuimonLogger) -> None:
        self.logger = logger
        self.is_training = False
        self.train_split = schema.TRAIN
        self.step_in_hand = 1
        self._has_bar = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.logger._begin_training(trainer)
        self.is_training, self.train_split, self._has_bar = True, schema.TRAIN, False
        self.step_in_hand = _steps_done(trainer) + 1

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.train_split, self.step_in_hand = schema.TRAIN, _steps_done(trainer) + 1

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        self.step_in_hand = _steps_done(trainer) + 1
        # Not at the start of the epoch, which a resume in the middle of one skips.
        if not self._has_bar:
            self._has_bar = True
            total = _known(trainer.num_training_batches)
            self.logger._opened().begin_pass(schema.TRAIN, trainer.current_epoch, total, batch_idx)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        writer = self.logger._opened()
        writer.batch_done(trains=True)
        if (batch_idx + 1) % trainer.accumulate_grad_batches == 0 or trainer.is_last_batch:
            writer.step_done(self.step_in_hand, trainer.current_epoch)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.train_split, self._has_bar = schema.TRAIN_AVG, False
        self.logger._opened().end_pass(trains=True)

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.sanity_checking:
            total = _known(sum(trainer.num_val_batches))
            self.logger._opened().begin_pass(schema.VAL, trainer.current_epoch, total)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.logger._opened().begin_pass(schema.TEST, None, _known(sum(trainer.num_test_batches)))

    def on_validation_batch_end(self, *args: Any, **kwargs: Any) -> None:
        if writer := self.logger._writer:
            writer.batch_done(trains=False)

    def on_validation_end(self, *args: Any, **kwargs: Any) -> None:
        if writer := self.logger._writer:
            writer.end_pass(trains=False)

    on_test_batch_end = on_validation_batch_end
    on_test_end = on_validation_end


def _steps_done(trainer: Trainer) -> int:
    """Not the count that Lightning gives its loggers, which is off by one after a save inside a step."""
    if trainer.lightning_module.automatic_optimization:
        return trainer.global_step
    # `global_step` would count each optimizer of a GAN.
    batches: Any = trainer.fit_loop.epoch_loop.batch_progress.total
    return int(batches.processed)


def _total_steps(trainer: Trainer) -> int | None:
    total = trainer.estimated_stepping_batches
    counts_optimizers = total == trainer.max_steps and len(trainer.optimizers) > 1
    return None if counts_optimizers else _known(total)


def _valid_step(step: object) -> int | None:
    """The step, or None, which means the next, for one such as -1."""
    with tolerate(ValueError):
        return to_whole(step, "step")
    return None


def _known(count: float) -> int | None:
    """Lightning gives 0, -1 or infinity for a length that it does not know."""
    return int(count) if 0 < count < math.inf else None
