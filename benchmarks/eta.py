"""The ETA's error on real logs as they grew, then on simulated runs: python -m benchmarks.eta [LOG...]

Logs given as arguments are replayed instead.
"""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.paces import SCENARIOS, measure, random_scenario
from benchmarks.real_logs import RealRun, as_of, sets_of_runs
from tuimon.analysis.health.assessment import Assessor
from tuimon.model.run import Run

SEEDS, LOOKS = 5, 60
MIN_ROWS, MIN_SECONDS = 20, 600
END = 0.98  # of a log's rows


class Score(NamedTuple):
    """How the ETA did on one run, between 10% and 90% of its steps."""

    error: float  # the mean absolute one, as a share of the true time left
    naive: float  # the same for elapsed / done x left
    covered: float  # the share of looks at which the truth was within the range
    width: float  # the median of the range's, as a share of the ETA
    sure: float  # the share of looks at which one figure was shown in place of the range
    sure_and_wrong: float  # the share at which that figure was off by over 10%


class Look(NamedTuple):
    """A run at one moment, and the seconds that it had left."""

    run: Run
    truth: float
    naive: float


def looks_at(run: Run, count: int = LOOKS) -> list[Look]:
    """The newest attempt as it grew, if it is long enough."""
    attempt = run.attempts[-1]
    if attempt.time is None or len(timed := np.flatnonzero(np.isfinite(attempt.time))) < MIN_ROWS:
        return []
    step, time = np.maximum.accumulate(attempt.step)[timed], attempt.time[timed]
    # No estimate can foresee the hours for which a job was down, so they do not count as time left.
    trained = time - sum(seconds * (time >= end) for end, seconds in attempt.outages)
    if trained[-1] - trained[0] < MIN_SECONDS:
        return []
    # Few logs show how long their closing evaluation took, so the total is put a little before it.
    last = min(int(END * len(step)), len(step) - 3)
    run = replace(run, total_steps=as_of(run, timed[last] + 1).step, epochs=None)
    # A little off, so that looks do not fall in step with pauses.
    places = 0.1 + 0.8 * (np.arange(count) + np.random.default_rng(0).random(count)) / count
    rows = np.unique(step.searchsorted(step[0] + places * (step[last] - step[0])))
    return [
        Look(
            as_of(run, timed[row] + 1),
            trained[last] - trained[row],
            (trained[row] - trained[0]) / (step[row] - step[0]) * (step[last] - step[row]),
        )
        for row in rows[step[rows] < step[last]].tolist()
    ]


def score(looks: list[Look]) -> Score:
    """A look with no ETA counts as an error of 100%."""
    assessor, found = Assessor(), []
    for run, truth, naive in looks:
        if eta := assessor.assess(run, run.vitals.last_step_at or 0).eta:
            error, width = abs(eta.seconds / truth - 1), (eta.high - eta.low) / eta.seconds
            range_holds = eta.low <= truth <= eta.high
            is_misleading = eta.sure and error > 0.1
            found.append(Score(error, abs(naive / truth - 1), range_holds, width, eta.sure, is_misleading))
        else:
            found.append(Score(1, abs(naive / truth - 1), 0, np.inf, 0, 0))
    return Score(*np.mean(found, axis=0))._replace(width=float(np.median([look.width for look in found])))


def print_real(sets: dict[str, list[RealRun]]) -> None:
    found = {
        title: {real.name: score(looks) for real in runs if (looks := looks_at(real.run))}
        for title, runs in sets.items()
    }
    columns = "elapsed / done | Truth in range | Width"
    print(f"| Real runs | Runs | Median error | {columns} | Sure, and off by over 10% |\n{'|---' * 7}|")
    for title, scores in found.items():
        if scores:
            median, mean = (Score(*average([*scores.values()], axis=0)) for average in (np.median, np.mean))
            cells = _cells(median._replace(covered=mean.covered))
            print(f"| {title} | {len(scores)} | {cells} | {mean.sure_and_wrong / (mean.sure or 1):.0%} |")
    for title, scores in found.items():
        print(f"\n| {title} | Error | {columns} |\n{'|---' * 5}|")
        for name in sorted(scores, key=scores.__getitem__):
            print(f"| {name} | {_cells(scores[name])} |")
    print()


def _cells(found: Score) -> str:
    return f"{found.error:.1%} | {found.naive:.1%} | {found.covered:.0%} | {found.width:.0%}"


def print_simulated() -> None:
    print("| Scenario | Error | elapsed / done | Truth in range |\n|---|---|---|---|")
    for name, (scenario, _) in SCENARIOS.items():
        ours, naive, covered = np.mean([measure(scenario, seed) for seed in range(SEEDS)], axis=0)
        print(f"| {name} | {ours:.1%} | {naive:.1%} | {covered:.0%} |")
    mixed = [measure(random_scenario(seed), seed, 50).ours for seed in range(200)]
    median, high, worst = np.quantile(mixed, [0.5, 0.95, 1])
    print(f"\n200 random mixes: median {median:.1%}, 95th percentile {high:.1%}, worst {worst:.1%}")


def main(paths: list[str]) -> None:
    if sets := sets_of_runs(paths):
        print_real(sets)
    if not paths:
        print_simulated()


if __name__ == "__main__":
    main(sys.argv[1:])
