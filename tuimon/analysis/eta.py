"""The time that a run has left."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Eta:
    seconds: float
    low: float
    high: float
    sure: bool
