"""One trouble, as the screen, `status` and hooks get it."""

from __future__ import annotations

from dataclasses import dataclass

from tuimon.analysis import humanize
from tuimon.model.run import Run


@dataclass(frozen=True)
class Alert:
    kind: str
    metric: str | None
    step: int | None
    message: str
    id: str  # steady for one trouble as the run grows, so that a hook fires once for it


def place(run: Run, step: float) -> str:
    """`step 21,407`, or `epoch 12` in a log that counts epochs."""
    return f"{'epoch' if run.steps_are_epochs else 'step'} {humanize.step(step)}"
