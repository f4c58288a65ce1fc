"""What looks like trouble in other tools' tables and is none, beside what is."""

import math
from dataclasses import replace

import numpy as np
import pytest

from tests.analysis.test_alerts import alerts_of, run_of
from tuimon.analysis.metrics import figures

NAN = math.nan
TRAIN = np.linspace(2, 1, 12)
VAL = np.array([1, 0.8, 0.6, 0.5, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85])
SCORE = np.linspace(0.2, 0.8, 12)


def kinds(curves, format="csv"):
    return [alert.kind for alert in alerts_of(replace(run_of(curves), format=format))]


@pytest.mark.parametrize(
    "curves",
    [
        {"train/loss": TRAIN, "val/loss": [NAN] * 12, "val/accuracy": [NAN] * 12},
        {"train/loss": TRAIN[:3], "val/loss": [NAN, 1, NAN]},
        {"train/loss": np.ones(40), "val/loss": [1] + [NAN] * 39},
        {"train/loss": [NAN, *TRAIN[1:]], "val/loss": TRAIN},
        {"train/loss": [NAN] * 8 + [1] * 4, "train/reward": SCORE},
        {"train/loss": [1, 1, NAN] * 4, "val/loss": [NAN, NAN, 1] * 4},
    ],
    ids=["no data", "every other", "first only", "opening evaluation", "warm-up", "rows in turn"],
)
def test_nan_that_only_fills_a_cell_is_no_trouble(curves):
    assert kinds(curves) == []


@pytest.mark.parametrize(
    "curves",
    [
        {"train/loss": TRAIN, "val/loss": [NAN] * 12, "val/accuracy": SCORE},
        {"train/loss": TRAIN, "val/loss": [1] * 6 + [NAN] * 6},
        {"train/loss": np.ones(40), "val/loss": [NAN, 1] * 5 + [NAN] * 30},
        {"train/loss": [1, 1, NAN, 1], "val/loss": [1] * 4},
        {"train/loss/g/total": [NAN] * 2, "train/loss/g/kl": [90, 89]},
        {"train/box_loss": [NAN] * 2, "train/cls_loss": [NAN] * 2},
    ],
    ids=["beside a score", "from then on", "overdue", "one epoch", "a total", "every part"],
)
def test_nan_that_was_measured_is_reported(curves):
    assert set(kinds(curves)) == {"nonfinite"}


def test_a_tuimon_run_has_no_cells_to_fill():
    assert kinds({"train/loss": TRAIN, "val/loss": [NAN] * 12}, "tuimon") == ["nonfinite"]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({"val/cls_loss": TRAIN * 2}, []),
        ({"val/cls_loss": np.ones(12), "val/mAP": SCORE}, []),
        ({"val/cls_loss": np.ones(12), "val/mAP": 1 - VAL}, ["overfit"]),
    ],
    ids=["the sum falls", "the score improves", "all gets worse"],
)
def test_a_part_of_a_loss_overfits_only_if_nothing_makes_up_for_it(others, expected):
    assert kinds({"train/box_loss": TRAIN, "val/box_loss": VAL, **others}) == expected


@pytest.mark.parametrize(
    "val",
    [[1.03, 1.02, 1.01, 1, 1, 1, 1.01, 1.02, 1.03, 1.04, 1.04, 1.04], [2, 0.9, 0.2, 0.03, *VAL[4:] / 50]],
    ids=["of its level", "of its fall"],
)
def test_a_rise_too_small_to_act_on_is_not_reported(val):
    assert kinds({"train/loss": TRAIN, "val/loss": val}) == []


@pytest.mark.parametrize(("other", "expected"), [("train/recon_error", []), ("train/lr", ["diverging"])])
def test_a_rising_perplexity_is_no_trouble_beside_a_codebook(other, expected):
    assert kinds({other: np.ones(60), "train/perplexity": np.linspace(20, 300, 60)}) == expected


def test_a_perplexity_that_has_risen_has_no_best():
    run = run_of({"val/perplexity": [20, 90, 300], "val/ppl": [300, 20, 25]})
    assert [figures.best(series) for series in run.series.values()] == [None, (2, 20)]


@pytest.mark.parametrize("name", ["loss", "margin"])
def test_a_stated_direction_overrides_the_name(name):
    series = run_of({f"val/{name}": [1, 3, 2]}).series[f"val/{name}"]
    assert figures.best(replace(series, direction="max")) == (2, 3)


def jumping(factor):
    return np.where(np.arange(500) == 400, factor, 1.0)


@pytest.mark.parametrize(
    "curves",
    [
        pytest.param({"train/loss": [*np.geomspace(2, 0.01, 300), *[0.02] * 100]}, id="a tiny loss doubles"),
        pytest.param({"train/grad_norm": jumping(3)}, id="a steady gradient norm triples once"),
        pytest.param({"train/value_loss": jumping(10)}, id="a critic meets a new reward"),
        pytest.param({"train/d_loss": TRAIN, "val/d_loss": VAL}, id="a discriminator's val loss rises"),
        pytest.param({"train/data_time": np.full(500, 40.0)}, id="the data time is in milliseconds"),
    ],
)
def test_what_healthy_runs_do_raises_nothing(curves):
    assert kinds(curves) == []


@pytest.mark.parametrize(("config", "count"), [({"fp16": True}, 0), ({"fp16": False}, 1)])
def test_gradients_may_overflow_in_half_precision(config, count):
    assert len(alerts_of(run_of({"train/grad_norm": jumping(math.inf)}, config=config))) == count


@pytest.mark.parametrize(("total", "count"), [(2000, 0), (200, 1)])
def test_a_loss_may_climb_from_the_start_while_the_rate_warms_up(total, count):
    curves = {"train/loss": np.geomspace(0.15, 1.5, 100), "train/lr": np.linspace(1e-6, 1e-3, 100)}
    assert len(alerts_of(run_of(curves, total_steps=total))) == count
