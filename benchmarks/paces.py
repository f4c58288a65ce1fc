"""Seeded clocks of runs whose true end is known, and the ETA's error on them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchmarks.simulated import START, live_run
from tuimon.analysis.health.assessment import Assessor
from tuimon.model.arrays import Floats

LOOKS = 150


@dataclass(frozen=True)
class Scenario:
    steps: int = 20_000
    pace: float = 0.2
    noise: float = 0.1
    compile: float = 0  # seconds, in each attempt
    warm_up: int = 0  # steps that are 3 times slower, in each attempt
    validation: tuple[float, int] | None = None  # seconds, and its period in steps
    checkpoint: tuple[float, int] | None = None
    pause_noise: float = 0.03
    change: tuple[float, int] | None = None  # a factor, and the step from which it holds
    slow_spell: tuple[int, int] | None = None  # steps between which the run is twice as slow
    hiccups: tuple[float, float] | None = None  # mean seconds, and the chance in a step
    outage: int | None = None  # the step after which two hours pass
    restarts: bool = True  # the outage begins a new attempt; if not, it is a gap in one log
    log_every: int = 1
    tick: float = 0.001  # of the clock

    @property
    def judged_from(self) -> float:
        events = [self.outage or 0, (self.change or (0, 0))[1], (self.slow_spell or (0, 0))[1]]
        return max(0.1 * self.steps, *events)


_TOGETHER = Scenario(compile=300, warm_up=200, validation=(90, 1000), checkpoint=(25, 500), outage=8000)

# Each with the error that it must stay under.
SCENARIOS = {
    "steady": (Scenario(), 0.03),
    "300 s compile, then 200 steps 3x slower": (Scenario(compile=300, warm_up=200), 0.03),
    "90 s validation every 1,000 steps": (Scenario(validation=(90, 1000)), 0.03),
    "25 s checkpoint every 500 steps": (Scenario(checkpoint=(25, 500)), 0.03),
    "1.6x slower from step 6,000": (Scenario(change=(1.6, 6000)), 0.03),
    "restart after a 2 h outage": (Scenario(outage=8000), 0.03),
    "compile, validation, checkpoint and restart": (_TOGETHER, 0.05),
    "the same, logged every 50 steps": (replace(_TOGETHER, log_every=50), 0.05),
    "the same, with a clock of whole seconds": (replace(_TOGETHER, tick=1), 0.05),
    "the same, in one log with no sign of the restart": (replace(_TOGETHER, restarts=False), 0.08),
    "validation every 1,300 steps, checkpoint every 700": (
        Scenario(validation=(60, 1300), checkpoint=(40, 700), pause_noise=0.15),
        0.03,
    ),
    "validation, then twice as fast from step 9,000": (
        Scenario(validation=(90, 1000), change=(0.5, 9000)),
        0.03,
    ),
    "twice as slow for 1,000 steps, once": (Scenario(slow_spell=(4000, 5000)), 0.03),
    "random 10 s hiccups, one step in 200": (Scenario(hiccups=(10, 0.005)), 0.12),  # mostly chance
    "60 epochs, one row each, validation every fifth": (
        Scenario(steps=60, pace=300, noise=0.03, compile=200, validation=(200, 5)),
        0.03,
    ),
    "1,000,000 steps of 10 ms, validation every 40,000": (
        Scenario(steps=1_000_000, pace=0.01, compile=60, validation=(120, 40_000), checkpoint=(2, 1000)),
        0.03,
    ),
}


class History(NamedTuple):
    step: Floats
    time: Floats
    end: float
    restart_row: int = 0  # the first row of the second attempt
    evaluated: Floats = np.empty(0)


class Errors(NamedTuple):
    """Mean absolute errors, as shares of the true time left."""

    ours: float
    naive: float  # of elapsed / done x left
    covered: float  # the share of looks at which the truth was within the range


def simulate(scenario: Scenario, seed: int) -> History:
    random = np.random.default_rng(seed)
    step = np.arange(1.0, scenario.steps + 1)
    took = scenario.pace * random.lognormal(-(scenario.noise**2) / 2, scenario.noise, scenario.steps)
    if scenario.change:
        took[scenario.change[1] :] *= scenario.change[0]
    if scenario.slow_spell:
        took[slice(*scenario.slow_spell)] *= 2
    for start in {0, scenario.outage or 0}:
        took[start : start + scenario.warm_up] *= 3
        took[start] += scenario.compile + (7200 if start else 0)
    if scenario.hiccups:
        seconds, chance = scenario.hiccups
        took += (random.random(scenario.steps) < chance) * random.exponential(seconds, scenario.steps)
    after = np.zeros(scenario.steps)  # the pause that follows each step's row
    for seconds, period in filter(None, (scenario.validation, scenario.checkpoint)):
        due = after[period - 1 :: period]
        due += seconds * random.lognormal(0, scenario.pause_noise, len(due))
    time = START + np.cumsum(took + after) - after
    rows = slice(scenario.log_every - 1, None, scenario.log_every)
    return History(
        step[rows],
        np.floor(time[rows] / scenario.tick) * scenario.tick,
        time[-1] + after[-1],
        (scenario.outage or 0) // scenario.log_every * scenario.restarts,
        step[step % scenario.validation[1] == 0] if scenario.validation else np.empty(0),
    )


def errors(history: History, total: int, judged_from: float, looks: int = LOOKS) -> Errors:
    """Between `judged_from` and 90% of the run. A look with no ETA counts as an error of 100%."""
    step, time, end, restart, evaluated = history
    first, last = np.searchsorted(step, [judged_from, 0.9 * total], side="right")
    first = max(first, restart + 1)  # two rows make a pace
    assessor, found = Assessor(), []
    # The middle of each share of the rows, a little off, so that looks do not fall in step with pauses.
    places = (np.arange(looks) + np.random.default_rng(0).random(looks)) / looks
    for row in np.unique((first + places * (last - first)).astype(int)):
        bounds = [(0, restart), (restart, row + 1)] if restart else [(0, row + 1)]
        done = evaluated[evaluated < step[row]]
        clocks = [(step[a:b], time[a:b]) for a, b in bounds]
        run = live_run(clocks, {"val/score": (done, done)}, total_steps=total)
        eta, truth = assessor.assess(run, time[row]).eta, end - time[row]
        naive = (time[row] - time[0]) / (step[row] - step[0]) * (total - step[row])
        ours = abs(eta.seconds / truth - 1) if eta else 1
        found.append((ours, abs(naive / truth - 1), bool(eta and eta.low <= truth <= eta.high)))
    return Errors(*np.mean(found, axis=0))


def measure(scenario: Scenario, seed: int, looks: int = LOOKS) -> Errors:
    return errors(simulate(scenario, seed), scenario.steps, scenario.judged_from, looks)


def random_scenario(seed: int) -> Scenario:
    """Any mix of the troubles, with periods and sizes drawn from wide ranges."""
    random = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    def maybe() -> bool:
        return bool(random.random() < 0.5)

    steps, pace = int(between(3000, 200_000)), between(0.02, 3)

    def pause() -> tuple[float, int]:
        period = int(steps / between(10, 100))
        return period * pace * between(0.03, 0.8), period

    event = int(steps * random.uniform(0.15, 0.6))
    changes = maybe()
    return Scenario(
        steps,
        pace,
        noise=between(0.02, 0.4),
        compile=between(20, 900) * maybe(),
        warm_up=int(steps * between(0.002, 0.02)) * maybe(),
        validation=pause() if maybe() else None,
        checkpoint=pause() if maybe() else None,
        pause_noise=between(0.01, 0.15),
        change=(between(0.4, 3), event) if changes and maybe() else None,
        outage=event if not changes and maybe() else None,
        log_every=int(random.choice([1, 1, 10, 25])),
        tick=float(random.choice([0.001, 0.001, 1])),
    )
