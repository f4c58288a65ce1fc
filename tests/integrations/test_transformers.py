import copy
import math
import pickle

import numpy as np
import pytest

from tests.runs import eventually, status
from tests.train.runs import ending, events, folders, live, loaded, points, rows, run_script

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
TuimonCallback = pytest.importorskip("tuimon.integrations.transformers").TuimonCallback

pytestmark = pytest.mark.filterwarnings("ignore")

DATA = [{"x": torch.ones(1), "labels": torch.zeros(1)}] * 8


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def forward(self, x, labels):
        return {"loss": (self.layer(x) - labels).square().mean(), "logits": self.layer(x)}


def trainer(run, *callbacks, compute_metrics=None, **arguments):
    usual = {
        "num_train_epochs": 2,
        "per_device_train_batch_size": 1,
        "per_device_eval_batch_size": 2,
        "gradient_accumulation_steps": 2,
        "logging_steps": 2,
        "eval_strategy": "epoch",
        "save_strategy": "epoch",
        "report_to": [],
        "use_cpu": True,
        "disable_tqdm": True,
        "hub_token": "not-for-the-log",
    }
    return transformers.Trainer(
        model_init=lambda: Model(),
        args=transformers.TrainingArguments(str(run), **(usual | arguments)),
        train_dataset=DATA,
        eval_dataset=DATA,
        compute_metrics=compute_metrics,
        callbacks=[TuimonCallback(), *callbacks],
    )


