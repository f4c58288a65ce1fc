"""The replay of real logs, on which the ETA and the alerts are judged."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from benchmarks import alerts, eta
from benchmarks.real_logs import SHARED, as_of, labelled_run
from benchmarks.simulated import START, live_run
from benchmarks.stalls import first_stall
from tuimon.model.output import Output


def fetched(name):
    if not (SHARED / name).exists():
        is_long = name.startswith("real/long/")  # those are fetched apart, so CI does not require them
        pytest.skip("see benchmarks/data/LONG_RUNS.md" if is_long else "the real logs are not here")
    return labelled_run(name)


def test_a_replayed_run_holds_nothing_that_came_later():
    step = np.arange(1.0, 101)
    curves = {"train/loss": (step, step), "val/loss": (step[9::10], step[9::10]), "test/loss": ([100], [1])}
    past = as_of(replace(live_run([(step, START + step)], curves), remaining_seconds=0), 30)
    assert {key: series.step[-1] for key, series in past.series.items()} == {"train/loss": 30, "val/loss": 20}
    assert (past.step, past.attempts[-1].time[-1], past.remaining_seconds) == (30, START + 30, None)


def paused_run(**fields):
    """Its 50th row came ten minutes late."""
    step = np.arange(1.0, 101)
    return live_run([(step, START + step + 600 * (step >= 50))], {}, **fields)


def test_a_silence_is_replayed_as_the_stall_that_a_viewer_would_have_seen():
    assert first_stall(paused_run()).message.startswith("stalled at step 49")


@pytest.mark.parametrize(("every", "is_stall"), [(200, False), (400, True)])
def test_other_printed_lines_break_a_silence(every, is_stall, tmp_path):
    log = tmp_path / "train.log"
    stamps = (datetime.fromtimestamp(START + second) for second in range(50, 650, every))
    log.write_text("".join(f"{stamp} validating\n" for stamp in stamps))
    assert bool(first_stall(paused_run(format="console", outputs=(Output(str(log)),)))) == is_stall


# A few small logs that rules were made for. The targets over all the logs are the benchmarks' to check.
@pytest.mark.parametrize(("name", "most"), [("detect-1", 0.03), ("detect-2", 0.06), ("pretrain-1", 0.01)])
def test_the_eta_of_a_real_run_is_close_and_its_range_holds(name, most):
    score = eta.score(eta.looks_at(fetched(f"real/long/{name}").run, 20))
    assert score.error < most
    assert score.covered > 0.85


@pytest.mark.parametrize(
    "name",
    ["samples/llamafactory-1", "real/long/rl-4", "real/long/rl-5", "real/folders/csv-segmentation"],
)
def test_a_real_run_raises_the_alerts_of_its_label(name):
    outcome = alerts.replay(fetched(name), looks=20)
    assert (outcome.false, outcome.missed) == ({}, set())
