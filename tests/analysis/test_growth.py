"""The alerts `memory` and `disk`, on simulated readings that are thinned out as real ones are."""

import numpy as np
import pytest

from benchmarks.simulated import START, live_run
from tuimon.analysis import humanize
from tuimon.analysis.health.assessment import Assessor
from tuimon.host.resources import LONGEST_INTERVAL, MOST_READINGS, SHORTEST_INTERVAL
from tuimon.model.checkpoint import Checkpoint
from tuimon.model.resources import Resources

GIB, HOUR = 2.0**30, 3600
LIMIT, TOTAL = 64, 10 * HOUR  # GiB, and steps of one second


def readings(age):
    times = [0.0]
    while times[-1] < age:
        times.append(times[-1] + np.clip(times[-1] / 60, SHORTEST_INTERVAL, LONGEST_INTERVAL))
    spaced = np.geomspace(1, len(times), MOST_READINGS).round().astype(int)
    return np.array(times)[-np.unique(spaced)[::-1]] if len(times) > MOST_READINGS else np.array(times)


def alerts_at(age, *, memory=None, disk=None, sharers=1, seed=0, **fields):
    """`memory` and `disk` give the GiB in use at each age."""
    time, noise = readings(age), np.random.default_rng(seed)
    used, filled = (
        ((curve(time) if curve else 8) + noise.normal(0, 0.01, len(time))) * GIB for curve in (memory, disk)
    )
    free = LIMIT * GIB - sharers * used, LIMIT * GIB - filled
    resources = Resources("n1", START + time, np.ones(len(time)), used, *free, 8, LIMIT * GIB, "cgroup")
    step = np.arange(1.0, age)
    run = live_run([(step, START + step)], {}, **{"total_steps": TOTAL, "resources": resources, **fields})
    return Assessor().assess(run, run.vitals.last_step_at).alerts


def ever(**arguments):
    return {
        alert.kind
        for seed, age in enumerate(np.geomspace(10, TOTAL - 1, 80))
        for alert in alerts_at(age, seed=seed, **arguments)
    }


def leak(time):
    return 4 + 12 * time / HOUR


def test_a_leak_says_when_it_will_meet_the_limit():
    [alert] = alerts_at(HOUR, memory=leak)
    assert alert.message.startswith("memory grows by 205 MiB a minute: it will reach the cgroup's 64 GiB in")
    assert alert.step == pytest.approx(5 * HOUR, rel=0.02)


@pytest.mark.parametrize(
    "memory",
    [
        lambda time: leak(time) + 2 * (time % 60) / 60,
        lambda time: leak(time) + 5 * (time % 600 > 540),
        lambda time: 4 + np.maximum(time - 1.5 * HOUR, 0) * 20 / HOUR,
        lambda time: 4 + 2 * (time // 500),
    ],
    ids=["under a sawtooth", "with evaluations", "that begins late", "at each epoch"],
)
def test_other_leaks_are_found(memory):
    assert [alert.kind for alert in alerts_at(2 * HOUR, memory=memory)] == ["memory"]


def test_ranks_that_leak_together_meet_the_limit_sooner():
    [alert] = alerts_at(HOUR, memory=lambda time: leak(time) / 4, sharers=4, world_size=4)
    assert alert.step == pytest.approx(5 * HOUR, rel=0.02)


@pytest.mark.parametrize(
    "memory",
    [
        lambda time: 4 + 3 * time / HOUR,
        lambda time: 4 + 30 * (1 - np.exp(-time / 20)),
        lambda time: 4 + 6 * (1 - np.exp(-time / 300)),
        lambda time: 4 + np.minimum(time, 600) / 200,
        lambda time: 4 + 2 * np.log1p(time / 10),
        lambda time: 4 + 40 * (time % 25) / 25,
        lambda time: 4 + 3 * (time % 900) / 900,
        lambda time: 4 + 40 * (time > 1000),
    ],
    ids=["slow", "loading", "warm-up", "buffer", "fragments", "sawtooth", "long sawtooth", "one leap"],
)
def test_growth_that_will_not_meet_the_limit_raises_nothing(memory):
    assert ever(memory=memory) == set()


def test_a_tooth_is_no_leak_once_one_has_been_seen():
    for age in range(1000, 5000, 100):
        assert not alerts_at(age, memory=lambda time: 4 + 50 * (time % 900) / 900)


def test_a_cache_may_fill_in_the_first_epoch():
    assert ever(memory=lambda time: 4 + 40 * np.minimum(time / HOUR, 1), epochs=10) == set()


def test_without_a_total_only_a_near_limit_counts():
    assert not alerts_at(HOUR, memory=leak, total_steps=None)
    assert alerts_at(3 * HOUR, memory=leak, total_steps=None)[0].step is None


def test_checkpoints_that_pile_up_fill_the_disk():
    [alert] = alerts_at(2 * HOUR, disk=lambda time: 2 * (time // 600))
    assert alert.kind == "disk"
    assert alert.step == pytest.approx(32 * 600, rel=0.15)


def test_checkpoints_that_rotate_do_not():
    assert ever(disk=lambda time: 10 * np.minimum(time // 600, 3) + 10 * (time % 600 > 560)) == set()


@pytest.mark.parametrize(("kept", "kinds"), [(10, []), (40, ["disk"]), (None, ["disk"])])
def test_the_config_tells_of_a_rotation_that_has_yet_to_begin(kept, kinds):
    saved = tuple(Checkpoint(step, f"/{step}", START + step) for step in range(600, 5000, 600))
    known = {"checkpoints": saved, "config": {"save_total_limit": kept}}
    assert [alert.kind for alert in alerts_at(5000, disk=lambda time: 2 * (time // 600), **known)] == kinds


def test_sizes():
    sizes = [humanize.size(count) for count in (0, 1000, 3.2 * GIB, 64 * GIB, np.nan)]
    assert sizes == ["0 B", "1000 B", "3.2 GiB", "64 GiB", "n/a"]
