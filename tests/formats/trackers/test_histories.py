"""Whole-file histories, DVCLive and Sacred."""

import json

import pytest

from tests.formats.reading import load_one, write
from tests.formats.trackers import clients
from tests.formats.trackers.clients import points
from tuimon.model.state import State
from tuimon.store.loader import Loader, load
from tuimon.store.options import Options

ROWS = [{"epoch": 1, "loss": 3, "val_loss": 4}, {"epoch": 2, "loss": 2, "val_loss": 3}]
LISTS = {"loss": [3, 2], "val_loss": [4, 3]}


def saved(folder, document, name="out.json", indent=None):
    return write(folder, {name: json.dumps(document, indent=indent)})


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        LISTS,
        ROWS,
        {**LISTS, "epochs": [1, 2], "best": 3, "model": "tiny"},
        {"history": LISTS, "classes": ["cat", "dog"]},
        {"seed": 1, "log": ROWS},
        {"train": {"loss": [3, 2]}, "val": {"loss": ["4", "3"]}},
        {
            "train": [{"epoch": 1, "loss": 3}, {"epoch": 2, "loss": 2}],
            "val": [{"epoch": 1, "loss": 4}, {"epoch": 2, "loss": 3}],
        },
    ],
)
def test_each_shape_of_a_history_gives_the_same_run(tmp_path, document, indent):
    run = load_one(saved(tmp_path, document, indent=indent))
    assert points(run) == {"train/loss": [(1, 3), (2, 2)], "val/loss": [(1, 4), (2, 3)]}


@pytest.mark.parametrize(
    "document",
    [
        {"loss": {"0": 3, "1": 2}, "val_loss": {"0": 4, "1": 3}},
        {"1": {"loss": 3, "val_loss": 4}, "2": {"loss": 2, "val_loss": 3}},
    ],
)
def test_numbered_keys_are_a_list_only_under_the_name_of_a_history(tmp_path, document):
    saved(tmp_path, document, "per_class.json")
    run = load_one(saved(tmp_path, document, "history.json"))
    assert points(run) == {"train/loss": [(1, 3), (2, 2)], "val/loss": [(1, 4), (2, 3)]}


def test_numbered_histories_are_runs(tmp_path):
    runs = load([str(saved(tmp_path, {"0": LISTS, "1": LISTS}, "history.json"))])
    assert [list(run.series["train/loss"].value) for run in runs] == [[3, 2], [3, 2]]


@pytest.mark.parametrize("rows", [lambda loss: {"loss": [3, loss]}, lambda loss: [{"step": 1, "loss": loss}]])
def test_two_histories_of_one_split_are_two_runs(tmp_path, rows):
    runs = load([str(saved(tmp_path, {"train_adam": rows(1), "train_sgd": rows(2)}))])
    assert [run.series["train/loss"].value[-1] for run in runs] == [1, 2]


@pytest.mark.parametrize(
    "document",
    [
        {"accuracy": 0.9, "loss": 0.3},
        {"precision": [0.9, 0.8], "recall": [0.7, 0.6], "accuracy": [0.9, 0.8]},
        {"fit_time": [1, 2], "test_neg_log_loss": [-0.3, -0.4]},
        {"labels": ["a", "b"], "loss": [0.3, 0.2]},
        [{"model": "a", "loss": 0.3}, {"model": "b", "loss": 0.2}],
        [{"lr": 0.1, "epochs": 10, "loss": 0.3}, {"lr": 0.2, "epochs": 20, "loss": 0.2}],
        [{"seed": seed, "epoch": 10, "loss": 0.3} for seed in range(5)],
        [{"step": step, "text": "stir", "minutes": 3} for step in range(5)],
        {"annotations": [{"id": 1, "bbox": [1, 2, 3, 4], "area": 12}]},
        [1, 2, 3],
    ],
)
def test_results_and_datasets_are_no_histories(tmp_path, document):
    assert load([str(saved(tmp_path, document))]) == []


@pytest.mark.parametrize("as_rows", [False, True])
def test_a_history_longer_than_its_head_is_read(tmp_path, as_rows):
    losses = [1 / step for step in range(1, 5001)]
    rows = [{"step": step, "loss": loss, "note": 'a "[,'} for step, loss in enumerate(losses)]
    run = load_one(saved(tmp_path, {"history": rows if as_rows else {"loss": losses}}))
    assert run.series["train/loss"].value.tolist() == losses


def test_the_histories_of_several_models_are_several_runs(tmp_path):
    runs = load([str(saved(tmp_path, {"cnn": LISTS, "mlp": ROWS}))])
    assert [run.name.rpartition("/")[2] for run in runs] == ["cnn", "mlp"]


def test_a_list_for_each_batch_does_not_count_towards_the_epochs(tmp_path):
    run = load_one(
        saved(tmp_path, {"history": {"loss": [1] * 20, "val_loss": [2, 1]}, "config": {"epochs": 20}})
    )
    assert (run.step, run.total_steps) == (20, None)
    assert run.series["val/loss"].own_steps


def test_a_history_keeps_its_points_while_it_is_half_rewritten(tmp_path):
    texts = [json.dumps({"loss": [3, 2]}), '{"loss": [3', json.dumps({"loss": [3, 2, 1]})]
    steps = []
    with Loader([str(tmp_path)], Options(live=True)) as loader:
        for text in texts:
            write(tmp_path, {"history.json": text})
            steps += [run.step for run in loader.catch_up().runs]
    assert steps == [2, 2, 3]


def test_the_files_of_dvclive_are_one_run(tmp_path):
    files = {
        "dvclive/plots/metrics/train/loss.tsv": "step\tloss\r\n0\t2.5\r\n1\t1.5\r\n",
        "dvclive/plots/metrics/eval/top 1.tsv": "timestamp\tstep\ttop 1\n1700000000000\t1\t0.5\n",
        "dvclive/params.yaml": "lr: 0.1\n",
        "dvclive/metrics.json": '{"train": {"loss": 1.5}, "step": 1}',
    }
    run = load_one(write(tmp_path, files))
    assert (run.name, run.format, run.config) == ("dvclive", "dvclive", {"lr": 0.1})
    assert points(run) == {"train/loss": [(0, 2.5), (1, 1.5)], "val/top 1": [(1, 0.5)]}


def test_a_real_sacred_run_has_its_curves_config_and_end(tmp_path):
    script = """
        import numpy, sacred
        experiment = sacred.Experiment("digits", interactive=True, save_git_info=False)
        experiment.observers.append(sacred.observers.FileStorageObserver("runs"))
        experiment.add_config(lr=0.1)

        @experiment.main
        def train(_run):
            for step in (10, 20):
                _run.log_scalar("train.loss", numpy.float32(step / 4), step)
            _run.log_scalar("val.acc", 0.5, 20)
            raise ValueError("bad batch")

        experiment.run()
    """
    run = load_one(clients.run("sacred", tmp_path, script, status=1))
    assert (run.format, run.config["lr"]) == ("sacred", 0.1)
    assert points(run) == {"train/loss": [(10, 2.5), (20, 5)], "val/acc": [(20, 0.5)]}
    assert (run.vitals.ending.state, run.vitals.ending.error) == (State.FAILED, "ValueError: bad batch")
