"""The calls of `Writer` that log something other than numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from time import time
from typing import Any

from tuimon.train.inputs.keys import locate
from tuimon.train.inputs.values import to_whole
from tuimon.train.recorder import Recorder
from tuimon.train.sinks.sink import Media, MediaKind

_LONGEST_TEXT = 500_000


class MediaCalls:
    """None of them advances the step. They wait for a tensor that is on a GPU, so make them rarely."""

    _recorder: Recorder

    def log_model(self, model: Any, *, step: int | None = None, split: str | None = None) -> None:
        """Log a histogram, with min, max, mean and std, of each parameter and of its gradient."""
        from tuimon.train.media.histograms import model_histograms

        self._log_media("histogram", lambda: model_histograms(model), step, split)

    def log_histogram(
        self, name: str, value: Any, *, step: int | None = None, split: str | None = None
    ) -> None:
        """Log the distribution of a tensor, an array or a list."""
        from tuimon.train.media.histograms import histogram

        self._log_media("histogram", lambda: [(name, histogram(value, name))], step, split)

    def log_image(self, name: str, value: Any, *, step: int | None = None, split: str | None = None) -> None:
        """Log a PIL image, or an array that is HW, CHW or HWC, of floats from 0 to 1 or of uint8."""
        from tuimon.train.media.images import image_png

        self._log_media("image", lambda: [(name, image_png(value, name))], step, split)

    def log_figure(self, name: str, value: Any, *, step: int | None = None, split: str | None = None) -> None:
        """Log a matplotlib figure as an image. The figure stays open."""
        from tuimon.train.media.images import figure_png

        self._log_media("image", lambda: [(name, figure_png(value, name))], step, split)

    def log_audio(
        self, name: str, value: Any, sample_rate: int, *, step: int | None = None, split: str | None = None
    ) -> None:
        """Log samples, as floats from -1 to 1 or as int16. The longer of two axes is time."""
        from tuimon.train.media.audio import audio_wav

        rate = to_whole(sample_rate, "sample_rate", 1)
        self._log_media("audio", lambda: [(name, audio_wav(value, name, rate))], step, split)

    def log_text(self, name: str, value: str, *, step: int | None = None, split: str | None = None) -> None:
        """Log text, such as a sample of a model's output."""
        text = str(value)
        if len(text) > _LONGEST_TEXT:
            text = text[:_LONGEST_TEXT] + "…"
            self._recorder.output.notices.once("text", f"{name!r} is cut at {_LONGEST_TEXT} characters")
        self._log_media("text", lambda: [(name, text)], step, split)

    def _log_media(
        self, kind: MediaKind, encode: Callable[[], Iterable[tuple[str, Any]]], step: Any, split: str | None
    ) -> None:
        recorder = self._recorder
        with recorder.lock:
            step = recorder.progress.step if step is None else to_whole(step, "step")
            usual_split = recorder.usual_split
            if recorder.output.open() is None:
                return
        for key, content in encode():
            media = Media(kind, *locate(key, split, usual_split), step, round(time(), 3), content)
            with recorder.lock:
                recorder.output.media(media)
