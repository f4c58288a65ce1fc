"""A copy of the run for Weights & Biases."""

import os
from collections.abc import Iterable
from typing import Any

from tuimon.train.notices import import_extra
from tuimon.train.process import exits
from tuimon.train.sinks.sink import BuiltInSink, LoggedMedia, Row, RunInfo


class Wandb(BuiltInSink):
    """Logs to the script's own W&B run, or else starts one with `wandb.init(**init)` and ends it."""

    closing_seconds = 60.0

    def __init__(self, *, keys: str | Iterable[str] | None = None, every: int = 1, **init: Any) -> None:
        import_extra("wandb", "wandb", "the Wandb sink")
        super().__init__(keys, every)
        self._init = init

    def start(self, run: RunInfo) -> None:
        import wandb

        self._splits: set[str] = set()
        self._is_ours = wandb.run is None
        defaults: dict[str, Any] = {"name": os.path.basename(run.run_dir)}
        self._run = wandb.run or wandb.init(**(defaults | self._init))
        config: Any = self._run.config
        config.setdefaults(run.config)
        exits.arm()

    def deliver(self, row: Row) -> None:
        self._log(row.split, row.step, row.values, {} if row.epoch is None else {"epoch": row.epoch})

    def deliver_media(self, media: LoggedMedia) -> None:
        from html import escape
        from tempfile import TemporaryDirectory

        import wandb

        content = media.content
        value: Any
        with TemporaryDirectory() as folder:
            if media.kind == "text":
                value = wandb.Html(f"<pre>{escape(content)}</pre>")
            elif media.kind == "histogram":
                if not content["counts"]:
                    return
                value = wandb.Histogram(np_histogram=(content["counts"], content["edges"]))
            else:
                # From a file, the client takes the bytes as they are and needs no codec.
                path = os.path.join(folder, f"media.{media.suffix}")
                with open(path, "wb") as file:
                    file.write(content)
                value = wandb.Image(path) if media.kind == "image" else wandb.Audio(path)
            self._log(media.split, media.step, {media.name: value}, {})

    def finish(self) -> None:
        if self._is_ours:
            self._run.finish()

    def _log(self, split: str, step: int, values: dict[str, Any], axes: dict[str, float]) -> None:
        # The step is a metric, because W&B drops a row whose own step is not the newest.
        if split not in self._splits:
            self._splits.add(split)
            self._run.define_metric(split.replace("*", "_") + "/*", step_metric="step")
        self._run.log({f"{split}/{name}": value for name, value in values.items()} | {"step": step, **axes})
