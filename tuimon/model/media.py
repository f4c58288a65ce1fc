"""Images, audio, text and histograms: where each lies, and what it is once it has been read."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tuimon.model.arrays import Floats

MediaKind = Literal["image", "audio", "text", "histogram"]


class Pointer(NamedTuple):
    """Where a piece of media is, so that it is read only when opened."""

    kind: MediaKind
    split: str
    name: str
    step: float
    time: float | None = None
    file: str | None = None  # relative to the log's folder; None means a record in the log itself
    offset: int = 0
    size: int = 0
    text: str | None = None  # where the text came with the pointer
    tag: str = ""  # its name in the record, which may hold other things too


class Media(NamedTuple):
    """A piece of a run's media that has not been read."""

    pointer: Pointer
    log: str  # the file that holds the pointer
    superseded_from: float = math.inf  # a file of histograms may hold steps on both sides of it


class Image(NamedTuple):
    split: str
    name: str
    step: float
    data: bytes  # as encoded: PNG, JPEG or GIF


class Audio(NamedTuple):
    split: str
    name: str
    step: float
    data: bytes  # as encoded: mostly WAV


class Text(NamedTuple):
    split: str
    name: str
    step: float
    text: str


@dataclass(frozen=True, eq=False)
class Histogram:
    """The spread of one array at one step. A figure is NaN where not known, as when no value was finite."""

    split: str
    name: str
    step: float
    time: float | None
    count: int
    nonfinite: int
    min: float
    max: float
    mean: float
    std: float
    edges: Floats  # finite and never falling; one more than the counts, unless both are empty
    counts: Floats
    shard: bool = False  # of one rank's part of a sharded tensor


Decoded = Image | Audio | Text | Histogram


def are_bins(edges: Floats, counts: Floats) -> bool:
    """Whether these can be the edges and counts of a `Histogram`."""
    fit = len(edges) == len(counts) + 1 or not (len(edges) or len(counts))
    finite = np.isfinite(edges).all() and np.isfinite(counts).all()
    return bool(fit and finite and (edges[1:] >= edges[:-1]).all() and (counts >= 0).all())
