"""The alerts that real logs raise as they grow, then simulated runs: python -m benchmarks.alerts [LOG...]

Logs given as arguments are replayed instead, and every alert that they ever raise is listed.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

import numpy as np

from benchmarks import curves
from benchmarks.curves import Maker, Training
from benchmarks.real_logs import RealRun, as_of, sets_of_runs
from benchmarks.stalls import first_stall
from tuimon.analysis.health.assessment import Alert, Assessor
from tuimon.model.run import Run
from tuimon.store.loader import load

SEEDS = 50
LOOKS, REAL_LOOKS = 32, 200

HEALTHY = {
    "plain, with warm-up and cosine decay": curves.plain,
    "small noisy batches": curves.small_batches,
    "heavy-tailed noise": curves.heavy_tails,
    "drifting noise, growing gradients": curves.drifting_noise,
    "warm restarts": curves.warm_restarts,
    "cyclic learning rate": curves.cyclic_rate,
    "loss near zero": curves.loss_near_zero,
    "loss below zero": curves.negative_loss,
    "a part of the loss phased in": curves.phased_in_part,
    "GAN": curves.gan,
    "reinforcement learning": curves.reinforcement,
    "NaN by design, mixed precision": curves.undefined_by_design,
    "compile, validation and loader pauses": curves.pauses,
    "2 to 8 even ranks": curves.even_ranks,
}
TROUBLES = {
    "one NaN in the loss": (curves.one_nan, "nonfinite"),
    "gradient norm stays infinite": (curves.lasting_nan, "nonfinite"),
    "loss jumps 4x to 50x": (curves.loss_spike, "spike"),
    "gradient norm jumps 10x to 1,000x": (curves.gradient_spike, "spike"),
    "loss climbs 4x or more": (curves.climbing_loss, "diverging"),
    "loss falls back to chance": (curves.collapse, "diverging"),
    "gradient norm climbs 100x or more": (curves.exploding_gradients, "diverging"),
    "val loss climbs 1.2x to 2.5x": (curves.overfitting, "overfit"),
    "steps 1.4x to 5x slower": (curves.slower_steps, "slowdown"),
    "data is 55% to 95% of the step": (curves.starved, "input-bound"),
    "one rank 1.5x to 4x slower": (curves.slow_rank, "straggler"),
    "one rank waits for data": (curves.starved_rank, "straggler"),
}


def first_sightings(runs: Iterable[Run]) -> list[tuple[int, Alert]]:
    """Each alert that a viewer of the growing run would ever see, with the step at which it appeared."""
    assessor, seen = Assessor(), {}
    for run in runs:
        for alert in assessor.assess(run, run.vitals.last_activity_at or 0).alerts:
            seen.setdefault(alert.id, (run.step or 0, alert))
    return list(seen.values())


def watch(maker: Maker, seed: int, looks: int = LOOKS) -> tuple[Training, list[tuple[int, Alert]]]:
    training = Training(seed)
    maker(training)
    return training, first_sightings(map(training.until, _moments(training.count, looks)))


def delay(maker: Maker, kind: str, seed: int, looks: int = LOOKS) -> float | None:
    """From the onset to the alert, as a share of the run; None if it was missed."""
    training, seen = watch(maker, seed, looks)
    steps = [step for step, alert in seen if alert.kind == kind and step > training.onset]
    return (min(steps) - training.onset) / training.count if steps else None


def growing(run: Run, looks: int = REAL_LOOKS) -> Iterator[Run]:
    """A loaded log as it was at moments of its newest attempt, and at last whole."""
    count = len(run.attempts[-1].step)
    for rows in _moments(count, looks) if count else ():
        yield as_of(run, rows)
    yield run


def _moments(rows: int, looks: int) -> list[int]:
    """Evenly spaced numbers of rows. Early ones too, since a short past is where rules go wrong."""
    moments = np.concatenate([np.geomspace(2, rows, looks // 4), np.linspace(2, rows, looks)])
    found: list[int] = np.unique(moments.astype(int)).tolist()
    return found


class Outcome(NamedTuple):
    """The kinds of alert that a real run ever raised, each with its first message, against its labels."""

    name: str
    right: dict[str, str]
    arguable: dict[str, str]
    false: dict[str, str]
    missed: frozenset[str]


def replay(real: RealRun, looks: int = REAL_LOOKS) -> Outcome:
    sightings = first_sightings(growing(real.run, looks))
    raised = {str(alert.kind): alert.message for _, alert in reversed(sightings)}
    if stall := first_stall(real.run):
        raised[stall.kind] = stall.message

    def among(kinds: Set[str]) -> dict[str, str]:
        return {kind: message for kind, message in raised.items() if kind in kinds}

    false = among(raised.keys() - real.troubles - real.arguable)
    return Outcome(real.name, among(real.troubles), among(real.arguable), false, real.troubles - set(raised))


def print_real(sets: dict[str, list[RealRun]]) -> None:
    outcomes = {title: [replay(real) for real in runs] for title, runs in sets.items()}
    print(f"| Real runs | Runs | With a false alert | Precision | Recall | Arguable |\n{'|---' * 6}|")
    for title, found in outcomes.items():
        right, arguable, false, missed = (
            sum(len(outcome[part]) for outcome in found) for part in range(1, 5)
        )
        alarmed = sum(bool(outcome.false) for outcome in found)
        shares = f"{right} of {right + false} | {right} of {right + missed}"
        print(f"| {title} | {len(found)} | {alarmed} | {shares} | {arguable} |")
    for title, found in outcomes.items():
        print(f"\n{title}:")
        for name, right_ones, arguable_ones, false_ones, missed_kinds in found:
            for verdict, alerts in {
                "right": right_ones,
                "arguable": arguable_ones,
                "FALSE": false_ones,
            }.items():
                for message in alerts.values():
                    print(f"- {name}: {verdict}: {message}")
            for kind in sorted(missed_kinds):
                print(f"- {name}: MISSED: {kind}")
    print()


def print_simulated() -> None:
    print(f"| Healthy run | Runs of {SEEDS} with any alert |\n|---|---|")
    for name, maker in HEALTHY.items():
        print(f"| {name} | {sum(bool(watch(maker, seed)[1]) for seed in range(SEEDS))} |")
    print(
        f"\n| Trouble | Kind | Caught, of {SEEDS} | Median delay, as a share of the run |\n|---|---|---|---|"
    )
    for name, (maker, kind) in TROUBLES.items():
        delays = [found for seed in range(SEEDS) if (found := delay(maker, kind, seed)) is not None]
        print(f"| {name} | `{kind}` | {len(delays)} | {np.median(delays):.0%} |")


def main(paths: list[str]) -> None:
    for run in load(paths) if paths else ():
        for _, alert in first_sightings(growing(run) if run.attempts else [run]):
            print(f"{run.path}: {alert.kind}: {alert.message}")
    if not paths:
        if sets := sets_of_runs([]):
            print_real(sets)
        print_simulated()


if __name__ == "__main__":
    main(sys.argv[1:])
