"""tuimon for Transformers: `Trainer(..., callbacks=[TuimonCallback("runs/a")])`."""

from __future__ import annotations

import itertools
import math
import os
import re
from typing import Any

import transformers
from transformers import TrainerCallback, TrainerState
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from tuimon import schema
from tuimon.host.signals import tolerate
from tuimon.integrations._metrics import log_named
from tuimon.integrations._options import WriterOptions
from tuimon.train.disk.log_folder import make_folder
from tuimon.train.driven import DrivenWriter
from tuimon.train.inputs.config import plain_config
from tuimon.train.inputs.values import length_of
from tuimon.train.writer import Writer

__all__ = ["TuimonCallback"]

_VERSION = tuple(map(int, transformers.__version__.split(".")[:2]))
_COUNTS_SHORT_LAST_STEP_FROM = (4, 52)
# `train_runtime` alone is in every row of a trainer that counts tokens.
_SUMMARY_KEYS = {"train_runtime", "total_flos"}
_LONGEST_TRIAL_NAME = 100


class TuimonCallback(TrainerCallback):
    """Writes a Trainer's run, with its totals, splits and resume. `options` are those of `tuimon.Writer`.

    Without a `run_dir`, the run goes into the trainer's `output_dir`. Each trial of a hyperparameter search
    gets a folder inside it. A copy of the callback is not tied to the training that is under way.
    """

    def __init__(self, run_dir: str | os.PathLike[str] | None = None, **options: Any) -> None:
        self._options = WriterOptions(run_dir or os.curdir, options)
        self._run_dir = run_dir and _absolute(run_dir)  # Ray Tune changes the working folder
        self._trial_dir: str | None = None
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
        self._steps_per_epoch = _steps_per_epoch(batches, args.gradient_accumulation_steps)
        self._trial_dir = None
        if state.is_hyper_param_search and state.is_world_process_zero:
            self._trial_dir = _claim_trial_dir(self._run_dir or _absolute(args.output_dir), state)
        older = self._writer
        self._open(
            args,
            state,
            total_steps=state.max_steps or None,
            # With a loader of unknown length, the trainer's number of epochs is just very large.
            epochs=(state.num_train_epochs or None) if batches else None,
            steps_per_epoch=self._steps_per_epoch,
            resume=state.global_step or False,
        ).take_over_from(older)
        self._is_training, self._epoch = True, None

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if not (self._writer and self._steps_per_epoch):
            return
        if self._epoch is None:  # the trainer's own way to find its place in a resumed run
            self._epoch, done = divmod(state.global_step, self._steps_per_epoch)
        else:  # counted, since older versions have epochs of unequal length
            self._epoch, done = self._epoch + 1, 0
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
            split = schema.TRAIN_AVG if logs.keys() >= _SUMMARY_KEYS else schema.TRAIN
        log_named(writer, logs, split, state.global_step if self._is_training else None, self._epoch)

    def on_evaluate(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if self._is_training and self._writer:
            self._writer.end_pass(trains=False)
        else:
            self._close()

    def on_predict(self, args: Any, state: TrainerState, control: Any, metrics: Any, **kwargs: Any) -> None:
        log_named(self._opened(args, state), metrics or {}, schema.TEST, None, self._epoch)
        self.on_evaluate(args, state, control)

    def on_save(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        """The trainer does not say where it saved, and only it knows the folder of a search's trial."""
        if self._writer and args.should_save and not state.is_hyper_param_search:
            folder = os.path.join(args.output_dir, f"{PREFIX_CHECKPOINT_DIR}-{state.global_step}")
            self._writer.log_checkpoint(folder, step=state.global_step)

    def on_train_end(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        """Not called after an error. A search calls it for a trial that it prunes, too."""
        is_short_trial = state.is_hyper_param_search and state.global_step < state.max_steps
        self._close(is_pruned=is_short_trial and not control.should_training_stop)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_writer": None, "_is_training": False}

    def _opened(self, args: Any, state: TrainerState) -> DrivenWriter:
        return self._writer or self._open(args, state, role="eval", resume=state.global_step or True)

    def _open(self, args: Any, state: TrainerState, **facts: Any) -> DrivenWriter:
        # `to_dict` hides access tokens.
        config = args.to_dict() | self._options.config | plain_config(state.trial_params)
        run_dir = self._run_dir or args.output_dir
        if state.is_hyper_param_search:
            run_dir = self._trial_dir or run_dir
            facts["all_ranks"] = False  # only rank 0 knows which folder it claimed
        self._writer = self._options.open(run_dir, config=config, **facts)
        return self._writer

    def _close(self, *, is_pruned: bool = False) -> None:
        writer, self._writer, self._is_training = self._writer, None, False
        if writer:
            writer.close("stopped" if is_pruned else None)


def _absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _steps_per_epoch(batches: int | None, accumulate: int) -> int | None:
    """The steps of an epoch as the trainer reckons them, for its total and for a resume."""
    if not batches:
        return None
    if _VERSION < _COUNTS_SHORT_LAST_STEP_FROM:
        return max(batches // accumulate, 1)
    return math.ceil(batches / accumulate)


def _claim_trial_dir(parent: str | os.PathLike[str], state: TrainerState) -> str:
    """A new folder, named as the trainer names that of a trial's checkpoints: by `hp_name`, or `run-N`.

    Making it is what claims it, since trials may run side by side. A named trial that resumes keeps its own.
    """
    name = re.sub(r"[^\w.=+-]+", "_", str(state.trial_name or "")).lstrip(".")[:_LONGEST_TRIAL_NAME]
    numbers = itertools.count(1 if name else 0)
    folder = os.path.join(parent, name or f"run-{next(numbers)}")
    if name and state.global_step:
        return folder
    with tolerate(OSError):  # the writer will say what is wrong with the disk
        make_folder(os.fspath(parent))
        while True:
            with tolerate(FileExistsError):
                os.mkdir(folder)
                break
            folder = os.path.join(parent, f"{name or 'run'}-{next(numbers)}")
    return folder
