"""A run that a tracker also holds is one run."""

import os
import sys
import time

import pytest

from tests.formats import events
from tests.formats.reading import write
from tests.formats.trackers import clients
from tests.formats.trackers import wandb_files as by_hand
from tuimon.model.state import State
from tuimon.store.loader import load

LOSSES = [1 / step for step in range(1, 21)]
OTHER_LOSSES = [3 / step for step in range(2, 22)]


def save(path, data, age=0):
    write(path.parent, {path.name: data})
    os.utime(path, (time.time() - age,) * 2)


def table(folder, name, losses, age=0):
    rows = "".join(f"{step},{loss:.4g}\n" for step, loss in enumerate(losses))
    save(folder / name / "log.csv", f"step,loss\n{rows}", age)


def board(folder, name, losses, key="loss"):
    scalars = (events.scalar(key, step, loss, time.time()) for step, loss in enumerate(losses))
    save(folder / name / events.NAME, events.event_file(*scalars))


def tracked(folder, id, losses, status=0, age=0, key="loss"):
    rows = ({key: loss, "_timestamp": time.time() - age} for loss in losses)
    records = [by_hand.opening("0.20.0"), *by_hand.history(rows)]
    records += [by_hand.printed(f"this is {id}\n"), *([] if status is None else [by_hand.exit_code(status)])]
    save(folder / f"wandb/run-20240101_120000-{id}/run-{id}.wandb", by_hand.framed(records), age)


def ends(folder):
    return {run.name: run.vitals.end_state for run in load([str(folder)])}


def test_a_copy_with_the_same_values_gives_its_end_and_its_output(tmp_path):
    table(tmp_path, "a", LOSSES)
    tracked(tmp_path, "one", LOSSES, status=1)
    [run] = load([str(tmp_path)])
    assert (run.name, run.format, run.vitals.end_state) == ("a", "csv", State.FAILED)
    assert [piece.text for piece in run.outputs[0].text] == ["this is one\n"]


def test_a_copy_of_every_fifth_step_is_a_copy(tmp_path):
    board(tmp_path, "a", LOSSES)
    tracked(tmp_path, "one", LOSSES[4::5], age=-600)
    assert list(ends(tmp_path)) == ["a"]


def test_a_recorded_job_is_no_copy_of_a_run_with_the_same_values(tmp_path):
    table(tmp_path, "a", LOSSES)
    save(tmp_path / "b/output.log", "".join(f"step {at} loss {loss:.4f}\n" for at, loss in enumerate(LOSSES)))
    save(tmp_path / "b/command-001/run.jsonl", '{"event": "start", "format": 1}\n')
    assert list(ends(tmp_path)) == ["a", "b"]


def test_a_run_that_only_the_tracker_holds_is_shown_too(tmp_path):
    table(tmp_path, "a", LOSSES)
    tracked(tmp_path, "other", OTHER_LOSSES)
    assert {run.format: run.vitals.end_state for run in load([str(tmp_path)])} == {
        "csv": None,
        "wandb": State.FINISHED,
    }


def test_a_run_that_only_begins_like_another_is_no_copy(tmp_path):
    """As with one seed and a warm-up, where a sweep's runs part only later."""
    table(tmp_path, "a", LOSSES, age=3600)
    tracked(tmp_path, "other", LOSSES[:10] + OTHER_LOSSES[10:])
    assert sorted(ends(tmp_path).values(), key=bool) == [None, State.FINISHED]


def test_of_two_copies_with_the_same_values_the_nearer_in_time_gives_the_end(tmp_path):
    table(tmp_path, "a", LOSSES[:12], age=600)
    tracked(tmp_path, "again", LOSSES)
    tracked(tmp_path, "first", LOSSES[:12], status=1, age=600)
    assert sorted((run.step, run.vitals.end_state) for run in load([str(tmp_path)])) == [
        (12, State.FAILED),
        (20, State.FINISHED),
    ]


def test_a_tracker_that_has_written_no_point_yet_is_no_second_run(tmp_path):
    table(tmp_path, "a", LOSSES)
    tracked(tmp_path, "one", [], status=None)
    assert ends(tmp_path) == {"a": None}


