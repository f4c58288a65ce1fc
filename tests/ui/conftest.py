import math
import time
from dataclasses import replace

import numpy as np
import pytest

import tuimon
from tests.runs import START, learning, rows, write_attempt
from tests.ui.viewer import NOW, Viewer
from tuimon.model.hardware import Gpu, GpuHistory
from tuimon.model.run import Pass, Vitals


@pytest.fixture(autouse=True)
def _in_utc(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def show(caplog):
    screens = []

    def open_screen(*arguments, **options):
        screens.append(Viewer(*arguments, **options))
        return screens[-1]

    yield open_screen
    for screen in screens:
        screen.close()
    if not any(screen.may_fail for screen in screens):
        assert not [record.exc_text for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def plain_run(tmp_path):
    return write_attempt(tmp_path / "a", learning(range(1, 1001)), total_steps=1000)


@pytest.fixture
def sweep(tmp_path):
    for seed, (rate, speed) in enumerate([("1e-4", 0.3), ("3e-4", 1), ("1e-3", 3), ("0.01", 0.6)]):
        config = {"lr": float(rate), "model": {"depth": 4}}
        logged = learning(range(1, 601), speed=speed, seed=seed)
        write_attempt(tmp_path / "sweep" / f"lr{rate}", logged, total_steps=600, config=config)
    return tmp_path / "sweep"


@pytest.fixture
def full_run(tmp_path):
    """With a restart, a spike, a NaN, a second rank and every kind of media."""
    run, config = tmp_path / "resnet", {"lr": 0.001, "model": {"name": "resnet50", "depth": 50}}
    facts = {"host": "gpu3", "total_steps": 2000, "epochs": 20, "config": config}
    write_attempt(run, learning(range(1, 801), speed=0.7, start=START - 3000), end=None, **facts)
    logged = learning(range(601, 1401), seed=1)
    logged["train"][310]["loss"], logged["train"][500]["loss"] = "NaN", 41.5
    write_attempt(run, logged, folder="log-002", end=None, **facts)
    other = {"train": rows(range(601, 1201), loss=lambda step: 1.0)}
    write_attempt(run, other, folder="log-002-rank1", end="stopped", host="gpu4")
    with tuimon.Writer(run, role="eval") as writer:
        for step in range(100, 1001, 100):
            for layer, blown_at in (("conv1.weight", 900), ("fc.weight", 800), ("fc.bias", math.inf)):
                spread = np.sin(np.arange(200.0)) ** 3
                writer.log_histogram(f"weights/{layer}", spread * (1 + step / 1000), step=step)
                writer.log_histogram(
                    f"gradients/{layer}", spread * (5 if step >= blown_at else 0.1), step=step
                )
        for step in (500, 1000):
            writer.log_text("sample", f"step {step} says\n[bold]hello[/]\x1b[31m", step=step)
            writer.log_image("digits", np.eye(8) * step / 1000, step=step, split="val")
            writer.log_audio(
                "speech", np.sin(np.arange(4000) / 3) * np.linspace(1, 0, 4000), sample_rate=8000, step=step
            )
    return run


@pytest.fixture
def under_way(show, full_run):
    """That run as it would be seen while training on a machine with GPUs."""

    def open_screen(size=(80, 24)):
        screen = show(full_run, size)
        [run] = screen.loader.snapshot.runs
        gpus = [
            Gpu(0, "a", "NVIDIA H100", 97, 62_000, 81_920, 68, 410, 700, True),
            Gpu(1, "b", "NVIDIA H100"),
        ]
        alive = Vitals(process_alive=True, last_step_at=NOW, last_activity_at=NOW)
        run = replace(
            run,
            vitals=alive,
            ranks=(replace(run.ranks[0], vitals=alive), *run.ranks[1:]),
            passes=(Pass("train", 13, 40, 100),),
            gpus=(GpuHistory("gpu3", gpus[0], (20, 90, 97, 60, 97)), GpuHistory("gpu3", gpus[1], ())),
        )
        screen.replace_run(run)
        return screen

    return open_screen
