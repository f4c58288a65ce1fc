import math
from dataclasses import replace
from pathlib import Path
from pkgutil import iter_modules

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.alerts import HEALTHY, TROUBLES, first_sightings, growing, watch
from benchmarks.simulated import START, live_run
from tuimon.analysis.alerts import rules
from tuimon.analysis.alerts.kinds import KINDS, AlertKind
from tuimon.analysis.health.assessment import Assessor
from tuimon.store.loader import load

SAMPLES = Path(__file__).parents[3] / "shared" / "samples"
NAN = math.nan


def run_of(curves, took=None, **fields):
    """Each curve's values are spread evenly over the steps of the longest."""
    count = max(map(len, curves.values()))
    step = np.arange(1.0, count + 1)
    time = START + np.cumsum(np.full(count, 0.5) if took is None else took)
    spread = {key: (step[: len(value)] * (count // len(value)), value) for key, value in curves.items()}
    return live_run([(step, time)], spread, **fields)


def alerts_of(run):
    return Assessor().assess(run, run.vitals.last_step_at).alerts


def messages(curves, **fields):
    return [alert.message for alert in alerts_of(run_of(curves, **fields))]


def falling(count, changes=None):
    values = (0.5 + 2 * np.exp(-np.arange(count) / count * 8)) * np.random.default_rng(0).lognormal(
        0, 0.05, count
    )
    for step, value in (changes or {}).items():
        values[step - 1] = value
    return values


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_runs_stay_quiet(name):
    assert [watch(HEALTHY[name], seed, looks=12)[1] for seed in range(4)] == [[]] * 4


@pytest.mark.parametrize("name", TROUBLES)
def test_a_planted_trouble_is_caught_once_and_not_before_it_begins(name):
    maker, kind = TROUBLES[name]
    for seed in range(3):
        training, seen = watch(maker, seed, looks=12)
        metrics = [alert.metric for _, alert in seen if alert.kind == kind]
        assert len(metrics) == len(set(metrics)) > 0
        assert min(step for step, _ in seen) > training.onset
        assert max(len(alert.message) for _, alert in seen) <= 80


@pytest.mark.parametrize(("first", "factor", "is_raised"), [(1, 1.7, 1), (90_000, 1.7, 0), (90_000, 2.5, 1)])
def test_a_resumed_loss_must_double_to_be_diverging(first, factor, is_raised):
    step = first + np.arange(1000.0)
    loss = 0.08 * np.interp(step - first, [300, 800], [1, factor])
    found = alerts_of(live_run([(step, START + step)], {"train/loss": (step, loss)}))
    assert sum(alert.kind == "diverging" for alert in found) == is_raised


def test_one_nan_stays_reported_with_its_step_and_count():
    assert messages({"train/loss": falling(5000, {911: NAN})}) == [
        "train/loss became NaN at step 911 (1 non-finite value, finite again)"
    ]


def test_a_nan_in_a_row_that_came_later_is_found():
    values = falling(300, {290: math.inf})
    seen = first_sightings(run_of({"train/loss": values[:rows]}) for rows in range(280, 300))
    assert [(step, alert.step) for step, alert in seen] == [(290, 290)]


def test_a_nan_that_spreads_to_every_metric_gives_a_few_alerts_with_the_loss_first():
    values = np.where(np.arange(200) < 100, 1, NAN)
    found = alerts_of(run_of({f"train/w{index}": values for index in range(50)} | {"train/loss": values}))
    assert found[0].metric == "train/loss"
    assert len(found) == 5


@pytest.mark.parametrize(
    ("curves", "reported"),
    [
        ({"train/loss": [NAN] * 3}, True),
        ({"val/loss": [NAN] * 9}, True),
        ({"val/loss": [NAN, NAN, 1.0] * 5 + [NAN]}, False),
        ({"val/loss": [NAN, NAN, 1.0] * 5 + [NAN] * 40}, True),
        ({"train/d_loss": [NAN] * 9, "train/g_loss": [1.0] * 9}, True),
        ({"train/aux_loss": [NAN] * 9, "train/loss": [1.0] * 9}, False),
        ({"val/AP_small": [NAN] * 2000}, False),
        ({"val/precision": [0.5] * 60 + [NAN, 0.5]}, False),
        ({"val/precision": [0.5] * 60 + [NAN] * 2000}, True),
        ({"train/momentum": [0.5] * 10 + [NAN] + [0.5] * 60}, True),
        ({"train/momentum": [0.5] * 60 + [NAN, 0.5] * 2}, True),
        ({"train/grad_norm": [NAN] * 3 + [1.0] * 60}, False),
        ({"train/grad_norm": [1.0] * 60 + [math.inf, 1.0]}, True),
        ({"train/grad_norm": [1.0] * 60 + [math.inf, 1.0], "train/loss_scale": [1.0] * 62}, False),
        ({"train/grad_norm": [1.0] * 60 + [math.inf] * 20, "train/loss_scale": [1.0] * 80}, True),
        ({"val/loss": [1.0] * 4, "val/loss/nonfinite": [3.0]}, True),
    ],
)
def test_values_that_are_nan_by_design_are_told_from_faults(curves, reported):
    assert [alert.kind for alert in alerts_of(run_of(curves))] == ["nonfinite"] * reported


@pytest.mark.parametrize("count", [100, 1500, 300_000])
def test_each_of_several_spikes_is_reported_at_its_own_step(count):
    steps = [count * 9 // 10, count * 6 // 10, count * 3 // 10]
    found = alerts_of(run_of({"train/loss": falling(count, dict.fromkeys(steps, 40))}))
    assert [(alert.kind, alert.step) for alert in found] == [("spike", step) for step in steps]


@pytest.mark.parametrize("rows_to_build", [3, 6, 12, 24])
@pytest.mark.parametrize("onset", [170, 3000])
def test_a_spike_that_builds_up_and_passes_is_one_spike(rows_to_build, onset):
    values = falling(onset + 600)
    hump = np.append(np.geomspace(1, 300, rows_to_build + 1), np.geomspace(300, 1, 60))
    values[onset : onset + len(hump)] *= hump
    [alert] = alerts_of(run_of({"train/loss": values}))
    assert alert.kind == "spike"
    assert onset < alert.step <= onset + rows_to_build + 1


def test_a_spike_gives_its_value_and_the_usual_one():
    assert messages({"train/grad_norm": [1.25] * 1406 + [412.0] + [1.25] * 9}) == [
        "train/grad_norm spiked to 412 at step 1,407 (usually 1.250)"
    ]


def test_a_spike_that_goes_on_rising_gives_its_peak_too():
    assert messages({"train/grad_norm": [1.25] * 1406 + [40.0, 412.0, 90.0] + [1.25] * 9}) == [
        "train/grad_norm spiked to 40 at step 1,407, then to 412 (usually 1.250)"
    ]


def test_spikes_that_are_the_nature_of_a_loss_stop_being_news():
    values = falling(20_000) * np.where(np.arange(20_000) % 300 == 299, 8, 1)
    assert (
        len(first_sightings(run_of({"train/loss": values[:rows]}) for rows in range(100, 20_000, 100))) <= 5
    )


def test_only_losses_and_gradient_norms_can_spike_or_diverge():
    values = np.append(falling(900, {400: 99}), np.geomspace(1, 1e6, 100))
    assert messages({f"train/{name}": values for name in ("lr", "loss_scale", "reward", "tokens")}) == []


def test_a_loss_below_zero_can_spike():
    assert messages({"train/loss": falling(900, {700: 40}) - 5})[0].startswith("train/loss spiked to 35")


def test_one_of_several_losses_can_diverge():
    found = messages(
        {"train/box_loss": falling(900), "train/cls_loss": falling(900) * np.geomspace(1, 40, 900)}
    )
    assert [message.partition(":")[0] for message in found] == ["train/cls_loss is diverging"]


def test_the_jump_with_which_a_loss_falls_back_to_chance_is_no_spike_as_well():
    found = alerts_of(run_of({"train/loss": np.append(falling(600), np.full(200, 5.0))}))
    assert [alert.kind for alert in found] == ["diverging"]


def test_a_run_that_blew_up_reports_the_nan_and_then_the_divergence():
    values = np.concatenate([falling(600), np.geomspace(0.6, 1e30, 100), np.full(300, NAN)])
    found = alerts_of(run_of({"train/loss": values}))
    assert [alert.kind for alert in found] == ["nonfinite", "diverging"]
    assert found[1].step == pytest.approx(601, abs=5)


def test_overfitting_needs_the_train_loss_to_fall():
    val = [1, 0.8, 0.6, 0.5, 0.55, 0.6, 0.65, 0.7]
    assert messages({"train/loss": np.linspace(1, 0.1, 800), "val/loss": val}) == [
        "val/loss rose from 0.5000 to 0.7000 since step 400 while train loss fell"
    ]
    assert messages({"train/loss": np.ones(800), "val/loss": val}) == []


def test_a_slowdown_gives_both_speeds_and_ends_when_the_speed_returns():
    took = np.repeat([0.2, 0.5, 0.2], 1000)
    assert messages({"train/x": np.ones(2000)}, took=took[:2000]) == [
        "steps are 2.5x slower since step 1,000: 500 ms each, up from 200 ms"
    ]
    assert messages({"train/x": np.ones(3000)}, took=took) == []


def test_the_end_of_a_fast_spell_is_no_slowdown():
    took = np.repeat([0.5, 0.2, 0.5], [2000, 300, 300])
    runs = (run_of({"train/x": np.ones(rows)}, took=took[:rows]) for rows in range(2000, 2601, 50))
    assert first_sightings(runs) == []


def test_a_trouble_that_returns_long_after_is_a_new_one():
    waits = np.repeat([0.4, 0.0, 0.4], [1000, 3000, 1000])
    seen = first_sightings(run_of({"train/data_time": waits[:rows]}) for rows in range(250, 5001, 250))
    assert [(step, alert.kind) for step, alert in seen] == [(250, "input-bound"), (4250, "input-bound")]


def test_a_preview_reports_only_what_samples_can_show():
    curves = {"train/loss": falling(1000, {300: 99, 911: NAN})}
    assert messages(curves, preview=True) == ["train/loss became NaN by step 911"]
    assert alerts_of(run_of(curves, preview=True))[0].id == alerts_of(run_of(curves))[0].id


def test_troubles_that_a_restart_superseded_are_withdrawn():
    assessor, first = Assessor(), run_of({"train/loss": falling(1000, {700: 99, 911: NAN})})
    again = run_of({"train/loss": falling(1200)})
    again = replace(again, attempts=(*first.attempts, replace(again.attempts[0], number=2)))
    assert [len(assessor.assess(run, START).alerts) for run in (first, again)] == [2, 0]


ANY_FLOATS = st.lists(st.floats() | st.floats(0, 2) | st.just(0.0), min_size=1, max_size=12)


@given(
    ANY_FLOATS,
    ANY_FLOATS,
    st.lists(st.integers(-3, 10**6), min_size=1, max_size=5),
    st.integers(1, 200),
    st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_a_sound_assessment(values, waits, strides, repeats, preview):
    value = np.repeat(values, repeats)
    step = np.cumsum(np.resize(strides, len(value)), dtype=float)
    with np.errstate(all="ignore"):
        time = np.cumsum(np.resize(waits, len(value)))
    names = ("train/loss", "train/a_loss", "val/loss", "train/grad_norm", "train/lr", "train/data_time")
    run = live_run([(step, time)], dict.fromkeys(names, (step, value)), total_steps=10**10, preview=preview)
    run = replace(run, vitals=replace(run.vitals, last_step_at=0, last_activity_at=0))
    for now in (1, 1000):
        found = Assessor().assess(run, now)
        assert [KINDS.index(alert.kind) for alert in found.alerts] == sorted(
            KINDS.index(alert.kind) for alert in found.alerts
        )
        assert found.rate is None or 0 < found.rate < math.inf
        assert found.eta is None or 0 <= found.eta.low <= found.eta.seconds <= found.eta.high < math.inf


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample logs are not here")
def test_real_logs_raise_only_the_alerts_that_their_curves_bear_out():
    found = {
        (folder.name, alert.kind)
        for folder in SAMPLES.iterdir()
        if folder.is_dir()
        for run in load([str(folder)])
        for _, alert in first_sightings(growing(run, looks=15))
    }
    assert found == {
        ("detectron2-2", "input-bound"),
        ("mmengine-1", "input-bound"),
        ("espnet-1", "overfit"),
        ("lightning-2", "nonfinite"),
        ("timm-2", "nonfinite"),
    }


@pytest.mark.parametrize(("partial", "kinds"), [((), ["overfit"]), (tuple(range(10, 16)), [])])
def test_evaluations_cut_short_are_no_sign_of_overfitting(partial, kinds):
    step = np.arange(1.0, 1601)
    val = [*np.linspace(2, 1, 10), *np.linspace(1.3, 2, 6)]
    run = live_run(
        [(step, START + step)], {"train/loss": (step, 3 - step / 800), "val/loss": (step[99::100], val)}
    )
    run = replace(run, series={**run.series, "val/loss": replace(run.series["val/loss"], partial=partial)})
    assert [alert.kind for alert in Assessor().assess(run, START + 1600).alerts] == kinds


def test_every_rule_has_its_kind():
    assert {module.name for module in iter_modules(rules.__path__)} == {
        kind.name.lower() for kind in AlertKind
    }
