"""`tuimon demo`: a small numpy network learns to tell three spirals apart, in a process of its own."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

import tuimon
from tuimon.model.arrays import Floats

Labels = NDArray[np.intp]

_EPOCHS, _BATCH, _TRAIN_POINTS, _VAL_POINTS, _ARMS = 24, 64, 6400, 1280, 3
_PEAK_RATE = 0.03
_SWEEP_RATES, _SWEEP_SEEDS, _SWEEP_EPOCHS = (0.005, 0.04, 0.1, 0.8), (1, 2, 3), 14


@contextmanager
def training(seconds: float, *, sweep: bool = False) -> Iterator[str]:
    """The folder of a run, or of a sweep, that trains until it is done or the block ends."""
    with tempfile.TemporaryDirectory(prefix="tuimon-demo-") as folder:
        run_dir = os.path.join(folder, "sweep" if sweep else "spirals")
        command = [sys.executable, "-m", __name__, "sweep" if sweep else "run", run_dir, str(seconds)]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # more would only spin, on matrices this small
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, env=one_thread, start_new_session=True
        ) as trainer:
            try:
                yield run_dir
            finally:
                trainer.kill()


class Network:
    """A perceptron with tanh layers, trained by gradient descent with momentum."""

    def __init__(self, sizes: list[int], random: np.random.Generator) -> None:
        shapes = pairwise(sizes)
        # Each matrix's last row is the bias.
        self.weights = [random.normal(0, inputs**-0.5, (inputs + 1, outputs)) for inputs, outputs in shapes]
        self.gradients = [np.zeros_like(matrix) for matrix in self.weights]
        self._velocities = [np.zeros_like(matrix) for matrix in self.weights]
        self._inputs: list[Floats] = []

    def predict(self, points: Floats) -> Floats:
        self._inputs = []
        for matrix in self.weights:
            self._inputs.append(np.column_stack([points, np.ones(len(points))]))
            scores = self._inputs[-1] @ matrix
            points = np.tanh(scores)
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def learn(self, chances: Floats, labels: Labels, rate: float) -> float:
        """From the last prediction. Gives the gradient's norm."""
        error = (chances - np.eye(chances.shape[1])[labels]) / len(labels)
        for layer in reversed(range(len(self.weights))):
            self.gradients[layer] = self._inputs[layer].T @ error
            error = (error @ self.weights[layer].T * (1 - self._inputs[layer] ** 2))[:, :-1]
            self._velocities[layer] = 0.9 * self._velocities[layer] + self.gradients[layer]
            self.weights[layer] -= rate * self._velocities[layer]
        return float(np.sqrt(sum((gradient**2).sum() for gradient in self.gradients)))


def spirals(count: int, random: np.random.Generator) -> tuple[Floats, Labels]:
    labels, radius = random.integers(_ARMS, size=count), np.sqrt(random.uniform(0.01, 1, count))
    angle = 6 * radius + 2 * np.pi * labels / _ARMS + random.normal(0, 0.45, count)
    return 2 * np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), labels


def scores(chances: Floats, labels: Labels) -> dict[str, float]:
    right = chances[np.arange(len(labels)), labels]
    return {"loss": -np.log(right + 1e-12).mean(), "accuracy": (chances.argmax(1) == labels).mean()}


def train(
    run_dir: str, seconds: float, peak: float = _PEAK_RATE, seed: int = 0, *, in_sweep: bool = False
) -> None:
    """The seed decides the first weights and the order of the batches. The data are always the same."""
    data, random = np.random.default_rng(0), np.random.default_rng(seed)
    (points, labels), (val_points, val_labels) = spirals(_TRAIN_POINTS, data), spirals(_VAL_POINTS, data)
    sizes, epochs = [2, 48, 48, _ARMS], _SWEEP_EPOCHS if in_sweep else _EPOCHS
    network, step, total = Network(sizes, random), 0, epochs * _TRAIN_POINTS // _BATCH
    # Such a network needs a second or two, which would leave nothing to watch.
    pause = seconds / (epochs * (_TRAIN_POINTS + _VAL_POINTS) / _BATCH)
    config = {"lr": peak, "seed": seed, "layers": sizes, "batch_size": _BATCH, "momentum": 0.9}
    with tuimon.Writer(run_dir, epochs=epochs, config=config) as writer:
        for epoch in range(epochs):
            for rows in writer.track(random.permutation(_TRAIN_POINTS).reshape(-1, _BATCH), epoch=epoch):
                step += 1
                rate = peak * min(step / 150, (1 + np.cos(np.pi * step / total)) / 2)
                chances = network.predict(points[rows])
                norm = network.learn(chances, labels[rows], rate)
                writer.log({**scores(chances, labels[rows]), "grad_norm": norm, "lr": rate})
                time.sleep(pause)
            for rows in writer.track(np.arange(_VAL_POINTS).reshape(-1, _BATCH), "val", epoch=epoch):
                writer.log(scores(network.predict(val_points[rows]), val_labels[rows]))
                time.sleep(pause)
            if not in_sweep:
                _log_layers(writer, network)
            if not in_sweep and find_spec("PIL"):
                _log_regions(writer, network)


def train_sweep(folder: str, seconds: float) -> None:
    """All at once, each at a pace of its own as on a shared cluster.

    None starts late: on reaching a quarter of the others' length, it would pull the ranking back.
    """
    trials = list(product(_SWEEP_RATES, _SWEEP_SEEDS))
    shares = np.random.default_rng(1).permutation(np.linspace(0.55, 1, len(trials)))
    with ThreadPoolExecutor(len(trials)) as pool:
        jobs = []
        for (rate, seed), share in zip(trials, shares, strict=True):
            run_dir = os.path.join(folder, f"lr{rate}-seed{seed}")
            jobs.append(pool.submit(train, run_dir, share * seconds, rate, seed, in_sweep=True))
        for job in jobs:
            job.result()


def _log_layers(writer: tuimon.Writer, network: Network) -> None:
    for layer, (weights, gradient) in enumerate(zip(network.weights, network.gradients, strict=True)):
        writer.log_histogram(f"weights/layer{layer}", weights)
        writer.log_histogram(f"gradients/layer{layer}", gradient)


def _log_regions(writer: tuimon.Writer, network: Network) -> None:
    plane = np.stack(np.meshgrid(*[np.linspace(-2, 2, 96)] * 2), axis=-1)
    colours = np.array([[0.23, 0.56, 0.92], [0.88, 0.47, 0.12], [0.13, 0.65, 0.4]])
    writer.log_image(
        "regions", (network.predict(plane.reshape(-1, 2)) @ colours).reshape(96, 96, 3), split="val"
    )


def _end_with_parent() -> None:
    """Its end closes our input, even if it was killed."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    (train_sweep if sys.argv[1] == "sweep" else train)(sys.argv[2], float(sys.argv[3]))
