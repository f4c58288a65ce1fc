"""The replay of real logs, on which the ETA and the alerts are judged."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import alerts, eta
from benchmarks.real_logs import LABELS, as_of, labelled_runs
from benchmarks.simulated import START, live_run


def test_a_replayed_run_holds_nothing_that_came_later():
    step = np.arange(1.0, 101)
    curves = {"train/loss": (step, step), "val/loss": (step[9::10], step[9::10]), "test/loss": ([100], [1])}
    past = as_of(replace(live_run([(step, START + step)], curves), remaining_seconds=0), 30)
    assert {key: series.step[-1] for key, series in past.series.items()} == {"train/loss": 30, "val/loss": 20}
    assert (past.step, past.attempts[-1].time[-1], past.remaining_seconds) == (30, START + 30, None)


@pytest.mark.skipif(not LABELS.exists(), reason="the real logs are not here")
def test_the_logs_that_were_tuned_on_meet_the_targets():
    runs = labelled_runs(held_out=False)
    scores = [eta.score(looks) for real in runs if (looks := eta.looks_at(real.run, 20))]
    assert np.median([score.error for score in scores]) < 0.02
    assert np.mean([score.covered for score in scores]) > 0.85
    assert np.median([score.width for score in scores]) < 0.25
    outcomes = [alerts.replay(real, looks=20) for real in runs]
    assert np.mean([bool(outcome.false) for outcome in outcomes]) <= 0.05
    assert sum(len(outcome.right) for outcome in outcomes) > 2 * sum(
        len(outcome.missed) for outcome in outcomes
    )
