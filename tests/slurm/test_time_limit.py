import numpy as np
import pytest

from benchmarks.simulated import START, live_run
from tuimon.analysis.health.assessment import Assessor
from tuimon.model.job import Job
from tuimon.model.run import Vitals

STEPS = np.arange(1.0, 1001)
NOW = START + STEPS[-1]


def assessed(seconds_left):
    """A run with 9,000 steps of a second each to go."""
    job = Job("7", "RUNNING", NOW, ends_at=NOW + seconds_left)
    vitals = Vitals(process_alive=True, last_step_at=NOW, last_activity_at=NOW)
    run = live_run([(STEPS, START + STEPS)], {}, vitals=vitals, total_steps=10_000, job=job)
    return Assessor().assess(run, NOW)


def test_a_run_that_fits_raises_nothing():
    assert assessed(9100).alerts == ()


@pytest.mark.parametrize(("seconds_left", "verb"), [(3600, "will"), (8990, "may only")])
def test_the_alert_names_the_step_and_how_sure_that_is(seconds_left, verb):
    [alert] = assessed(seconds_left).alerts
    assert alert.step == pytest.approx(1000 + seconds_left, abs=5)
    assert alert.message.endswith(f"it {verb} reach step {alert.step:,} of 10,000")
