import json

import pytest

from tests.formats.reading import lines, load_one, write
from tuimon.sources.messages import Root
from tuimon.store.grouping.files import group_runs
from tuimon.store.loader import load

EVENTS = "events.out.tfevents"


def grouped(files, root="/r"):
    """Each run's logs and configs, by its name."""
    runs = group_runs([Root(root, root, False)], {f"/r/{name}": format for name, format in files.items()})
    found = {
        f"{run.folder}/{run.label}"[3:].strip("/"): [n[3:] for n in run.logs + run.configs] for run in runs
    }
    assert len(found) == len(runs)
    return found


# The files that are read, in their order, and then those that are not.
ONE_RUN = {
    "attempts and ranks": ({"a/log-001-rank1/train.jsonl": "tuimon", "a/log-002/run.jsonl": "tuimon"}, {}),
    "a writer and its sink": (
        {"a/log-001/run.jsonl": "tuimon"},
        {f"a/tensorboard/{EVENTS}.1.h": "tensorboard"},
    ),
    "event files by date": ({f"a/{EVENTS}.{n}": "tensorboard" for n in ("9.h.2", "9.h.10", "10.g.0")}, {}),
    "keras": ({f"a/train/{EVENTS}.1.h": "tensorboard", f"a/validation/{EVENTS}.2.h": "tensorboard"}, {}),
    "hparams": ({f"a/{EVENTS}.1.h": "tensorboard", f"a/1700000000.25/{EVENTS}.2.h": "tensorboard"}, {}),
    "a file a split": ({"a/val.csv": "csv", "a/train.csv": "keras"}, {}),
    "a folder a split": ({"a/val/metrics.jsonl": "jsonl", "a/train/metrics.jsonl": "jsonl"}, {}),
    "two forms": ({"a/metrics.jsonl": "jsonl"}, {"a/metrics.csv": "csv"}),
    "detectron2": (
        {"a/metrics.json": "detectron2", "a/config.yaml": "config"},
        {f"a/{EVENTS}.1.h": "tensorboard"},
    ),
    "hydra": ({"a/logs/metrics.csv": "csv", "a/.hydra/config.yaml": "config"}, {}),
    "checkpoints": (
        {"a/checkpoint-1000/trainer_state.json": "transformers"},
        {"a/checkpoint-900/trainer_state.json": "transformers", "a/checkpoint-900/config.json": "config"},
    ),
    "a trainer's events": (
        {
            f"a/runs/May01_10-00-00_h/{EVENTS}.1.h": "tensorboard",
            "a/checkpoint-5/trainer_state.json": "transformers",
        },
        {},
    ),
    "mmcv": (
        {"a/20240501_100000.log.json": "mmcv", "a/20240502_090000.log.json": "mmcv"},
        {f"a/tf_logs/{EVENTS}.1.h": "tensorboard"},
    ),
    "mmengine": (
        {
            "a/20240501_100000/vis_data/scalars.json": "mmengine",
            "a/20240502_090000/vis_data/scalars.json": "mmengine",
            "a/20240502_090000/vis_data/config.py": "config",
        },
        {"a/20240501_100000/vis_data/20240501_100000.json": "mmengine"},
    ),
    "espnet": (
        {"a/train.2.log": "espnet", "a/train.1.log": "espnet", "a/train.log": "espnet"},
        {f"a/tensorboard/valid/{EVENTS}.1.h": "tensorboard"},
    ),
}


@pytest.mark.parametrize("layout", ONE_RUN)
def test_the_files_of_one_run_make_one_run(layout):
    used, unused = ONE_RUN[layout]
    assert grouped({**unused, **used}) == {"a": list(used)}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"adam.csv": "csv", "adam_val.csv": "csv", "sgd.csv": "csv"}, {"adam", "sgd"}),
        ({"small.json": "mmcv", "large.json": "mmcv"}, {"small", "large"}),
        ({"a/metrics.csv": "csv", "a/results.csv": "csv"}, {"a", "a/results.csv"}),
        ({"train/results.csv": "ultralytics", "train2/results.csv": "ultralytics"}, {"train", "train2"}),
        ({f"tb/{EVENTS}.1.h": "tensorboard", "csv/metrics.csv": "csv"}, {"tb", "csv"}),
        (
            {f"runs/May0{n}_10-00-00_h/{EVENTS}.1.h": "tensorboard" for n in (1, 2)},
            {f"runs/May0{n}_10-00-00_h" for n in (1, 2)},
        ),
        (
            {"wandb/run-20240501_100000-1a2b3c4d/files/wandb-history.jsonl": "wandb"},
            {"wandb/run-20240501_100000-1a2b3c4d"},
        ),
        ({f"log-00{n}/metrics.csv": "csv" for n in (1, 2)}, {"log-001", "log-002"}),
        ({"a/config.yaml": "config"}, set()),
    ],
)
def test_different_runs_stay_apart(files, names):
    assert set(grouped(files)) == names


def test_a_run_never_reaches_above_the_path_that_was_given():
    state = "a/checkpoint-5/trainer_state.json"
    assert grouped({state: "transformers"}, "/r/a/checkpoint-5") == {"a/checkpoint-5": [state]}


def test_among_several_runs_a_config_goes_to_the_one_that_it_names():
    found = grouped({"adam.csv": "csv", "sgd.csv": "csv", "adam_config.yaml": "config"})
    assert found == {"adam": ["adam.csv", "adam_config.yaml"], "sgd": ["sgd.csv"]}


def test_two_files_named_in_one_folder_are_two_runs(tmp_path):
    write(tmp_path, {"a.csv": "step,loss\n1,2\n", "b.csv": "step,loss\n1,3\n"})
    runs = load([str(tmp_path / "a.csv"), str(tmp_path / "b.csv")])
    assert [run.series["train/loss"].value[0] for run in runs] == [2, 3]


@pytest.mark.parametrize("final", [10, 30])
def test_of_a_final_state_and_a_checkpoint_the_further_is_read(final, tmp_path):
    def state(step):
        return json.dumps({"global_step": step, "log_history": [{"step": step, "loss": 1}]})

    write(tmp_path, {"trainer_state.json": state(final), "checkpoint-20/trainer_state.json": state(20)})
    assert load_one(tmp_path).series["train/loss"].step.tolist() == [max(final, 20)]


def test_data_and_results_beside_a_log_are_no_runs_and_its_config_gives_the_total(tmp_path):
    files = {
        "metrics.jsonl": lines({"step": 1, "loss": 2}),
        "config.yaml": "max_steps: 50\n",
        "data/train.jsonl": lines({"text": "a", "label": 1}, {"text": "b", "label": 0}),
        "submission.csv": "id,target\n1,0.5\n2,0.25\n",
        "eval_results.json": json.dumps({"epoch": 3, "eval_loss": 0.5}, indent=1),
    }
    assert load_one(write(tmp_path, files)).total_steps == 50
