from dataclasses import replace

import numpy as np
import pytest

from benchmarks.paces import SCENARIOS, History, Scenario, errors, measure, random_scenario, simulate
from benchmarks.simulated import START, live_run
from tuimon.analysis.health.assessment import Assessor
from tuimon.model.ending import Ending
from tuimon.model.run import Vitals
from tuimon.model.state import State


def clock(took, first_step=1):
    return np.arange(first_step, first_step + len(took), dtype=float), START + np.cumsum(took)


def noisy(count, pace=0.2):
    return pace * np.random.default_rng(0).lognormal(-0.005, 0.1, count)


def assess(run, after=0):
    return Assessor().assess(run, run.vitals.last_step_at + after)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_error_stays_under_its_target(name):
    scenario, target = SCENARIOS[name]
    assert measure(scenario, seed=11, looks=80).ours < target


def test_the_error_is_small_whatever_the_periods_and_sizes():
    found = [measure(random_scenario(seed), seed, looks=20).ours for seed in range(1000, 1040)]
    assert np.median(found) < 0.015
    assert np.quantile(found, 0.9) < 0.05


@pytest.mark.parametrize(
    "alter",
    [
        pytest.param(lambda took, row: took * np.where(row % 8, 1, 10), id="every eighth batch waits"),
        pytest.param(lambda took, row: took * np.where(row % 50, 1e-3, 50), id="rows come in bursts"),
        pytest.param(lambda took, row: took * np.where(row % 2, 1e-4, 15), id="two calls log each step"),
        pytest.param(lambda took, row: took * (1 + 0.3 * np.sin(row / 150)), id="speed comes and goes"),
        pytest.param(lambda took, row: took + 80 * np.isin(row, [3, 11, 47, 160]), id="compiles four times"),
        pytest.param(lambda took, row: took + 600 * (row == 1234), id="one hiccup"),
        pytest.param(lambda took, row: took - 3600 * (row == 1234), id="the clock is set back"),
        pytest.param(
            lambda took, row: took + 60 * (np.diff(took.cumsum() // 300, prepend=0) > 0),
            id="saves by the clock",
        ),
    ],
)
def test_uneven_steps_do_not_mislead_it(alter):
    step, time = clock(alter(noisy(20_000), np.arange(20_000)))
    assert errors(History(step, time, time[-1]), 20_000, 2000, looks=40).ours < 0.03


def test_a_late_hiccup_at_a_round_step_is_forgotten_but_widens_the_range():
    took = noisy(6000)
    took[5000] += 300
    eta = assess(live_run([clock(took)], {}, total_steps=20_000)).eta
    assert eta.seconds == pytest.approx(14_000 * 0.2, rel=0.01)
    assert eta.high > eta.seconds + 600


def test_the_first_validation_is_expected_to_recur():
    took = noisy(4000)
    took[3333] += 200
    run = live_run([clock(took)], {"val/loss": ([3333], [1])}, total_steps=9999)
    assert assess(run).eta.seconds == pytest.approx(5999 * 0.2 + 2 * 200, rel=0.01)


def test_it_counts_down_between_rows_but_not_past_the_next_one():
    run = live_run([clock(np.full(50, 10.0))], {}, total_steps=100)
    assert [assess(run, after).eta.seconds for after in (0, 4, 25)] == pytest.approx([500, 496, 490])


def test_it_counts_down_through_a_validation_that_is_due():
    step, time, *_ = simulate(Scenario(validation=(90, 1000)), 0)
    run = live_run([(step[:5000], time[:5000])], {}, total_steps=20_000)
    assert assess(run).eta.seconds - assess(run, 80).eta.seconds == pytest.approx(80)


def test_it_is_unsure_at_first_and_sure_later():
    early, late = (assess(live_run([clock(noisy(rows))], {}, total_steps=20_000)).eta for rows in (5, 3000))
    assert not early.sure
    assert early.low < 4000 < early.high
    assert late.sure


@pytest.mark.parametrize(("swing", "wanders"), [(0, False), (0.25, True)])
def test_a_pace_that_wanders_gives_a_wide_range_and_says_why(swing, wanders):
    took = noisy(6000) * (1 + swing * np.sin(np.arange(6000) / 500))
    eta = assess(live_run([clock(took)], {}, total_steps=20_000)).eta
    assert (eta.wanders, eta.sure) == (wanders, not wanders)
    assert eta.low < 14_000 * 0.2 < eta.high


def test_pauses_from_before_a_break_in_their_rhythm_are_not_counted_twice():
    took = np.ones(2000)
    took[[*range(5, 1200, 20), *range(1213, 2000, 20)]] += 60
    took[1613] += 30
    assert assess(live_run([clock(took)], {}, total_steps=4000)).eta.seconds == pytest.approx(8000, rel=0.05)


def test_a_restart_takes_its_rate_from_the_new_attempt_and_leaves_the_gap_out():
    step, time = clock(np.full(100, 0.5), first_step=901)
    found = assess(live_run([clock(np.full(1001, 1.0)), (step, time + 9000)], {}, total_steps=2000))
    assert found.rate == pytest.approx(2)
    assert found.eta.seconds == pytest.approx(500)
    assert found.elapsed == pytest.approx(1000 + 49.5)


def test_a_new_attempt_with_no_step_yet_has_no_rate():
    run = live_run([clock(noisy(100))], {}, total_steps=200, vitals=Vitals(process_alive=True))
    found = Assessor().assess(run, START)
    assert (found.state, found.rate, found.eta) == ("running", None, None)


@pytest.mark.parametrize(
    "signs",
    [
        {"ending": Ending(State.FINISHED)},
        {"process_alive": False},
        {"connected": False},
        {"last_activity_at": 1.0},
    ],
)
def test_a_run_that_is_not_advancing_has_a_rate_and_no_eta(signs):
    run = live_run([clock(np.full(100, 0.5))], {}, total_steps=200)
    found = assess(replace(run, vitals=replace(run.vitals, **signs)))
    assert found.rate == pytest.approx(2)
    assert found.eta is None


@pytest.mark.parametrize("total", [None, 50])
def test_no_total_or_one_that_was_passed_means_no_eta(total):
    assert assess(live_run([clock(noisy(100))], {}, total_steps=total)).eta is None


def test_no_clock_means_no_rate_and_no_eta():
    run = live_run([clock(noisy(100))], {}, total_steps=200)
    found = assess(replace(run, attempts=(replace(run.attempts[0], time=None),)))
    assert (found.rate, found.elapsed, found.eta) == (None, None, None)


def test_rows_out_of_order_or_without_a_time_are_passed_over():
    step, time = clock(np.full(1000, 0.5))
    step[100:900:7] -= 3
    time[5:990:11] = np.nan
    assert assess(live_run([(step, time)], {}, total_steps=2000)).eta.seconds == pytest.approx(500)


def test_a_preview_gives_nearly_the_eta_of_the_whole_log():
    scenario = Scenario(steps=1_000_000, compile=300, validation=(120, 20_000), checkpoint=(10, 200))
    step, time, end, *_ = simulate(scenario, 0)
    samples = np.linspace(0, 600_000, 1024) + np.random.default_rng(0).integers(0, 20, 1024)
    rows = np.unique(np.concatenate([np.arange(100), samples.astype(int), np.arange(600_000, 600_300)]))
    found = assess(live_run([(step[rows], time[rows])], {}, total_steps=scenario.steps, preview=True))
    assert found.eta.seconds == pytest.approx(end - time[rows[-1]], rel=0.03)
    assert found.alerts == ()


def test_hiccups_in_line_with_the_first_validation_do_not_hide_it():
    took = np.full(130, 0.05)
    took[100] += 4
    took[[25, 50, 75, 125]] += 0.03
    run = live_run([clock(took)], {}, total_steps=400)
    assert assess(replace(run, epochs=4)).eta.seconds == pytest.approx(270 * 0.05 + 3 * 4, rel=0.05)


def test_a_silent_run_loses_its_eta_before_it_counts_as_stalled():
    found = assess(live_run([clock(noisy(500))], {}, total_steps=1000), after=30)
    assert (found.state, found.eta) == ("running", None)
