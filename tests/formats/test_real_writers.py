"""Logs that the real libraries write, read as a user would."""

import io

import numpy as np
import pytest

from tests.formats.reading import load_one
from tuimon.store.loader import Loader
from tuimon.store.on_demand.media import MediaReader
from tuimon.store.options import Options


@pytest.fixture(params=["tensorboardX", "torch.utils.tensorboard"])
def summary_writer(request):
    return pytest.importorskip(request.param).SummaryWriter


def test_a_summary_writers_scalars_and_side_folders_are_one_run(summary_writer, tmp_path):
    with summary_writer(str(tmp_path)) as writer:
        for step in range(30):
            writer.add_scalar("lr", 0.5, step)
            writer.add_scalars("Loss", {"train": 1.0, "val": 2.0}, step)
    run = load_one(tmp_path)
    assert {key: (len(one), one.value[-1]) for key, one in run.series.items()} == {
        "train/lr": (30, 0.5),
        "train/Loss": (30, 1),
        "val/Loss": (30, 2),
    }
    assert (run.step, len(run.attempts)) == (30, 1)


def test_a_summary_writers_media_open(summary_writer, tmp_path):
    pillow = pytest.importorskip("PIL.Image")
    with summary_writer(str(tmp_path)) as writer:
        writer.add_image("val/input", np.zeros((3, 4, 6), np.uint8), 1)
        writer.add_text("note", "[bold] é", 2)
        writer.add_histogram("weights", np.arange(101.0), 3)
    with Loader([str(tmp_path)], Options()) as loader:
        (run,) = loader.catch_up().runs
        image, text, histogram = MediaReader(loader, run).read(run.media)
    assert (image[:3], pillow.open(io.BytesIO(image.data)).size) == (("val", "input", 1), (6, 4))
    assert text == ("train", "note", 2, "[bold] é")
    assert (histogram.min, histogram.max, histogram.mean, histogram.counts.sum()) == (0, 100, 50, 101)


def test_a_resumed_summary_writer_supersedes_its_first_start(summary_writer, tmp_path):
    for number, steps in enumerate([range(100), range(60, 120)]):
        with summary_writer(str(tmp_path), filename_suffix=f".{number}") as writer:
            for step in steps:
                writer.add_scalar("loss", number, step)
    run = load_one(tmp_path)
    assert run.series["train/loss"].value.tolist() == [0] * 60 + [1] * 60


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "loggers", [["CSVLogger"], ["TensorBoardLogger"], ["CSVLogger", "TensorBoardLogger"]]
)
def test_lightning(loggers, tmp_path):
    torch, lightning = pytest.importorskip("torch"), pytest.importorskip("lightning.pytorch")

    class Model(lightning.LightningModule):
        def __init__(self, max_epochs):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(()))
            self.save_hyperparameters({"max_epochs": max_epochs})

        def training_step(self, batch):
            self.log("train_loss", self.weight**2, on_step=True, on_epoch=True)
            return self.weight**2

        def validation_step(self, batch):
            self.log("val_loss", self.weight**2, on_step=True, on_epoch=True)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    trainer = lightning.Trainer(
        logger=[getattr(lightning.loggers, name)(tmp_path, version=0) for name in loggers],
        max_epochs=3,
        log_every_n_steps=2,
        accelerator="cpu",
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(Model(3), *(torch.utils.data.DataLoader(torch.zeros(size)) for size in (10, 4)))
    run = load_one(tmp_path)
    assert (run.step, run.total_steps, len(run.attempts)) == (30, 30, 1)
    assert run.series["train/loss"].step.tolist() == list(range(1, 30, 2))
    assert run.series["train_avg/loss"].step.tolist() == run.series["val/loss"].step.tolist() == [9, 19, 29]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("report_to", ["none", "tensorboard"])
def test_transformers(report_to, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    pytest.importorskip("accelerate")

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": super().forward(x).square().mean()}

    arguments = transformers.TrainingArguments(
        str(tmp_path),
        num_train_epochs=2,
        logging_steps=4,
        eval_strategy="epoch",
        save_steps=5,
        report_to=report_to,
        use_cpu=True,
        disable_tqdm=True,
    )
    examples = [{"x": torch.ones(1), "labels": 0}] * 56
    trainer = transformers.Trainer(Model(1, 1), arguments, train_dataset=examples, eval_dataset=examples)
    trainer.train()
    trainer.save_state()
    run = load_one(tmp_path)
    assert (run.path, run.step, run.total_steps, len(run.attempts)) == (str(tmp_path), 14, 14, 1)
    assert run.series["train/loss"].step.tolist() == [4, 8, 12]
    assert run.series["val/loss"].step.tolist() == [7, 14]
    assert not [key for key in run.series if key.startswith("train/train_")]
    assert run.series["train_avg/loss"].step.tolist() == [14]


def test_add_scalars_lines_go_by_their_own_names_whatever_the_title(summary_writer, tmp_path):
    with summary_writer(str(tmp_path)) as writer:
        writer.add_scalars("Training vs. Validation Loss", {"Training": 1.0, "Validation": 2.0}, 1)
    series = load_one(tmp_path).series
    assert {one.split: one.value.tolist() for one in series.values()} == {"train": [1], "val": [2]}
    assert series[min(series)].name == series[max(series)].name