def at_step(step, action):
    class AtStep(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            if state.global_step == step:
                action()

    return AtStep()


def test_totals_steps_and_splits_come_from_the_trainer(tmp_path):
    done = trainer(tmp_path)
    done.train()
    [start] = events(tmp_path, "start")
    assert (start["total_steps"], start["epochs"], start["config"]["logging_steps"]) == (8, 2, 2)
    assert "not-for-the-log" not in str(start)
    for split, key in (("train", "loss"), ("val", "eval_loss")):
        own = [(row["step"], row[key]) for row in done.state.log_history if key in row]
        assert points(tmp_path, "loss", split) == own
    assert len(points(tmp_path, "step_time")) == 8
    assert (folders(tmp_path), ending(tmp_path)["state"]) == (["log-001"], "finished")


def test_a_checkpoint_resumes_the_run_and_later_evaluations_only_add_points(tmp_path):
    trainer(tmp_path).train()
    second = trainer(tmp_path)
    second.train(resume_from_checkpoint=str(tmp_path / "checkpoint-4"))
    second.evaluate(metric_key_prefix="test")
    second.predict(DATA)
    assert [step for step, _ in points(tmp_path, "loss", folder="log-002")] == [6, 8]
    seen = status(tmp_path)
    assert (seen["state"], seen["attempts"], seen["step"]) == ("finished", 2, 8)
    assert [seen["metrics"][f"{split}/loss"]["count"] for split in ("train", "val", "test")] == [4, 2, 2]


def test_the_heartbeat_shows_the_epoch_and_the_evaluation(tmp_path):
    def bars():
        return [(bar["split"], bar["done"], bar["total"]) for bar in live(tmp_path).get("passes", [])]

    class Look(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            control.should_evaluate = control.should_training_stop = True

        def on_prediction_step(self, args, state, control, **kwargs):
            if not seen:
                seen.extend(eventually(lambda: len(bars()) == 2 and bars()[1][1] and bars()))

    seen = []
    trainer(tmp_path, Look()).train()
    assert seen == [("train", 1, 4), ("val", 1, 4)]


def test_an_array_metric_is_a_series_a_position(tmp_path):
    trainer(tmp_path, compute_metrics=lambda _: {"f1": np.array([0.5, 0.25])}, save_strategy="no").train()
    assert points(tmp_path, "f1/1", "val") == [(4, 0.25), (8, 0.25)]


def test_counting_tokens_keeps_the_loss_in_train(tmp_path, monkeypatch):
    monkeypatch.setattr(Model, "main_input_name", "x", raising=False)
    trainer(tmp_path, include_num_input_tokens_seen=True).train()
    assert [step for step, _ in points(tmp_path, "loss")] == [2, 4, 6, 8]
    assert [step for step, _ in points(tmp_path, "loss", "train_avg")] == [8]


def test_the_trainers_own_step_time_is_kept_apart(tmp_path):
    own = trainer(tmp_path, at_step(3, lambda: own.log({"step_time": 900.0})))
    own.train()
    assert [step for step, _ in points(tmp_path, "step_time")] == list(range(1, 9))
    assert points(tmp_path, "trainer/step_time") == [(3, 900)]


@pytest.mark.parametrize("accumulate", [3, 5])
def test_epochs_are_the_trainers_when_the_last_step_is_short(tmp_path, accumulate):
    options = {"num_train_epochs": 4, "gradient_accumulation_steps": accumulate, "logging_steps": 1}
    for folder, checkpoint in (("log-001", None), ("log-002", str(tmp_path / "checkpoint-3"))):
        own = trainer(tmp_path, save_strategy="steps", save_steps=3, **options)
        own.train(resume_from_checkpoint=checkpoint)
        logged = [row for row in own.state.log_history if "loss" in row and row["step"] > 3]
        written = [row for row in rows(tmp_path, folder=folder) if "loss" in row and row["step"] > 3]
        assert written
        assert [row["epoch"] for row in written] == [math.ceil(row["epoch"]) - 1 for row in logged]


def test_an_error_that_the_script_catches_is_not_finished_even_at_the_last_step(tmp_path):
    # The process must end, so it cannot be this one. A real Trainer would cost seconds to import again.
    code = """
        from types import SimpleNamespace
        stand_in = SimpleNamespace(__version__="5.0", TrainerCallback=object, TrainerState=None)
        sys.modules["transformers"] = stand_in
        sys.modules["transformers.trainer_utils"] = SimpleNamespace(PREFIX_CHECKPOINT_DIR="checkpoint")
        from tuimon.integrations.transformers import TuimonCallback

        args = SimpleNamespace(gradient_accumulation_steps=1, to_dict=dict)
        state = SimpleNamespace(max_steps=1, global_step=0, is_hyper_param_search=False, trial_params=None)
        callback = TuimonCallback(RUN)
        callback.on_train_begin(args, state, None)
        state.global_step = 1
        callback.on_step_end(args, state, None)
    """
    done = run_script(tmp_path / "run", code)
    assert (done.returncode, ending(tmp_path / "run")["state"]) == (0, "stopped")


def test_a_training_that_is_tried_again_after_an_error_has_two_attempts(tmp_path):
    divisors = iter([0, 1])
    own = trainer(tmp_path, at_step(3, lambda: 1 / next(divisors)))
    with pytest.raises(ZeroDivisionError):
        own.train()
    own.train()
    assert [ending(tmp_path, folder)["state"] for folder in folders(tmp_path)] == ["stopped", "finished"]


def test_each_trial_is_a_run_with_its_parameters_and_its_evaluation(tmp_path):
    pytest.importorskip("wandb")  # with it, the trainer takes a dict for a trial
    own = trainer(tmp_path, save_strategy="no")
    for width in (16, 32):
        own.train(trial={"width": width})
        own.evaluate()
    for name, width in (("run-0", 16), ("run-1", 32)):
        assert events(tmp_path / name, "start")[0]["config"]["width"] == width
        seen = status(tmp_path / name)
        assert (seen["state"], seen["attempts"]) == ("finished", 1)
        assert folders(tmp_path / name) == ["log-001", "log-002"]
    assert folders(tmp_path) == []


def test_trials_of_one_name_stay_apart_and_inside_the_folder(tmp_path):
    pytest.importorskip("wandb")
    own = trainer(tmp_path, save_strategy="no", max_steps=1)
    own.hp_name = lambda trial: "../lr=0.1"
    own.train(trial={})
    own.train(trial={})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["_lr=0.1", "_lr=0.1-1"]


def test_a_pruned_trial_is_stopped(tmp_path):
    def prune():  # as the trainer does for Optuna
        own.callback_handler.on_train_end(own.args, own.state, own.control)
        raise LookupError

    pytest.importorskip("wandb")
    own = trainer(tmp_path, at_step(2, prune))
    with pytest.raises(LookupError):
        own.train(trial={})
    assert ending(tmp_path / "run-0")["state"] == "stopped"


def test_copies_made_during_the_training_leave_the_run_as_it_is(tmp_path):
    def make_copies():
        copies.extend([copy.deepcopy(callback), pickle.loads(pickle.dumps(callback))])

    copies, own = [], trainer(tmp_path, at_step(2, make_copies))
    [callback] = [found for found in own.callback_handler.callbacks if isinstance(found, TuimonCallback)]
    own.train()
    assert [made.writer for made in copies] == [None, None]
    assert (folders(tmp_path), ending(tmp_path)["state"]) == (["log-001"], "finished")


def test_each_checkpoint_is_marked_at_its_step(tmp_path):
    trainer(tmp_path, save_total_limit=1).train()
    saves = [(saved.step, saved.path, saved.removed) for saved in loaded(tmp_path).checkpoints]
    assert saves == [(4, str(tmp_path / "checkpoint-4"), True), (8, str(tmp_path / "checkpoint-8"), False)]
