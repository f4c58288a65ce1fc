"""A job whose lines go to standard output, and whose bar goes to standard error."""

from contextlib import redirect_stderr, redirect_stdout

import pytest

from tests.formats.reading import write
from tuimon.analysis.health.assessment import Assessor
from tuimon.formats.console.parser import ConsoleParser
from tuimon.formats.items import LoneBar
from tuimon.model.state import State
from tuimon.report.wording import phrases
from tuimon.store.loader import load


def bar(steps, logged, total=1000):
    """A second a step, as tqdm draws it."""
    text = f"\r  0%|          | 0/{total} [00:00<?, ?it/s]"
    for step in steps:
        draw = (
            f"\r {100 * step // total}%|#  | {step}/{total} [{step // 60:02}:{step % 60:02}<09:00,  1.00s/it]"
        )
        text += draw + (f"\r{' ' * 50}\r{draw}" if step in logged else "")
    return text


def lines(steps, epoch_length=125):
    rows = ({"loss": round(1 + 9 / step, 4), "epoch": round(step / epoch_length, 2)} for step in steps)
    return "".join(f"{row}\n" for row in rows)


def run_of(folder, out, err=None):
    write(folder, {"job.out": out} if err is None else {"job.out": out, "job.err": err})
    [run] = load([str(folder)])
    return run


def test_the_trainer_gives_its_history(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": (super().forward(x) - labels).square().mean()}

    examples = [{"x": torch.tensor([n / 8]), "labels": torch.tensor([1.0])} for n in range(28)]
    options = {"logging_steps": 3, "eval_strategy": "epoch", "save_strategy": "no", "report_to": "none"}
    arguments = transformers.TrainingArguments(
        str(tmp_path / "saved"), per_device_train_batch_size=4, use_cpu=True, disable_tqdm=False, **options
    )
    trainer = transformers.Trainer(Model(1, 1), arguments, train_dataset=examples, eval_dataset=examples)
    out, err = ((tmp_path / name).open("w") for name in ("job.out", "job.err"))
    with out, err, redirect_stdout(out), redirect_stderr(err):
        trainer.train()
    [run] = load([str(tmp_path)])
    for key, name in (("train/loss", "loss"), ("val/loss", "eval_loss")):
        assert list(run.series[key].step) == [row["step"] for row in trainer.state.log_history if name in row]
    assert (run.step, run.total_steps, run.vitals.end_state) == (21, 21, State.FINISHED)


@pytest.mark.parametrize("epoch_length", [125, 5000])
@pytest.mark.parametrize("printed", [2, 3, 12, 20])
@pytest.mark.parametrize("first", [[], [1]])
def test_the_bar_gives_steps_and_an_eta_however_late_the_lines_are(tmp_path, epoch_length, printed, first):
    logged = [*first, *range(10, 201, 10)]
    run = run_of(tmp_path, lines(logged[:printed], epoch_length), bar(range(1, 205), logged))
    assert list(run.series["train/loss"].step) == logged[:printed]
    assert phrases.steps(run) == "step 204/1,000"
    assert Assessor().assess(run, run.vitals.last_step_at).eta.seconds == pytest.approx(796, rel=0.02)


def test_a_line_may_be_read_before_its_bar(tmp_path):
    logged = list(range(10, 61, 10))
    run = run_of(tmp_path, lines(logged), bar(range(1, 58), logged))
    assert (list(run.series["train/loss"].step), run.step) == (logged, 60)


@pytest.mark.parametrize(
    "err",
    [
        pytest.param(bar(range(1, 205), []), id="never wiped"),
        pytest.param(bar(range(1, 205), [3, 4, 90, 91, 150, 200]), id="wiped for other lines"),
        pytest.param(bar(range(1, 205), range(10, 201, 10)) * 2, id="started twice"),
    ],
)
def test_a_bar_that_does_not_fit_the_lines_lends_nothing(tmp_path, err):
    run = run_of(tmp_path, lines(range(10, 61, 10)), err)
    assert (run.total_steps, phrases.steps(run)) == (None, "epoch 0.48")


def test_the_bar_is_the_same_wherever_its_file_is_cut():
    parser, text = ConsoleParser(), bar(range(1, 5), [2, 4]).encode()
    items = [item for at in range(len(text)) for item in parser.feed(text[at : at + 1])]
    assert list([item for item in items if isinstance(item, LoneBar)][-1].trained) == [2, 4]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_first_lines_are_a_run(tmp_path, count):
    run = run_of(tmp_path, lines(range(10, 10 * count + 1, 10)))
    assert len(run.series["train/loss"]) == count
