"""One trouble, as the screen, `status` and hooks get it."""

from __future__ import annotations

from dataclasses import dataclass

# Most serious first.
KINDS = ("nonfinite", "stalled", "diverging", "overfit", "straggler", "slowdown", "spike", "input-bound")


@dataclass(frozen=True)
class Alert:
    kind: str
    metric: str | None
    step: int | None
    message: str
    id: str  # steady for one trouble as the run grows, so that a hook fires once for it
