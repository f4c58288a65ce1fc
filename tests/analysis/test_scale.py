import numpy as np
import pytest

from tuimon.analysis.curves.scale import default_range
from tuimon.analysis.curves.smoothing import RAW, Smoothing

STEPS = np.arange(140.0)
FALLING = 3.2 + 8 / (1 + STEPS / 2)  # 11.2 at first, 3.63 after a quarter, 3.31 at the end


def holds(scale, values):
    return scale[0] <= np.min(values) and np.max(values) <= scale[1]


def test_the_opening_drop_is_left_out_and_the_rest_fills_most_of_the_scale():
    low, high = scale = default_range([FALLING], "min")
    assert holds(scale, FALLING[35:])
    assert np.ptp(FALLING[35:]) / (high - low) > 0.6


@pytest.mark.parametrize("line", [5 - STEPS / 100, np.array([4, 3, 2.7, 2.6]), np.minimum(STEPS, 10)])
def test_a_steady_fall_a_few_points_and_a_climb_to_a_constant_are_whole(line):
    assert holds(default_range([line], "min"), line)


@pytest.mark.parametrize("at", [20, 70, 130])
@pytest.mark.parametrize("after", [lambda n: np.full(n, 11.0), lambda n: np.geomspace(20, 1e30, n)])
def test_a_blow_up_leaves_the_history_its_scale(at, after):
    line = np.append(FALLING[:at], after(140 - at))
    low, high = default_range([line], "min")
    assert holds((low, high), FALLING[at // 4 + 1 : at])
    assert np.ptp(FALLING[at // 4 : at]) / (high - low) > 0.25


def test_an_evaluation_before_training_is_left_out_of_a_few():
    assert default_range([np.array([10.9, 3.6, 3.4, 3.3])], "min") == pytest.approx((3.3, 3.75))


def test_a_run_that_was_best_at_first_keeps_its_opening():
    assert default_range([np.array([0.3, 0.5, 0.52, 0.53])], "min") == (0.3, 0.53)


def test_overfitting_is_no_blow_up():
    line = FALLING + np.maximum(STEPS - 60, 0) / 40
    assert holds(default_range([line], "min"), line[35:])


@pytest.mark.parametrize(("better", "sign"), [("min", 1), ("max", -1)])
def test_the_best_run_is_whole_and_the_worst_is_no_outlier(better, sign):
    best, worst = FALLING - 2, FALLING + 6
    lines = [FALLING + offset / 100 for offset in range(30)] + [best, worst]
    scale = default_range([sign * line for line in lines], better)
    assert holds(scale, sign * best[35:])
    assert holds(scale, sign * worst[-1])


@pytest.mark.parametrize(("points", "window"), [(14, 1), (15, 3), (25, 5), (99, 10), (100, 20), (10**6, 20)])
def test_a_short_curve_has_a_narrower_default_window(points, window):
    assert Smoothing().for_length(points).window == window


@pytest.mark.parametrize("chosen", [RAW, Smoothing("ema"), Smoothing().stronger(1)])
def test_a_chosen_smoothing_is_never_narrowed(chosen):
    assert chosen.for_length(10) == chosen