@pytest.mark.parametrize(("killed", "finished"), [("a", "b"), ("b", "a")])
def test_a_killed_run_does_not_get_the_end_of_its_rerun_with_the_same_seed(tmp_path, killed, finished):
    table(tmp_path, killed, LOSSES[:12], age=600)
    tracked(tmp_path, "first", LOSSES[:12], status=None, age=600)
    table(tmp_path, finished, LOSSES)
    tracked(tmp_path, "second", LOSSES)
    assert ends(tmp_path) == {killed: None, finished: State.FINISHED}


def test_the_end_of_a_copy_does_not_hold_for_a_log_that_has_gone_on(tmp_path):
    table(tmp_path, "a", LOSSES)
    tracked(tmp_path, "one", LOSSES[:12], age=600)
    assert ends(tmp_path) == {"a": None}


def test_each_logger_of_the_run_gets_its_end(tmp_path):
    table(tmp_path, "tables/a", LOSSES)
    board(tmp_path, "boards/a", LOSSES)
    tracked(tmp_path, "one", LOSSES)
    assert ends(tmp_path) == {"tables/a": State.FINISHED, "boards/a": State.FINISHED}


def test_a_copy_under_other_names_is_known_by_its_times(tmp_path):
    board(tmp_path, "a", LOSSES)
    tracked(tmp_path, "one", OTHER_LOSSES, key="mean_cost")
    assert ends(tmp_path) == {"a": State.FINISHED}


@pytest.mark.parametrize(("key", "count"), [("val/loss", 2), ("train/loss", 1)])
def test_another_held_out_loss_at_the_same_time_is_another_run(tmp_path, key, count):
    """A train loss may differ in a copy, since one logger may average it."""
    board(tmp_path, "a", LOSSES, key)
    tracked(tmp_path, "one", OTHER_LOSSES, key=key)
    assert len(ends(tmp_path)) == count


def test_times_alone_do_not_say_which_of_two_parallel_runs_has_failed(tmp_path):
    for name, losses, status in (("a", LOSSES, 0), ("b", OTHER_LOSSES, 1)):
        board(tmp_path, name, losses)
        tracked(tmp_path, name, losses, status, key="mean_cost")
    assert ends(tmp_path) == {"a": None, "b": None}


TRAININGS = """
    import os, sys
    sys.path.append(sys.argv[1])
    import lightning, torch, transformers, wandb
    from lightning.pytorch import loggers

    os.environ["MLFLOW_TRACKING_URI"] = "file:mlruns"
    for stream in 1, 2:
        os.dup2(os.open("slurm-1.out", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)

    class Regression(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": (super().forward(x) - labels).square().mean()}

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Regression(1, 1)

        def training_step(self, batch, index):
            self.log("train_loss", loss := self.model(**batch)["loss"], prog_bar=True)
            return loss

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    examples = [{"x": torch.tensor([n / 8]), "labels": torch.tensor([1.0])} for n in range(16)]
    arguments = transformers.TrainingArguments(
        "out", use_cpu=True, logging_steps=1, report_to=["wandb", "tensorboard", "mlflow"]
    )
    transformers.Trainer(Regression(1, 1), arguments, train_dataset=examples).train()
    wandb.finish()
    every = [loggers.TensorBoardLogger("."), loggers.WandbLogger(), loggers.MLFlowLogger()]
    trainer = lightning.Trainer(max_epochs=1, accelerator="cpu", logger=every, log_every_n_steps=2)
    trainer.fit(Module(), torch.utils.data.DataLoader(examples))
    wandb.finish()
"""


def test_the_trainer_and_lightning_with_three_loggers_each_are_two_runs(tmp_path):
    packages = clients.OTHER_PYTHON.parents[1] / "lib/python{}.{}/site-packages".format(*sys.version_info)
    pytest.importorskip("lightning")
    if not packages.exists():
        pytest.skip("MLflow is not installed for this Python")
    clients.run("wandb", tmp_path, TRAININGS, str(packages))
    copies = [run for store in ("wandb", "mlruns") for run in load([str(tmp_path / store)])]
    assert sorted(run.format for run in copies) == ["mlflow", "mlflow", "wandb", "wandb"]
    assert [(run.name, run.format, run.step, bool(run.outputs)) for run in load([str(tmp_path)])] == [
        ("lightning_logs/version_0", "tensorboard", 16, True),
        ("out", "tensorboard", 6, True),
    ]
    assert set(ends(tmp_path).values()) == {State.FINISHED}
