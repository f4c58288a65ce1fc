import sqlite3
from contextlib import closing

import pytest

from tests.formats.reading import load_one, write
from tests.formats.trackers import clients
from tests.formats.trackers.clients import points
from tuimon.model.state import State
from tuimon.store.loader import Loader
from tuimon.store.options import Options

RUN = "mlruns/0/" + "ab" * 16
TABLES = """
    CREATE TABLE experiments (experiment_id, name, lifecycle_stage);
    INSERT INTO experiments VALUES (0, 'Default', 'active');
    CREATE TABLE runs (run_uuid, name, status, lifecycle_stage, experiment_id);
    CREATE TABLE tags (key, value, run_uuid);
    CREATE TABLE params (key, value, run_uuid);
    CREATE TABLE metrics (key, value, timestamp, run_uuid, step, is_nan);
    CREATE TABLE latest_metrics (key, step, run_uuid);
"""

# Each `input` waits until the test has looked.
TRAINING = """
    import contextlib, math, sys, mlflow
    mlflow.set_tracking_uri(sys.argv[1])
    with mlflow.start_run(run_name="gone") as gone:
        mlflow.log_metric("loss", 1)
    mlflow.delete_run(gone.info.run_id)
    with contextlib.suppress(ValueError), mlflow.start_run(run_name="broken"):
        raise ValueError
    with mlflow.start_run(run_name="tiny") as tiny:
        mlflow.log_params({"lr": 0.1, "max_steps": 40, "model/name": "007", "ema": True})
        for step, loss in ((10, 2), (20, math.nan)):
            mlflow.log_metric("loss", loss, step)
        for value in (5, 6):
            mlflow.log_metric("unnumbered", value)
            mlflow.log_metric("coarse", value, 0)
        input("\\n")
    input("\\n")
    with mlflow.start_run(tiny.info.run_id):
        input("\\n")
        mlflow.log_metric("coarse", 7, 1)
        mlflow.log_metrics({"loss": math.inf, "val/acc": 0.5}, 30)
"""


def by_name(loader):
    return {run.name.rpartition("/")[2]: run for run in loader.catch_up().runs}


def state(run):
    return run.vitals.ending and run.vitals.ending.state


@pytest.mark.parametrize("store", ["mlruns", "sqlite:///mlflow.db"])
def test_a_real_store_is_followed_through_an_end_and_a_resume(store, tmp_path):
    states = []
    with (
        clients.start("mlflow", tmp_path, TRAINING, store) as trainer,
        Loader([str(tmp_path)], Options(live=True)) as loader,
    ):
        while trainer.stdout.readline():
            states.append(state(by_name(loader)["tiny"]))
            print(file=trainer.stdin, flush=True)
        runs = by_name(loader)
    assert trainer.returncode == 0
    assert states == [None, State.FINISHED, None]
    assert {name: state(run) for name, run in runs.items()} == {
        "tiny": State.FINISHED,
        "broken": State.FAILED,
    }
    tiny = runs["tiny"]
    assert (tiny.format, tiny.total_steps) == ("mlflow", 40)
    assert tiny.config == {"lr": 0.1, "max_steps": 40, "model/name": "007", "ema": True}
    assert points(tiny) == {
        "train/loss": [(10, 2), (20, "nan"), (30, float("inf"))],
        "train/unnumbered": [(0, 5), (1, 6)],
        "train/coarse": [(0, 5), (0, 6), (1, 7)],
        "val/acc": [(30, 0.5)],
    }


def test_lines_from_every_version_of_the_file_store_are_read(tmp_path):
    files = {
        f"{RUN}/metrics/loss": "1700000000000 2.5\n1700000001000 1.5\n",
        f"{RUN}/metrics/val/acc": "1700000001000 0.5 1 cifar 0a1b\nnonsense\n",
    }
    run = load_one(write(tmp_path, files))
    assert points(run) == {"train/loss": [(0, 2.5), (1, 1.5)], "val/acc": [(1, 0.5)]}
    assert run.skipped_lines == 1


def test_a_restart_in_the_file_store_is_one_new_attempt(tmp_path):
    steps = [*range(1, 30), *range(20, 40)]
    lines = "".join(f"{1_700_000_000_000 + 1000 * at} {at} {step}\n" for at, step in enumerate(steps))
    run = load_one(write(tmp_path, {f"{RUN}/metrics/{key}": lines for key in ("loss", "lr")}))
    assert len(run.attempts) == 2
    assert [series.step.tolist() for series in run.series.values()] == [list(range(1, 40))] * 2


def test_a_database_has_no_run_until_one_starts_and_no_two_of_one_name(tmp_path):
    with closing(sqlite3.connect(tmp_path / "mlflow.db", isolation_level=None)) as database:
        database.executescript(TABLES)
        with Loader([str(tmp_path)], Options(live=True)) as loader:
            assert by_name(loader) == {}
            database.executemany("INSERT INTO runs VALUES (?, 'tiny', 'KILLED', 'active', 0)", ["a", "b"])
            states = {name: state(run) for name, run in by_name(loader).items()}
    assert states == {"tiny": State.STOPPED, "tiny-b": State.STOPPED}


def test_two_files_whose_keys_come_to_one_name_stay_two_curves(tmp_path):
    files = {
        f"{RUN}/metrics/loss": "1700000000000 2 1\n1700000001000 1 2\n",
        f"{RUN}/metrics/train_loss": "1700000001000 1.5 2\n",  # a Trainer's mean over the whole run
    }
    assert points(load_one(write(tmp_path, files))) == {
        "train/loss": [(1, 2), (2, 1)],
        "train/loss′": [(2, 1.5)],
    }
