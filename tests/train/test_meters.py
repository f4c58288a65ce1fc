import math
import re
import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tuimon
from tuimon.train.meters import results
from tuimon.train.progress import Progress

values = st.floats(-1e6, 1e6) | st.sampled_from([math.nan, math.inf, 0.0, 1.0])
batches = st.lists(
    st.tuples(st.dictionaries(st.sampled_from("abc"), values, min_size=1), st.integers(0, 5)),
    min_size=1,
    max_size=30,
)


def close_to(expected):
    return pytest.approx(expected, nan_ok=True, rel=1e-9, abs=1e-6)


def columns(logged):
    for key in {key for row, _ in logged for key in row}:
        yield key, *np.array([(row[key], weight) for row, weight in logged if key in row]).T


def weighted_mean(column, weights):
    finite = np.isfinite(column)
    return np.average(column[finite], weights=weights[finite]) if weights[finite].sum() else math.nan


@given(batches, st.integers(1, 8), st.booleans())
def test_meters_agree_with_numpy(logged, window, tracked):
    with tempfile.TemporaryDirectory() as run, tuimon.Writer(run, window=window) as writer:
        for row, weight in writer.track(logged) if tracked else logged:
            writer.log(row, weight=weight)
        for key, column, weights in columns(logged):
            meter, recent = writer.meter(f"train/{key}"), column[-window:]
            finite = recent[np.isfinite(recent)]
            median = np.quantile(finite, 0.5, method="lower") if len(finite) else math.nan
            np.testing.assert_equal([meter.last, meter.median], [column[-1], median])
            assert meter.mean == close_to(finite.mean() if len(finite) else math.nan)
            assert meter.global_mean == close_to(weighted_mean(column, weights))


def test_the_median_is_that_of_torch(writer, torch):
    losses = torch.rand(5000, generator=torch.Generator().manual_seed(0))
    for done, loss in enumerate(losses, start=1):
        writer.log({"loss": loss})
        if done < 30 or done == len(losses):
            assert writer.meter("loss").median == losses[:done][-20:].median().item()
    assert writer.meter("loss").global_mean == close_to(losses.double().mean().item())


@given(batches, st.sampled_from(["train", "val"]), st.integers(1, 4))
def test_the_means_of_a_pass_agree_with_numpy(logged, split, accumulate):
    with tempfile.TemporaryDirectory() as run, tuimon.Writer(run) as writer:
        for row, weight in writer.track(logged, split, accumulate=accumulate):
            writer.log(row, weight=weight)
        for key, column, weights in columns(logged):
            assert [one.value for one in writer.history(f"{split}/{key}")] == close_to(
                [weighted_mean(column, weights)]
            )
            if nonfinite := (~np.isfinite(column)).sum():
                assert writer.history(f"{split}/{key}/nonfinite")[0].value == nonfinite


@given(st.lists(values, min_size=1, max_size=15), st.sampled_from(["min", "max"]), st.integers(0, 4))
def test_the_best_epoch_agrees_with_numpy(losses, mode, patience):
    finite = np.where(np.isfinite(losses), losses, np.nan)
    best = -1 if np.isnan(finite).all() else (np.nanargmin if mode == "min" else np.nanargmax)(finite)
    with tempfile.TemporaryDirectory() as run, tuimon.Writer(run) as writer:
        for epoch, loss in enumerate(losses):
            writer.log({"loss": loss}, split="val", epoch=epoch)
        ranked = writer.ranked("val/loss", mode)
        assert sorted(one.epoch for one in ranked) == list(range(len(losses)))
        assert ranked[0].epoch == max(best, 0)
        assert writer.is_best("val/loss", mode) == (best == len(losses) - 1)
        assert writer.should_stop("val/loss", patience, mode) == (len(losses) - 1 - best > patience)


def test_a_meter_follows_the_step_in_hand(writer):
    seen = []
    for loss in writer.track([1, 3, 5, 7], accumulate=2):
        writer.log({"loss": loss})
        seen.append((writer.meter("train/loss").last, writer.meter("train/loss").global_mean))
    assert seen == [(1, 1), (2, 2), (5, 3), (6, 4)]


def test_an_unknown_key_lists_those_there_are(writer):
    writer.log({"loss": 1, "val/acc": 1})
    with pytest.raises(KeyError, match=r"'val/los'.*val/acc"):
        writer.is_best("val/los")
    with pytest.raises(KeyError, match=r"'los'.*train/loss, val/acc"):
        writer.meter("los")
    with pytest.raises(ValueError, match="mode"):
        writer.ranked("val/acc", "highest")


def test_the_mean_of_the_last_epochs(writer):
    for loss in (9, 2, math.nan, 4):
        writer.log({"val/loss": loss})
    assert writer.mean_of_last("val/loss", 3) == 3


def test_a_very_long_history_is_bounded_and_keeps_its_best(writer, monkeypatch):
    monkeypatch.setattr(results, "MOST_RESULTS", 20)
    for loss in [5, 0, 9] + [5] * 100:
        writer.log({"val/loss": loss})
    assert len(writer.history("val/loss")) <= 20
    assert (writer.ranked("val/loss")[0].value, writer.ranked("val/loss", "max")[0].value) == (0, 9)


def test_the_summary_is_one_line_of_what_is_known(run):
    with tuimon.Writer(run, total_steps=10) as writer:
        assert writer.summary() == "train  step 0/10 (0%)"
        for step, loss in enumerate([1, 2, 9]):
            writer.log({"loss": loss, "a\nb": math.nan if step == 2 else 1, "val/acc": loss}, step=step)
        assert re.fullmatch(r"train  step 2/10 \(30%\)  ETA \d+s  loss 2  a\\nb nan", writer.summary())
        assert writer.summary("val", keys=["val/acc", "later"]).endswith("s  acc 9")


def test_a_wide_split_is_bounded_as_a_whole_and_costs_no_other_its_history(writer, monkeypatch):
    monkeypatch.setattr(results, "MOST_RESULTS_OF_SPLIT", 2000)
    for step in range(500):
        writer.log({f"block{number}": step for number in range(10)}, split="layers")
        writer.log({"val/loss": step})
    assert len(writer.history("layers/block0")) <= 200
    assert (writer.ranked("layers/block0")[0].value, len(writer.history("val/loss"))) == (0, 500)


@pytest.mark.parametrize(
    ("slow_steps", "eta"), [({2}, "1m 40s"), ({2, 50}, "1m 40s"), (range(10, 101, 10), "1h")]
)
def test_the_eta_leaves_out_pauses_that_do_not_recur(slow_steps, eta):
    progress, now = Progress(200, None, None), 0
    progress.note_first_row(1, now)
    for step in range(2, 101):
        now += 400 if step in slow_steps else 1
        progress.note_row(True, step, now)
    assert f"ETA {eta}" in progress.line("train", 100, None, now, {})
