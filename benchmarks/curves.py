"""Seeded training runs: healthy ones of many sorts, and ones with a trouble planted at a known step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from benchmarks.simulated import START, live_run, series_of
from tuimon.model.arrays import Floats
from tuimon.model.run import Attempt, Rank, Run


@dataclass
class Training:
    """A plain healthy run, with its length, levels and noise drawn at random. The makers below alter it."""

    seed: int
    train: dict[str, Floats] = field(default_factory=dict)
    val: dict[str, Floats] = field(default_factory=dict)
    ranks: list[dict[str, Floats]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)
        self.count = int(self.between(400, 40_000))
        self.step = np.arange(1.0, self.count + 1)
        self.share = self.step / self.count
        self.onset = int(self.count * self.random.uniform(0.3, 0.7))  # the row of a planted trouble
        self.noise = self.between(0.02, 0.25)
        floor = self.between(0.05, 0.6)
        self.level = self.between(0.5, 10) * (floor + (1 - floor) * np.exp(-self.share * self.between(4, 30)))
        self.took = self.between(0.2, 2) * self.jitter(0.1)
        every = self.count // int(self.between(20, 100))
        self.evaluated = slice(every - 1, None, every)
        self.train = {
            "loss": self.level * self.jitter(self.noise),
            "grad_norm": self.between(0.1, 10) * self.jitter(self.between(0.05, 0.4)),
            "lr": 1e-3 * np.minimum(self.share * 30, 1) * (1.01 + np.cos(np.pi * self.share)) / 2,
            "data_time": self.took * self.between(0.01, 0.3),
        }
        self.val = {"loss": 1.1 * self.level * self.jitter(self.between(0.003, 0.05))}

    def between(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def jitter(self, size: float) -> Floats:
        return self.random.lognormal(0, size, self.count)

    def wander(self, size: float, memory: float) -> Floats:
        """Noise of this deviation that keeps its course for about `memory` steps."""
        kernel = np.exp(-np.arange(int(5 * memory)) / memory)
        white = self.random.normal(0, size / np.linalg.norm(kernel), self.count + len(kernel) - 1)
        return np.convolve(white, kernel, "valid")

    def ramp(self, size: float) -> Floats:
        """1 up to the onset, and then rising evenly in proportion to `size` at the end."""
        return size ** np.maximum((self.step - self.onset) / (self.count - self.onset), 0)

    def until(self, rows: int) -> Run:
        step, time = self.step[:rows], START + np.cumsum(self.took[:rows])
        curves = {f"train/{name}": (step, value[:rows]) for name, value in self.train.items()}
        curves["train/step_time"] = step, self.took[:rows]
        for name, value in self.val.items():
            curves[f"val/{name}"] = step[self.evaluated], value[:rows][self.evaluated]
        vitals = live_run([(step, time)], {}).vitals
        ranks = []
        for number, timings in enumerate(self.ranks):
            series = series_of({f"train/{name}": (step, value[:rows]) for name, value in timings.items()})
            ranks.append(Rank(number, f"node{number}", rows, vitals, series, Attempt(1, step, time)))
        return live_run([(step, time)], curves, total_steps=self.count, ranks=tuple(ranks))


Maker = Callable[[Training], None]


def plain(run: Training) -> None:
    """Training as it is drawn."""


def small_batches(run: Training) -> None:
    shape = run.between(1, 8)
    run.train["loss"] = run.level * run.random.gamma(shape, 1 / shape, run.count)
    run.train["grad_norm"] *= run.jitter(run.between(0.4, 1))
    run.val["loss"] *= run.jitter(0.08)


def heavy_tails(run: Training) -> None:
    run.train["loss"] = run.level * (1 + 0.05 * np.abs(run.random.standard_t(4, run.count)))
    run.train["grad_norm"] *= 1 + run.random.pareto(4, run.count)


def drifting_noise(run: Training) -> None:
    drift = np.exp(run.wander(0.08, run.between(5, 100)))
    run.train["loss"] *= drift
    run.train["grad_norm"] *= drift * (1 + run.share * run.between(0.5, 4))
    run.took *= np.exp(run.wander(0.05, 50))


def warm_restarts(run: Training) -> None:
    cycle = (1 + np.cos(np.pi * (run.share * run.between(2.5, 8) % 1))) / 2
    lift = 1 + cycle * run.between(0.2, 1.5)
    run.train |= {"loss": run.train["loss"] * lift, "lr": 1e-3 * (cycle + 0.01)}
    run.val["loss"] *= lift


def cyclic_rate(run: Training) -> None:
    cycle = np.abs((run.share * run.between(1, 6) + 0.5) % 1 - 0.5) * 2
    lift = 1 + cycle * run.between(0.1, 0.8)
    run.train |= {"loss": run.train["loss"] * lift, "lr": 1e-3 * (cycle + 0.05)}
    run.val["loss"] *= lift


def loss_near_zero(run: Training) -> None:
    run.train["loss"] = 2.3 * np.exp(-run.share * run.between(4, 9)) * run.jitter(0.2 + run.share)
    run.train["grad_norm"] *= run.train["loss"] ** 0.5


def gan(run: Training) -> None:
    run.val = {}
    for name, drift in (("d_loss", -1), ("g_loss", 1.5)):
        run.train[name] = np.exp(run.wander(0.5, run.between(3, 200)) + drift * run.share) * run.jitter(0.3)
    run.train["loss"] = run.train["d_loss"] + run.train["g_loss"]


def reinforcement(run: Training) -> None:
    run.val = {"reward": 200 * run.share + run.wander(60, 20)}
    run.train |= {
        "episode_reward": 200 * run.share - 50 + run.wander(60, 50),
        "policy_loss": run.wander(0.02, 3),
        "value_loss": np.exp(4 * run.share + run.wander(0.8, 30)) * run.jitter(0.5),
        "explained_variance": np.where(run.random.random(run.count) < 0.01, np.nan, run.share),
    }
    run.train["loss"] = run.train["policy_loss"] + 0.5 * run.train["value_loss"]


def negative_loss(run: Training) -> None:
    shift = run.level[run.count // int(run.between(2, 20))]
    run.train["loss"] -= shift
    run.val["loss"] -= shift


def phased_in_part(run: Training) -> None:
    run.train["kl_loss"] = np.clip(run.share * 3 - 0.5, 0, 1) * run.jitter(0.2)
    run.train["mask_loss"] = run.level * run.jitter(0.5) * (run.random.random(run.count) < 0.6)


def undefined_by_design(run: Training) -> None:
    absent = run.random.random(run.count) < run.between(0.1, 0.7)
    overflow = (run.step < 4) | (run.step % 2000 == 0)
    run.train |= {"rare_class_loss": np.where(absent, np.nan, run.level), "loss_scale": run.step * 0 + 65536}
    run.train["grad_norm"][overflow] = np.inf
    run.val |= {"AP_small": run.share * np.nan, "precision": np.where(run.share < 0.1, np.nan, run.share)}


def pauses(run: Training) -> None:
    run.took[0] += 300
    run.took[: run.count // 100] *= 3
    run.took[run.evaluated] += run.between(10, 300)
    starts = slice(None, None, run.count // 10)
    run.took[starts] += 20
    run.train["data_time"][starts] += 20


def even_ranks(run: Training) -> None:
    run.ranks = [
        {"step_time": run.took * run.jitter(0.1), "data_time": run.train["data_time"] * run.jitter(0.5)}
        for _ in range(int(run.between(2, 9)))
    ]


def one_nan(run: Training) -> None:
    run.train["loss"][run.onset] = np.nan


def lasting_nan(run: Training) -> None:
    run.train["grad_norm"][run.onset :] = np.inf


def loss_spike(run: Training) -> None:
    decay = np.exp(-np.arange(30) / run.between(0.1, 6))
    run.train["loss"][run.onset : run.onset + 30] *= 1 + run.between(3, 50) * decay


def gradient_spike(run: Training) -> None:
    run.train["grad_norm"][run.onset] *= run.between(10, 1000)


def climbing_loss(run: Training) -> None:
    rise = run.ramp(run.between(4, 1e6))
    run.train["loss"] *= rise
    run.val["loss"] *= rise


def collapse(run: Training) -> None:
    """Back to chance, for good."""
    run.train["loss"][run.onset :] = (run.level[0] * run.between(1, 2) * run.jitter(0.02))[run.onset :]


def exploding_gradients(run: Training) -> None:
    run.train["grad_norm"] *= run.ramp(run.between(100, 1e8))


def overfitting(run: Training) -> None:
    run.train["loss"] /= run.ramp(run.between(1.3, 5))
    run.val["loss"] *= run.ramp(run.between(1.2, 2.5)) * np.maximum(run.level[run.onset] / run.level, 1)


def slower_steps(run: Training) -> None:
    run.took[run.onset :] *= run.between(1.4, 5)


def starved(run: Training) -> None:
    run.train["data_time"][run.onset :] = (run.took * run.random.uniform(0.55, 0.95))[run.onset :]


def slow_rank(run: Training) -> None:
    even_ranks(run)
    run.ranks[-1]["step_time"][run.onset :] *= run.between(1.5, 4)


def starved_rank(run: Training) -> None:
    even_ranks(run)
    run.ranks[-1]["data_time"][run.onset :] += run.took[run.onset :] * run.random.uniform(0.35, 0.6)
