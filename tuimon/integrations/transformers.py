"""tuimon for Transformers: `Trainer(..., callbacks=[TuimonCallback("runs/a")])`."""

from __future__ import annotations

import math
import os
from typing import Any

from transformers import TrainerCallback, TrainerState

from tuimon import schema
from tuimon.integrations._metrics import log_named
from tuimon.train.driven import DrivenWriter, check_options
from tuimon.train.inputs.config import plain_config
from tuimon.train.passes.tracking import length_of
from tuimon.train.writer import Writer

__all__ = ["TuimonCallback"]


class TuimonCallback(TrainerCallback):
    """Takes totals, splits and resume from the trainer. `options` are those of `tuimon.Writer`.

    Without a `run_dir`, the run goes into the trainer's `output_dir`.
    """

    def __init__(self, run_dir: str | os.PathLike[str] | None = None, **options: Any) -> None:
        check_options(run_dir or os.curdir, options)
        self._run_dir = run_dir
        self._config = plain_config(options.pop("config", None))
        self._options = options
        self._writer: DrivenWriter | None = None
        self._is_training = False
        self._epoch: int | None = None
        self._steps_per_epoch: int | None = None

    @property
    def writer(self) -> Writer | None:
        """For `log_text` and its like, while the trainer trains or evaluates."""
        return self._writer

    def on_train_begin(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        batches = length_of(kwargs.get("train_dataloader"))
        self._steps_per_epoch = math.ceil(batches / args.gradient_accumulation_steps) if batches else None
        older = self._writer
        self._open(
            args,
            total_steps=state.max_steps or None,
            # With a loader of unknown length, the trainer's number of epochs is just very large.
            epochs=(state.num_train_epochs or None) if batches else None,
            steps_per_epoch=self._steps_per_epoch,
            resume=state.global_step or False,
        ).take_over_from(older)
        self._is_training, self._epoch = True, None

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if self._writer and self._steps_per_epoch:
            self._epoch, done = divmod(state.global_step, self._steps_per_epoch)
            self._writer.begin_pass(schema.TRAIN, self._epoch, self._steps_per_epoch, done)

    def on_step_end(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if self._writer:
            self._writer.batch_done(trains=True)
            self._writer.step_done(state.global_step, self._epoch)

    def on_epoch_end(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if self._writer:
            self._writer.end_pass(trains=True)

    def on_prediction_step(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        writer = self._opened(args, state)
        if not writer.is_evaluating():
            writer.begin_pass(schema.VAL, self._epoch, length_of(kwargs.get("eval_dataloader")))
        writer.batch_done(trains=False)

    def on_log(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        logs = kwargs.get("logs") or {}
        writer = self._opened(args, state)
        if writer.is_evaluating() or not self._is_training:
            split = schema.VAL
        else:
            split = schema.TRAIN_AVG if "train_runtime" in logs else schema.TRAIN  # the closing summary
        log_named(writer, logs, split, state.global_step if self._is_training else None, self._epoch)

    def on_evaluate(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if self._is_training and self._writer:
            self._writer.end_pass(trains=False)
        else:
            self._close()

    def on_predict(self, args: Any, state: TrainerState, control: Any, metrics: Any, **kwargs: Any) -> None:
        log_named(self._opened(args, state), metrics or {}, schema.TEST, None, self._epoch)
        self.on_evaluate(args, state, control)

    def on_train_end(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self._close()

    def _opened(self, args: Any, state: TrainerState) -> DrivenWriter:
        return self._writer or self._open(args, role="eval", resume=state.global_step or True)

    def _open(self, args: Any, **facts: Any) -> DrivenWriter:
        config = args.to_dict() | self._config  # `to_dict` hides access tokens
        self._writer = DrivenWriter(self._run_dir or args.output_dir, config=config, **facts, **self._options)
        return self._writer

    def _close(self) -> None:
        writer, self._writer, self._is_training = self._writer, None, False
        if writer:
            writer.close()
