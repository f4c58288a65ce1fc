import pytest

from tests.runs import eventually, status
from tests.train.runs import ending, events, folders, live, points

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


def trainer(run, *callbacks):
    arguments = transformers.TrainingArguments(
        str(run),
        num_train_epochs=2,
        per_device_train_batch_size=1,
        per_device_eval_batch_size=2,
        gradient_accumulation_steps=2,
        logging_steps=2,
        eval_strategy="epoch",
        save_strategy="epoch",
        report_to=[],
        use_cpu=True,
        disable_tqdm=True,
        hub_token="not-for-the-log",
    )
    callbacks = [TuimonCallback(), *callbacks]
    return transformers.Trainer(
        Model(), arguments, train_dataset=DATA, eval_dataset=DATA, callbacks=callbacks
    )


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
        return [(one["split"], one["done"], one["total"]) for one in live(tmp_path).get("passes", [])]

    class Look(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            control.should_evaluate = control.should_training_stop = True

        def on_prediction_step(self, args, state, control, **kwargs):
            if not seen:
                seen.extend(eventually(lambda: len(bars()) == 2 and bars()[1][1] and bars()))

    seen = []
    trainer(tmp_path, Look()).train()
    assert seen == [("train", 1, 4), ("val", 1, 4)]
