"""A script's view of the meters. A row that a pass is still gathering counts as it stands."""

from collections.abc import Iterable
from copy import copy
from functools import partial
from math import isfinite
from time import time
from typing import Any

from tuimon.schema import TRAIN
from tuimon.train.inputs.keys import locate, unknown_key
from tuimon.train.meters.tallies import Tally, finite_mean, lower_median
from tuimon.train.passes.means import Weighted
from tuimon.train.recording.recorder import Recorder


class Meter:
    """A view of one metric, always up to date. All but `last` leave out non-finite values, or are NaN."""

    def __init__(self, recorder: Recorder, key: str) -> None:
        self._read = partial(_tally_of, recorder, key)
        self._read()  # an unknown key raises now

    @property
    def last(self) -> float:
        return self._read().recent[-1]

    @property
    def median(self) -> float:
        """Over the window; the lower of the two middle values, as `torch.median` gives it."""
        return lower_median(self._read().recent)

    @property
    def mean(self) -> float:
        """Over the window."""
        return finite_mean(self._read().recent)

    @property
    def global_mean(self) -> float:
        """Over the whole run, by weight."""
        return self._read().mean

    def __copy__(self) -> "Meter":
        return self

    def __deepcopy__(self, memo: object) -> "Meter":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the values as they stand."""
        return {"_read": partial(copy, self._read())}


def splits_of(recorder: Recorder) -> list[str]:
    return list(dict.fromkeys([*recorder.tallies, *(loop.split for loop in recorder.passes)]))


def tallies_of(recorder: Recorder, split: str, names: Iterable[str] | None = None) -> dict[str, Tally]:
    """Copies of a split's tallies, or of the named ones, with the row that a pass is still gathering."""
    written = recorder.tallies[split].by_name() if split in recorder.tallies else {}
    in_hand: Weighted = {}
    if loop := recorder.passes.of_split(split):
        in_hand = loop.sums.step_so_far() if loop.trains else loop.sums.pass_so_far()
    copies = {}
    for name in {**written, **in_hand} if names is None else names:
        if name in written:
            copies[name] = Tally(recorder.window, written[name].recent, written[name].sums)
        if name in in_hand:
            value, weight = in_hand[name]
            copies.setdefault(name, Tally(recorder.window)).extend([value], weight)
    return copies


def _tally_of(recorder: Recorder, key: str) -> Tally:
    with recorder.lock:
        recorder.in_flight.collect(wait=True)
        splits = splits_of(recorder)
        places = [(split, key[len(split) + 1 :]) for split in splits if key.startswith(f"{split}/")]
        for split, name in [*places, (TRAIN, key)]:
            if found := tallies_of(recorder, split, [name]):
                return found[name]
        known = [f"{split}/{name}" for split in splits for name in tallies_of(recorder, split)]
    raise unknown_key(key, known, "metric")


def summary_of(recorder: Recorder, split: str, keys: Iterable[str] | None) -> str:
    keys = [keys] if isinstance(keys, str) else keys
    names = None if keys is None else [locate(key, split, split)[1] for key in keys]
    with recorder.lock:
        recorder.in_flight.collect(wait=split != TRAIN)
        if recorder.unwritten_train_pass:
            recorder.in_flight.wait_a_while()
        tallies = tallies_of(recorder, split, names)
    # Evaluations are few, so their median would lag; and a NaN that has just come must show.
    shown = {name: tally.recent[-1] for name, tally in tallies.items()}
    if split == TRAIN:
        shown |= {name: lower_median(tallies[name].recent) for name, last in shown.items() if isfinite(last)}
    progress = recorder.progress
    return progress.line(split, progress.step, progress.epoch, time(), shown)
