"""The one object that a training script talks to."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from time import perf_counter, time
from typing import Any, Literal, TypeVar, get_args

from tuimon import schema
from tuimon.train.disk.checkpoints import checkpoint_path, fingerprint
from tuimon.train.disk.output import WriterOutput
from tuimon.train.disk.resume import read_earlier
from tuimon.train.endings import EndState, OpenRun
from tuimon.train.inputs.config import plain_config
from tuimon.train.inputs.keys import locate, locate_metric
from tuimon.train.inputs.layouts import checked_split
from tuimon.train.inputs.values import length_of, to_finite, to_optional_whole, to_whole
from tuimon.train.meters.results import History, Mode, Result
from tuimon.train.meters.tallies import finite_mean
from tuimon.train.passes.loops import Loop
from tuimon.train.process.imports import preload
from tuimon.train.progress import Progress
from tuimon.train.recording.meter import Meter, summary_of
from tuimon.train.recording.recorder import Recorder
from tuimon.train.recording.state_dict import restore, state_as_data, state_from_data
from tuimon.train.recording.tracking import Tracked, Tracker
from tuimon.train.sinks.sink import LoggedMedia, MediaKind, RunInfo, Sink, checked_sinks

_T = TypeVar("_T")
_LONGEST_TEXT = 500_000
_writers: weakref.WeakValueDictionary[bytes, Writer] = weakref.WeakValueDictionary()  # by their tokens


class Writer:
    """Writes a run for `tuimon watch`, and keeps the meters and results that a script needs.

        with tuimon.Writer("runs/a", total_steps=10_000) as writer:
            writer.log({"loss": loss})

    The total is `total_steps`, else `epochs` times the steps of an epoch, which `track` finds out.
    `resume=N` goes on after step N, and `resume=True` after the last logged step. `role="eval"` is
    for an evaluator beside the trainer. Ranks above 0 write nothing unless `all_ranks` is set.
    Calls that log media never advance the step, and wait for a tensor that is on a GPU.
    """

    def __init__(
        self,
        run_dir: str | os.PathLike[str],
        *,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        config: object = None,
        resume: bool | int = False,
        role: Literal["train", "eval"] = "train",
        window: int = schema.WINDOW,
        sinks: Iterable[Sink] = (),
        all_ranks: bool = False,
    ) -> None:
        if role not in ("train", "eval"):
            raise ValueError(f"role must be 'train' or 'eval', not {role!r}")
        path = os.fsdecode(run_dir)
        if not path or "\0" in path or "://" in path:
            raise ValueError(f"run_dir must be the path of a folder, not {path!r}")
        self._progress = Progress(total_steps, epochs, steps_per_epoch)
        path = os.path.abspath(os.path.expanduser(path))
        run = RunInfo(path, plain_config(config), to_whole(window, "window", 1), self._progress)
        self._output = WriterOutput(run, role, checked_sinks(sinks), all_ranks)
        self._recorder = Recorder(self._output)
        self._output.describe = self._recorder.as_live
        self._tracker = Tracker(self._recorder)
        if resume is not False and resume is not None:
            step = None if resume is True else to_whole(resume, "resume")
            restore(self._recorder, read_earlier(path, self._output.rank, role, step))
        self._older_error = sys.exc_info()[1]
        self._run = OpenRun(self, self._recorder, self._tracker)
        self._token = os.urandom(16)

    @property
    def step(self) -> int:
        """The train steps done. Inside `track`, a step counts once its last batch has logged or ended."""
        return self._progress.step

    @property
    def epoch(self) -> float | None:
        """The epoch last given, or brought back by a resume."""
        return self._progress.epoch

    def log(
        self,
        metrics: Mapping[str, Any],
        *,
        step: int | None = None,
        epoch: float | None = None,
        split: str | None = None,
        weight: Any = 1,
        advance: bool = True,
    ) -> None:
        """Log numbers, or tensors and arrays of one element. `None` means absent.

        A key's split is `split`, else its own `train/`, `val/` or `test/` prefix, else that of the pass
        under way, else `train`. Without `step`, a train row takes the next step (the current one if
        `advance` is false) and any other row the current one. `weight`, usually the batch size, is for means.
        """
        self._recorder.log(metrics, step, epoch, split, weight, advance)

    def track(
        self,
        iterable: Iterable[_T],
        split: str = schema.TRAIN,
        *,
        epoch: float | None = None,
        total: int | None = None,
        start: int = 0,
        accumulate: int = 1,
        reduce: bool = False,
    ) -> Tracked[_T]:
        """Wrap one pass over a loader, of `total` batches, `start` of which were done before a resume.

        In a train pass, `accumulate` batches make one step and one row, and the pass's means become a row
        of `train_avg`. Any other pass is one row: its means. With `reduce` they are taken over all ranks.
        """
        split, epoch = checked_split(split), None if epoch is None else to_finite(epoch, "epoch")
        start, accumulate = to_whole(start, "start"), to_whole(accumulate, "accumulate", 1)
        total = to_optional_whole(total, "total")
        if total is None:
            total = self._tracker.whole_length(length_of(iterable), start, accumulate)
        return Tracked(
            lambda: self._tracker.batches(iterable, Loop(split, epoch, total, start, accumulate, reduce)),
            None if total is None else max(total - start, 0),
        )

    @contextmanager
    def timer(self, name: str) -> Iterator[None]:
        """Log the seconds that the block takes. Inside a pass they add up over the step."""
        split, name = locate_metric(name, self._recorder.passes.default_split)
        began = perf_counter()
        try:
            yield
        finally:
            if sys.exc_info()[0] is not GeneratorExit:  # a block that was abandoned, and is collected later
                self._recorder.add_seconds(split, name, perf_counter() - began)

    def count(self, **amounts: Any) -> None:
        """Log throughput: `count(frames=n)` gives `frames/s`, for the step and for the pass."""
        self._recorder.add_amounts(amounts)

    def log_model(self, model: Any, *, step: int | None = None, split: str | None = None) -> None:
        """Log a histogram, with min, max, mean and std, of each parameter and of its gradient."""
        preload("tuimon.train.media.histograms")
        from tuimon.train.media.histograms import model_histograms

        self._log_media("histogram", lambda: model_histograms(model), step, split)

    def log_histogram(
        self, name: str, value: Any, *, step: int | None = None, split: str | None = None
    ) -> None:
        """Log the distribution of a tensor, an array or a list."""
        preload("tuimon.train.media.histograms")
        from tuimon.train.media.histograms import histogram

        self._log_media("histogram", lambda: [(name, histogram(value, name))], step, split)

    def log_image(self, name: str, value: Any, *, step: int | None = None, split: str | None = None) -> None:
        """Log a PIL image, or an array that is HW, CHW or HWC, of floats from 0 to 1 or of uint8."""
        preload("tuimon.train.media.images")
        from tuimon.train.media.images import image_png

        self._log_media("image", lambda: [(name, image_png(value, name))], step, split)

    def log_figure(self, name: str, value: Any, *, step: int | None = None, split: str | None = None) -> None:
        """Log a matplotlib figure as an image. The figure stays open."""
        preload("tuimon.train.media.images")
        from tuimon.train.media.images import figure_png

        self._log_media("image", lambda: [(name, figure_png(value, name))], step, split)

    def log_audio(
        self, name: str, value: Any, sample_rate: int, *, step: int | None = None, split: str | None = None
    ) -> None:
        """Log samples, as floats from -1 to 1 or as int16. The longer of two axes is time."""
        preload("tuimon.train.media.audio")
        from tuimon.train.media.audio import audio_wav

        rate = to_whole(sample_rate, "sample_rate", 1)
        self._log_media("audio", lambda: [(name, audio_wav(value, name, rate))], step, split)

    def log_text(self, name: str, value: str, *, step: int | None = None, split: str | None = None) -> None:
        """Log text, such as a sample of a model's output."""
        text = str(value)
        if len(text) > _LONGEST_TEXT:
            text = text[:_LONGEST_TEXT] + "…"
            self._output.notices.once("text", f"{name!r} is cut at {_LONGEST_TEXT} characters")
        self._log_media("text", lambda: [(name, text)], step, split)

    def log_checkpoint(self, path: str | os.PathLike[str], *, step: int | None = None) -> None:
        """Note that a checkpoint, a file or a folder, has just been saved. Nothing is copied."""
        name = checkpoint_path(path)
        with self._recorder.lock:
            step = self._progress.step if step is None else to_whole(step, "step")
            if self._output.open():
                found = fingerprint(name, self._output.run.run_dir)
                self._output.record("checkpoint", step=step, timestamp=round(time(), 3), path=name, **found)

    def meter(self, key: str) -> Meter:
        """The `median`, `mean`, `global_mean` and `last` of a metric, such as "train/loss"."""
        return Meter(self._recorder, key)

    def summary(self, split: str = schema.TRAIN, keys: Iterable[str] | None = None) -> str:
        """One line: step, total, percent, ETA, and the train medians or another split's latest results."""
        return summary_of(self._recorder, split, keys)

    def history(self, key: str) -> list[Result]:
        """The `epoch`, `step` and `value` of each evaluation or pass result, oldest first."""
        return self._history(key).results()

    def ranked(self, key: str, mode: Mode = "min") -> list[Result]:
        """The history, best first. NaN, and an evaluation that was cut short, come last."""
        history = self._history(key)
        return list(map(history.results().__getitem__, history.ranking(mode)))

    def is_best(self, key: str, mode: Mode = "min") -> bool:
        """Whether the latest result is better than all before it."""
        return self._history(key).since_best(mode) == 0

    def should_stop(self, key: str, patience: int, mode: Mode = "min") -> bool:
        """Whether more than `patience` results have come since the best one."""
        is_out_of_patience = self._history(key).since_best(mode) > to_whole(patience, "patience")
        if is_out_of_patience:
            self._progress.told_to_stop_at = self._progress.step
        return is_out_of_patience

    def mean_of_last(self, key: str, count: int) -> float:
        """The mean of the last `count` results, as a benchmark reports its last epochs."""
        return finite_mean(result.value for result in self.history(key)[-to_whole(count, "count", 1) :])

    def state_dict(self) -> dict[str, Any]:
        """Step, epoch, history and meters, as plain data for a checkpoint."""
        with self._recorder.lock:
            self._recorder.catch_up()
            return state_as_data(self._recorder)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a checkpoint. After rows were written, this begins a new attempt."""
        loaded = state_from_data(state, self._recorder.window)
        with self._recorder.lock:
            self._tracker.roll_back()
            self._recorder.catch_up()
            restore(self._recorder, loaded)
            self._output.roll_back()

    def close(self, state: EndState | None = None) -> None:
        """End the run: as "finished", unless `state` or an exception on its way says otherwise."""
        if state not in (None, *get_args(EndState)):
            raise ValueError(f"state must be 'finished', 'stopped' or 'failed', not {state!r}")
        error = sys.exc_info()[1]
        self._end_by(None if error is self._older_error else error, state)

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._end_by(error)

    def __deepcopy__(self, memo: object) -> Writer:
        """A writer stands for its run, so the copy of a model shares it."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        output, progress = self._output, self._progress
        _writers[self._token] = self
        options: dict[str, Any] = {"role": "eval", "window": output.run.window, "all_ranks": output.all_ranks}
        if not output.was_opened:
            options |= {"role": output.role, "config": output.run.config, **progress.totals}
        return _unpickle, (self._token, output.run.run_dir, options, progress.step, progress.epoch)

    def _log_media(
        self, kind: MediaKind, encode: Callable[[], Iterable[tuple[str, Any]]], step: Any, split: str | None
    ) -> None:
        recorder = self._recorder
        with recorder.lock:
            step = recorder.progress.step if step is None else to_whole(step, "step")
            default_split = recorder.passes.default_split
            if recorder.output.open() is None:
                return
        for key, content in encode():
            media = LoggedMedia(kind, *locate(key, split, default_split), step, round(time(), 3), content)
            with recorder.lock:
                recorder.output.media(media)

    def _history(self, key: str) -> History:
        with self._recorder.lock:
            self._recorder.catch_up()
            return self._recorder.results.history(key)

    def _end_by(self, error: BaseException | None, state: EndState | None = None) -> None:
        postponed, self._tracker.postponed = self._tracker.postponed, None
        found, cause = self._run.outcome(postponed or error)
        self._run.end(state or found, cause if state in (None, "failed") else {})
        if postponed:
            raise postponed


def _unpickle(token: bytes, run_dir: str, options: dict[str, Any], step: int, epoch: float | None) -> Writer:
    """The writer itself where it lives; elsewhere one like a forked child's, which leaves no trace unused."""
    if (writer := _writers.get(token)) is None:
        writer = _writers[token] = Writer(run_dir, **options)
        writer._token, writer._progress.step, writer._progress.epoch = token, step, epoch
        writer._output.leave_to_parent()
    return writer
