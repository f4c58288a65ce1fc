"""Means and spreads of ragged runs with NaN, beside pandas' own."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sweeps import run_of
from tuimon.analysis.sweep.comparison import compare
from tuimon.analysis.sweep.groups import grouped
from tuimon.analysis.sweep.spread import band
from tuimon.analysis.sweep.values import curve_of

VALUES = st.one_of(st.floats(-1e6, 1e6), st.floats(0, 1), st.sampled_from([math.nan, math.inf]))
SPARSE = st.dictionaries(st.integers(1, 20), VALUES, min_size=1)
POINTS = SPARSE | st.lists(VALUES, min_size=21, max_size=30).map(lambda values: dict(enumerate(values, 1)))
SPACED = st.builds(
    lambda points, gap: {step * gap: points[step] for step in points}, POINTS, st.sampled_from([1, 50])
)
SWEEPS = st.lists(st.tuples(st.sampled_from([0.1, 0.2, 0.3]), SPACED), min_size=1, max_size=9)
SPLITS = st.sampled_from(["train", "val"])
CLOSE = {"rel": 1e-6, "abs": 1e-6, "nan_ok": True}


def runs_of(sweep, split):
    return [
        run_of(f"run{number}", {f"{split}/loss": points}, lr=lr, seed=number)
        for number, (lr, points) in enumerate(sweep)
    ]


def values_of(points, steps, split):
    """At each step up to the run's end: the last evaluation, or the lower median of the last 20 batches."""
    logged = pd.Series(points).sort_index().replace(math.inf, math.nan)
    if split == "train":
        logged = logged.rolling(20, min_periods=1).quantile(0.5, interpolation="lower")
    return logged.reindex(steps, method="ffill").where(np.array(steps) <= max(points)).to_numpy()


def or_nan(value):
    return math.nan if value is None else value


@given(SWEEPS, SPLITS, st.none() | st.integers(1, 20) | st.integers(1, 1500), st.booleans())
def test_the_table(sweep, split, at, by_seed):
    metric, ends = f"{split}/loss", pd.Series([max(points) for _, points in sweep])
    curves = {run: curve_of(run, metric) for run in runs_of(sweep, split)}
    found = compare(
        curves,
        metric,
        "step",
        lambda runs: grouped(runs, [] if by_seed else ["lr"], seeds=by_seed, telling=["lr"]),
        at,
    )

    step = at or ends[ends >= ends.median() / 4].min()
    values = pd.DataFrame([{"lr": lr, "value": values_of(points, [step], split)[0]} for lr, points in sweep])
    expected = values.groupby("lr")["value"].agg(["count", "mean", "std"])
    assert found.at == step
    assert sum(row.n for row in found.rows) == expected["count"].sum()
    for row in found.rows:
        wanted = tuple(expected.loc[row.group.config["lr"]])
        assert (row.n, or_nan(row.mean), or_nan(row.std)) == pytest.approx(wanted, **CLOSE)
    means = [math.inf if row.mean is None else row.mean for row in found.rows]
    assert means == sorted(means)


@pytest.mark.parametrize("gap", [1, 50, 500])
def test_a_train_metric_is_a_median_however_rarely_it_is_logged(gap):
    points = dict(zip(range(gap, 6 * gap, gap), [3.0, 2.0, 2.2, 2.1, 0.5], strict=True))
    curve = curve_of(run_of("a", {"train/loss": points}), "train/loss")
    assert [curve.at(step) for step in points] == values_of(points, list(points), "train").tolist()
    assert curve.read("last") == 2.1


@given(SWEEPS, SPLITS)
def test_the_band(sweep, split):
    found = band([curve_of(run, f"{split}/loss") for run in runs_of(sweep, split)], 100)

    steps = sorted({step for _, points in sweep for step in points})
    table = pd.DataFrame([values_of(points, steps, split) for _, points in sweep])
    assert found.x.tolist() == steps
    assert found.n.tolist() == table.count().tolist()
    assert found.mean == pytest.approx(np.array(table.mean()), **CLOSE)
    assert found.std == pytest.approx(np.array(table.std()), **CLOSE)
