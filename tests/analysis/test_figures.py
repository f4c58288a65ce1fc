"""The block-wise figures equal what plain numpy gives for every point."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuimon.analysis.curves.axes import positions
from tuimon.analysis.curves.buckets import bounds_of, reduce
from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.metrics import figures
from tuimon.model.run import Attempt, Run
from tuimon.model.series import Series


@st.composite
def noisy_series(draw):
    chance = np.random.default_rng(draw(st.integers(0, 1000)))
    value = chance.normal(size=draw(st.integers(1, 3000))).round(1)
    holes = chance.random(len(value)) < draw(st.sampled_from([0, 0.001, 0.3, 1]))
    value[holes] = chance.choice([np.nan, np.inf, -np.inf], holes.sum())
    return Series.of("train", "loss", chance.integers(0, 4, len(value)).cumsum().astype(float), value)


@given(noisy_series())
def test_extremes_and_counts(series):
    finite = np.isfinite(series.value)
    assert figures.nonfinite_count(series) == (~finite).sum()
    first = figures.first_nonfinite(series)
    assert first is None if finite.all() else first.step == series.step[finite.argmin()]
    for found, pick in ((figures.lowest(series), np.argmin), (figures.highest(series), np.argmax)):
        row = pick(series.value[finite]) if finite.any() else None
        assert found == (None if row is None else (series.step[finite][row], series.value[finite][row]))


@given(noisy_series(), st.integers(1, 300))
def test_buckets_leave_no_point_out(series, count):
    buckets = reduce(series, bounds_of(series.step, series.step[0], series.step[-1], count))
    assert (buckets.bounds[0], buckets.bounds[-1]) == (0, len(series))
    for index, values in enumerate(np.split(series.value, buckets.bounds[1:-1])):
        finite = values[np.isfinite(values)]
        expected = (finite.min(), finite.max()) if len(finite) else (np.nan, np.nan)
        np.testing.assert_array_equal((buckets.low[index], buckets.high[index]), expected)
        assert buckets.nonfinite[index] == (len(finite) < len(values))


@given(noisy_series())
def test_the_median_is_that_of_torch(series):
    torch = pytest.importorskip("torch")
    window = torch.tensor(series.value[-20:])
    expected = window[window.isfinite()].median().item()
    np.testing.assert_array_equal(Smoothing().last(series.value), expected)
    assert figures.median(series) == (None if math.isnan(expected) else expected)


@given(noisy_series(), st.integers(0, 7))
def test_the_ema_is_debiased_as_in_tensorboard(series, strength):
    smoothing, last, seen = Smoothing("ema", strength), 0.0, 0
    for value in series.value[np.isfinite(series.value)]:
        last, seen = last * smoothing.weight + (1 - smoothing.weight) * value, seen + 1
    if seen and np.isfinite(series.value[-1]):
        assert smoothing.last(series.value) == pytest.approx(last / (1 - smoothing.weight**seen), abs=1e-3)


def test_noise_is_no_trend_and_a_slope_is():
    step, noise = np.arange(2000.0), np.random.default_rng(0).normal(size=2000)
    trends = [
        figures.trend(Series.of("train", "x", step, noise + slope * step), 20) for slope in (-0.01, 0, 0.01)
    ]
    assert trends == [-1, 0, 1]


@pytest.mark.parametrize("count", [60, 500, 100_000])
def test_pure_noise_hardly_ever_shows_a_trend(count):
    step, noises = np.arange(float(count)), np.random.default_rng(1).normal(size=(100, count))
    assert sum(abs(figures.trend(Series.of("train", "x", step, noise), 20)) for noise in noises) <= 3


@pytest.mark.parametrize("first_epoch", [0, 1])
def test_an_epoch_axis_counts_epochs_done(first_epoch):
    step = np.arange(1.0, 251)
    series = Series.of("train", "x", step, step, None, first_epoch + (step - 1) // 100)
    logged = {series.key: series}
    run = Run("a", "a", series=logged, attempts=(Attempt(1, step, None, logged),))
    np.testing.assert_allclose(positions(series, run, "epoch"), step / 100)


def evaluations(values, partial, steps=None):
    step = np.arange(float(len(values))) if steps is None else np.array(steps, float)
    return replace(Series.of("val", "loss", step, np.array(values, float)), partial=partial)


def test_an_evaluation_cut_short_is_never_the_best():
    series = evaluations([3, 0.1, 2, 2.5], (1,), steps=[40, 10, 30, 20])
    assert figures.best(series) == figures.best(series.by_step) == (30, 2)
    assert figures.lowest(series) == (10, 0.1)


def test_there_is_no_best_if_all_were_cut_short():
    assert figures.best(evaluations([1, 2], (0, 1))) is None


def test_evaluations_cut_short_make_no_trend():
    values = [1] * 9 + [9] * 3
    assert [figures.trend(evaluations(values, rows), 3) for rows in ((), (9, 10, 11))] == [1, 0]
