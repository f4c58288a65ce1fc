"""Whole run folders of real trainings, where a folder of them lies beside the checkout."""

import json
import time
from functools import cache
from pathlib import Path

import pytest

from tuimon.analysis.health.assessment import Assessor
from tuimon.store.loader import load

FOLDERS = Path(__file__).parents[2] / "shared" / "real" / "folders"
if not FOLDERS.is_dir():
    pytest.skip("there is no ../shared/real/folders", allow_module_level=True)
EXPECTED = {entry["dir"]: entry for entry in json.loads((FOLDERS / "expected.json").read_text())}

# Of the run that holds the expected series: its steps done, its total, and whether it has a clock.
PROGRESS = {
    "csv-automata": (50, None, False),
    "csv-nanochat": (500, None, True),
    "csv-rlhf-reward": (15_200, None, False),
    "csv-segmentation": (42, None, False),
    "csv-snake-dqn": (1500, None, True),
    "csv-worldmodel": (1000, None, True),
    "dvclive-keras": (10, None, False),
    "hf-grpo-unsloth": (250, 250, False),
    "hf-overfit-bert": (3500, 3750, False),
    "json-graphs": (20, 20, False),
    "json-keras-cars": (40, None, False),
    "jsonl-nullroot": (25_000, None, True),
    "jsonl-tinker-sft": (2244, None, False),
    "mlruns-keras": (25, None, True),
    "ray-ppo-csv": (11_000, None, True),
    "yolo-long": (500, 500, False),
}
FINISHED = {"hf-grpo-unsloth": 1, "json-graphs": 1, "mlruns-keras": 2, "yolo-long": 6}
ALERTS = {"csv-segmentation": [("overfit", "val/Loss")], "csv-worldmodel": [("overfit", "val/loss")]}


@cache
def runs_of(folder):
    return load([str(FOLDERS / folder)])


def holds(run, expected):
    series = run.series.get(f"{expected['split']}/{expected['name']}")
    if series is None or len(series) != expected["count"]:
        return False
    values = pytest.approx([float(expected["first"]), expected["last"]], rel=1e-12, nan_ok=True)
    steps = expected["first_at"] + expected["last_at"]
    return series.value[[0, -1]].tolist() == values and series.step[[0, -1]].tolist() == steps


def main_run(folder):
    (run,) = (run for run in runs_of(folder) if all(holds(run, it) for it in EXPECTED[folder]["series"]))
    return run


@pytest.mark.parametrize("folder", EXPECTED)
def test_a_folder_has_its_runs_and_one_of_them_has_the_series(folder):
    run = main_run(folder)
    assert len(runs_of(folder)) == EXPECTED[folder]["runs"]
    assert (run.step, run.total_steps, run.attempts[-1].time is not None) == PROGRESS[folder]


@pytest.mark.parametrize("folder", EXPECTED)
def test_a_folder_has_no_false_end_and_no_false_alarm(folder):
    assessments = [Assessor().assess(run, time.time() + 86400) for run in runs_of(folder)]
    assert sum(it.state == "finished" for it in assessments) == FINISHED.get(folder, 0)
    assert [(alert.kind, alert.metric) for it in assessments for alert in it.alerts] == ALERTS.get(folder, [])


def test_the_places_of_rays_lists_are_no_metrics():
    assert not [key for key in main_run("ray-ppo-csv").series if "hist_stats" in key]
