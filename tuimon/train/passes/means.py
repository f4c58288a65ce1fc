"""What was logged during a pass, summed up into one row a step and one row for the whole."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from tuimon import schema
from tuimon.train.inputs.values import Values
from tuimon.train.meters.tallies import Tallies, Tally, TallySums, combined

PASS_TIME = "epoch_time"
_GPU_PEAK = "gpu_peak_gib"

Part = tuple[tuple[str, ...], Values]  # of a row: names, and a value for each followed by their weight
Weighted = dict[str, tuple[float, float]]  # a row: each name's value, and the weight behind it


class Share(NamedTuple):
    """One rank's part in the result of a pass."""

    sums: dict[str, TallySums]
    amounts: dict[str, float]
    seconds: float
    gpu_peak: float | None


class Sums:
    """What one pass has gathered: for the step in hand, and for its means."""

    def __init__(self) -> None:
        self._means = Tallies()
        self._amounts: Counter[str] = Counter()
        self._step_rows: list[Part] = []
        self._step_seconds: defaultdict[str, float] = defaultdict(float)
        self._step_amounts: defaultdict[str, float] = defaultdict(float)

    def add_row(self, numbers: Values, names: tuple[str, ...], in_step_row: bool) -> None:
        self._means.add(names, numbers)
        if in_step_row:
            self._step_rows.append((names, numbers))

    def add_seconds(self, seconds: Values, name: str) -> None:
        self._step_seconds[name] += seconds[0]

    def add_amount(self, amount: Values, name: str) -> None:
        self._step_amounts[name] += amount[0]

    def step_so_far(self) -> Weighted:
        return _with_measured(_averaged(self._step_rows), self._step_seconds)

    def end_step(self, data_time: float, step_time: float) -> list[Part]:
        """The step's row. The script's own value wins over one that the writer measured."""
        parts, self._step_rows = self._step_rows, []
        logged = {name for names, _ in parts for name in names}
        if len(logged) < sum(len(names) for names, _ in parts):  # a name was logged more than once
            parts = list(parts_of(_averaged(parts)))
        times = {"data_time": round(data_time, 7), "step_time": round(step_time, 7), **self._step_seconds}
        self._step_seconds.clear()
        parts.append(_measured(times, logged))
        self._means.add(*parts[-1])
        if self._step_amounts:
            parts.append(_measured(rates(self._step_amounts, step_time), {*logged, *times}))
            self._amounts.update(self._step_amounts)
            self._step_amounts.clear()
        return parts

    def pass_so_far(self) -> Weighted:
        return {name: (tally.mean, tally.weight) for name, tally in self._means.by_name().items()}

    def share(self, seconds: float, gpu_peak: float | None) -> Share:
        sums = {name: tally.sums for name, tally in self._means.by_name().items()}
        return Share(sums, dict(self._amounts), seconds, gpu_peak)


def parts_of(row: Weighted) -> Iterator[Part]:
    """The row in parts. Neighbours of one weight share a part."""
    for weight, neighbours in groupby(row, key=lambda name: row[name][1]):
        names = tuple(neighbours)
        yield names, (*(row[name][0] for name in names), weight)


def _with_measured(row: Weighted, values: Mapping[str, float]) -> Weighted:
    """The script's own value wins over one that the writer measured."""
    return row | {name: (value, 1) for name, value in values.items() if name not in row}


def _averaged(parts: list[Part]) -> Weighted:
    columns: defaultdict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for names, numbers in parts:
        for name, value in zip(names, numbers[:-1], strict=True):
            columns[name][0].append(value)
            columns[name][1].append(numbers[-1])
    return {name: (combined(values, weights), sum(weights)) for name, (values, weights) in columns.items()}


def _measured(values: dict[str, float], taken: set[str]) -> Part:
    values = {name: value for name, value in values.items() if name not in taken}
    return tuple(values), (*values.values(), 1)


def pass_result(shares: list[Share]) -> Weighted:
    """The row of a pass's means over the ranks. Empty if no rank had a batch."""
    row: Weighted = {}
    amounts: Counter[str] = Counter()
    for name in dict.fromkeys(name for share in shares for name in share.sums):
        parts = [share.sums[name] for share in shares if name in share.sums]
        totals, weights, nonfinite = zip(*parts, strict=True)
        tally = Tally(1, (), (sum(totals), sum(weights), sum(nonfinite)))
        row[name] = tally.mean, tally.weight
        if tally.nonfinite:
            row.setdefault(name + schema.NONFINITE_SUFFIX, (tally.nonfinite, 1))
    if not row:
        return row
    for share in shares:
        amounts.update(share.amounts)
    seconds = max(share.seconds for share in shares)
    measured = rates(amounts, seconds) | {PASS_TIME: round(seconds, 7)}
    if peak := max(share.gpu_peak or 0 for share in shares):
        measured[_GPU_PEAK] = peak
    return _with_measured(row, measured)


def rates(amounts: Mapping[str, float], seconds: float) -> dict[str, float]:
    return {f"{name}/s": amount / seconds for name, amount in amounts.items() if seconds > 0}
