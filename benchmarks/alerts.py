"""False alarms on healthy runs, and catches of planted troubles: python -m benchmarks.alerts [LOG...]

Logs given as arguments are replayed instead, and every alert that they ever raise is listed.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks import curves
from benchmarks.curves import Maker, Training
from benchmarks.simulated import series_of
from tuimon.analysis.health.assessment import Alert, Assessor
from tuimon.model.run import Run
from tuimon.store.loader import load

SEEDS = 50
LOOKS = 32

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
    # Early looks too, since a short past is where rules go wrong.
    rows = np.concatenate(
        [np.geomspace(2, training.count, looks // 4), np.linspace(2, training.count, looks)]
    )
    return training, first_sightings(training.until(row) for row in np.unique(rows.astype(int)).tolist())


def delay(maker: Maker, kind: str, seed: int, looks: int = LOOKS) -> float | None:
    """From the onset to the alert, as a share of the run; None if it was missed."""
    training, seen = watch(maker, seed, looks)
    steps = [step for step, alert in seen if alert.kind == kind and step > training.onset]
    return (min(steps) - training.onset) / training.count if steps else None


def growing(run: Run, looks: int = 200) -> Iterator[Run]:
    """A loaded log as it was at evenly spaced moments of its newest attempt."""
    if not run.attempts or not len(run.attempts[-1].step):
        return
    newest = run.attempts[-1]
    for rows in np.unique(np.linspace(1, len(newest.step), looks).astype(int)).tolist():
        step = newest.step[:rows].max()
        past = {
            key: (series.step[series.step <= step], series.value[series.step <= step])
            for key, series in run.series.items()
        }
        time = None if newest.time is None else newest.time[:rows]
        attempt = replace(newest, step=newest.step[:rows], time=time)
        yield replace(run, series=series_of(past), attempts=(attempt,), step=int(step))
    yield run


def main(paths: list[str]) -> None:
    if paths:
        for run in (run for path in paths for run in load([path])):
            for _, alert in first_sightings(growing(run)):
                print(f"{run.path}: {alert.kind}: {alert.message}")
        return
    print(f"| Healthy run | Runs of {SEEDS} with any alert |\n|---|---|")
    for name, maker in HEALTHY.items():
        print(f"| {name} | {sum(bool(watch(maker, seed)[1]) for seed in range(SEEDS))} |")
    print(
        f"\n| Trouble | Kind | Caught, of {SEEDS} | Median delay, as a share of the run |\n|---|---|---|---|"
    )
    for name, (maker, kind) in TROUBLES.items():
        delays = [found for seed in range(SEEDS) if (found := delay(maker, kind, seed)) is not None]
        print(f"| {name} | `{kind}` | {len(delays)} | {np.median(delays):.0%} |")


if __name__ == "__main__":
    main(sys.argv[1:])
