"""The arguments that a logger or callback keeps for the writers that it will open."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping
from typing import Any

from tuimon.host.signals import tolerate
from tuimon.train.driven import DrivenWriter
from tuimon.train.inputs.config import plain_config
from tuimon.train.notices import say

_GIVEN_BY_TRAINER = {"total_steps", "epochs", "steps_per_epoch", "resume", "role"}


class WriterOptions:
    """Options of `Writer`, checked at once. They can be copied and pickled, whatever the sinks hold.

    A copy keeps the sinks only if none has begun, since one that has belongs to its writer's thread.
    """

    def __init__(self, run_dir: str | os.PathLike[str], options: Mapping[str, Any]) -> None:
        if taken := _GIVEN_BY_TRAINER.intersection(options):
            raise TypeError(f"{', '.join(sorted(taken))} cannot be given: the trainer knows")
        self._options = dict(options)
        self._sinks = list(self._options.pop("sinks", ()))
        self.config = plain_config(self._options.pop("config", None))
        self._was_opened = False
        DrivenWriter(run_dir, sinks=self._sinks, **self._options).discard()  # raises now what it would later

    def open(self, run_dir: str | os.PathLike[str], **facts: Any) -> DrivenWriter:
        """A new writer. `facts` are what the trainer knows, and win over the options."""
        self._was_opened = True
        options = self._options | {"config": self.config, "sinks": self._sinks} | facts
        return DrivenWriter(run_dir, **options)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_sinks": [] if self._was_opened else list(filter(_pickles, self._sinks))}


def _pickles(sink: object) -> bool:
    with tolerate(Exception):
        pickle.dumps(sink)
        return True
    say(
        f"the {type(sink).__name__} sink cannot be pickled, so a copy of the trainer or model goes without it"
    )
    return False
