import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs import status
from tests.train.runs import folders, points

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore")

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Runs in this process, which has paid for the imports already. Gives the last line printed."""

    def example(name, *arguments, run=tmp_path):
        monkeypatch.setattr(sys, "argv", [name, str(run), *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()[-1]

    return example


def test_the_median_shown_is_that_of_torch(example, tmp_path):
    last_line = example("train_torch.py", "--epochs=1", "--width=16")
    seen = status(tmp_path)
    assert last_line == f"median of the last 20 losses: {seen['metrics']['train/loss']['median']}"
    assert (seen["state"], seen["step"], seen["total_steps"]) == ("finished", 200, 200)
    assert seen["metrics"]["val/acc"]["count"] == 1


def test_an_interrupted_run_resumes_to_the_same_early_stop(example, tmp_path, monkeypatch):
    uninterrupted = example("resume_and_stop_early.py", run=tmp_path / "whole")
    calls, real_loss = iter(range(100)), torch.nn.functional.mse_loss

    def interrupting_loss(*arguments):
        if next(calls) == 50:
            raise KeyboardInterrupt
        return real_loss(*arguments)

    with monkeypatch.context() as patched:
        patched.setattr(torch.nn.functional, "mse_loss", interrupting_loss)
        with pytest.raises(KeyboardInterrupt):
            example("resume_and_stop_early.py", run=tmp_path / "parts")
    assert example("resume_and_stop_early.py", run=tmp_path / "parts") == uninterrupted
    whole, parts = status(tmp_path / "whole"), status(tmp_path / "parts")
    assert (parts["attempts"], parts["state"]) == (2, "finished")
    assert parts["step"] < parts["total_steps"]
    assert all(parts["metrics"][key] == whole["metrics"][key] for key in ("train/loss", "val/loss"))


def test_two_ranks_with_workers_write_one_run_and_stop_alike(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    output = subprocess.check_output([*torchrun, EXAMPLES / "train_distributed.py", tmp_path], text=True)
    first, second = re.findall(r"stopped after epoch (\d+); best val loss (\S+)", output)
    assert first == second
    assert folders(tmp_path) == ["log-001"]
    epochs = int(first[0]) + 1
    assert epochs < 40
    assert [step for step, _ in points(tmp_path, "loss")] == list(range(1, 8 * epochs + 1))
    assert min(loss for _, loss in points(tmp_path, "loss", "val")) == float(first[1])


@pytest.mark.parametrize("framework", ["lightning", "transformers"])
def test_a_framework_example_trains_to_its_total(example, tmp_path, framework):
    pytest.importorskip(framework)
    example(f"train_{framework}.py")
    seen = status(tmp_path)
    assert (seen["state"], seen["step"]) == ("finished", seen["total_steps"])
    assert seen["metrics"]["val/loss"]["last"] < seen["metrics"]["val/loss"]["max"]
