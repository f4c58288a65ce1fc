"""What the real Trainer, Lightning and tqdm print by default."""

import io
import logging
from contextlib import redirect_stderr, redirect_stdout

import pytest

from tests.formats.console.printing import printed
from tuimon.model.state import State


def output_of(work):
    """Both streams in one, as a batch job has them."""
    text = io.StringIO()
    with redirect_stdout(text), redirect_stderr(text):
        work(text)
    return text.getvalue()


@pytest.mark.parametrize("mininterval", [0, 60])
def test_tqdm_gives_a_point_for_each_postfix(mininterval):
    tqdm = pytest.importorskip("tqdm").tqdm

    def train(stream):
        for epoch in range(2):
            bar = tqdm(range(5), desc=f"Epoch {epoch + 1}/2", file=stream, mininterval=mininterval)
            for batch in bar:
                bar.set_postfix(loss=9.5 - 5 * epoch - batch)

    found = printed(output_of(train))
    assert found["train/loss"] == [(step, 9.5 - step) for step in range(10)]
    assert found.facts.total_steps == 10


def test_the_trainer_gives_its_history(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    history = []

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": (super().forward(x) - labels).square().mean()}

    def train(_):
        examples = [{"x": torch.tensor([n / 8]), "labels": torch.tensor([1.0])} for n in range(16)]
        options = {"logging_steps": 2, "eval_strategy": "epoch", "save_strategy": "no", "report_to": "none"}
        arguments = transformers.TrainingArguments(
            str(tmp_path), per_device_train_batch_size=4, use_cpu=True, disable_tqdm=False, **options
        )
        trainer = transformers.Trainer(Model(1, 1), arguments, train_dataset=examples, eval_dataset=examples)
        trainer.train()
        history.extend(trainer.state.log_history)

    found = printed(output_of(train))
    for key, name in (("train/loss", "loss"), ("val/loss", "eval_loss")):
        logged = [(row["step"], pytest.approx(row[name], rel=1e-3)) for row in history if name in row]
        assert found[key] == logged
    assert (found.facts.total_steps, found.ending.state) == (12, State.FINISHED)


def test_lightning_gives_each_step_and_each_validation(tmp_path):
    torch, lightning = pytest.importorskip("torch"), pytest.importorskip("lightning")

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def training_step(self, batch, index):
            self.log("train_loss", 20.5 - self.global_step, prog_bar=True)
            return self.weight.sum()

        def validation_step(self, batch, index):
            self.log("val_loss", 5.5 - self.current_epoch, prog_bar=True)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def train(stream):
        handler = logging.StreamHandler(stream)
        logging.getLogger("lightning.pytorch").addHandler(handler)
        batches = torch.utils.data.DataLoader(torch.zeros(4, 1))
        bar = lightning.pytorch.callbacks.TQDMProgressBar()  # the default, where Rich is not installed
        trainer = lightning.Trainer(max_epochs=3, default_root_dir=tmp_path, accelerator="cpu", callbacks=bar)
        trainer.fit(Model(), batches, batches)
        logging.getLogger("lightning.pytorch").removeHandler(handler)

    found = printed(output_of(train))
    assert found["train/loss"] == [(step + 1, 20.5 - step) for step in range(12)]
    assert found["val/loss"] == [(4, 5.5), (8, 4.5), (12, 3.5)]
    assert found.ending.state is State.FINISHED
