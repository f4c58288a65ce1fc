"""Logs of real training runs, where a folder of them lies beside the checkout."""

import csv
import io
import json
import math
import random
from pathlib import Path

import pytest

from tests.formats.reading import load_one, read
from tuimon.report.export.points import write_csv

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
if not SAMPLES.is_dir():
    pytest.skip("there is no ../shared/samples", allow_module_level=True)
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())

# The series that holds each of a sample's checks; then its steps done, total and attempts.
MEANING = {
    "dllogger-1": ("train/loss train/mel_loss train/frames/s", 124, 585_000, 1),
    "dllogger-2": ("train/loss train_avg/loss val/top1", 12_000, 300_000, 1),
    "detectron2-1": ("train/total_loss val/bbox/AP val/bbox/APs", 300, None, 1),
    "detectron2-2": ("train/total_loss train/lr", 1000, None, 3),
    "mmengine-1": ("train/loss val/coco/bbox_mAP", 239, None, 1),
    "mmengine-2": ("train/loss val/mIoU", 300, None, 1),
    "mmcv-1": ("train/loss val/accuracy_top-1", 7000, 7000, 1),
    "mmcv-2": ("train/loss train/decode.acc_seg val/mIoU", 8350, 40_000, 1),
    "detr-1": ("train/loss test/loss test/coco_eval_bbox/0", 20, None, 3),
    "detr-2": ("train/loss test/acc1", 100, None, 1),
    "hf-trainer-1": ("train/loss val/loss val/accuracy", 2400, 2400, 1),
    "hf-trainer-2": ("train/loss train/grad_norm train_avg/loss", 2178, 2178, 1),
    "llamafactory-1": ("train/loss val/loss train/lr", 6750, 6750, 1),
    "llamafactory-2": ("train/loss train/lr", 2810, 6566, 1),
    "lightning-1": ("train/nll_loss val/rmse_loss train/lr-Adam", 5400, None, 1),
    "lightning-2": ("train/disc_loss train/gen_loss", 320, None, 1),
    "ultralytics-1": ("train/box_loss val/box_loss val/mAP50(B)", 25, None, 1),
    "ultralytics-2": ("train/box_loss val/box_loss val/mAP50(B)", 55, None, 1),
    "keras-1": ("train/loss val/loss val/acc", 21, None, 1),
    "keras-2": ("train/loss val/accuracy train/learning_rate", 30, None, 1),
    "timm-1": ("train/loss val/loss val/top1", 160, None, 1),
    "timm-2": ("train/loss val/loss val/top1", 5, None, 1),
    "sb3-1": ("train/rollout/ep_rew_mean train/loss", 51_200, None, 1),
    "sb3-2": ("train/rollout/ep_rew_mean train/value_loss val/mean_reward", 100_352, None, 1),
    "wandb-1": ("train/loss val/loss val/acc", 499, None, 1),
    "wandb-2": ("train/episodic_reward train/cumulative_avg_reward", 198, None, 1),
    "tensorboard-1": ("train/loss", 6000, None, 1),
    "tensorboard-2": ("train/loss val/loss val/loss_vs_iterations", 10, None, 1),
    "tensorboard-3": ("train/total_loss train/lr", 2000, None, 5),
    "tensorboard-4": ("train/loss val/loss", 46, None, 1),
    "espnet-1": ("train/loss train_avg/loss val/acc", 6572, 16_150, 1),
}
# Their steps are epochs and batches, or epochs in some rows only, and go onto one axis of train steps.
RECOUNTED = ("dllogger", "mmcv", "espnet", "mmengine-1")


@pytest.mark.parametrize("sample", EXPECTED)
def test_the_export_holds_each_figure_in_its_split(sample):
    out = io.StringIO()
    write_csv([load_one(SAMPLES / sample)], out, all_attempts=True)
    rows = list(csv.DictReader(io.StringIO(out.getvalue())))
    for key, check in zip(MEANING[sample][0].split(), EXPECTED[sample]["checks"], strict=True):
        points = [row for row in rows if f"{row['split']}/{row['metric']}" == key]
        values = [float(point["value"]) for point in points]
        finite = list(filter(math.isfinite, values))
        assert (len(values), len(values) - len(finite)) == (check["count"], check.get("non_finite", 0))
        assert (min(finite, default=None), max(finite, default=None)) == (check["min"], check["max"])
        for point, (step, value) in ((points[0], check["first"]), (points[-1], check["last"])):
            assert point["value"] == str(value)
            assert sample.startswith(RECOUNTED) or int(point["step"]) == step


@pytest.mark.parametrize("sample", EXPECTED)
def test_the_run_has_its_step_total_and_attempts(sample):
    run = load_one(SAMPLES / sample)
    assert (run.step, run.total_steps, len(run.attempts), run.skipped_lines) == (*MEANING[sample][1:], 0)


@pytest.mark.parametrize("sample", EXPECTED)
def test_a_file_that_grows_gives_what_the_whole_file_gives(sample):
    for name in EXPECTED[sample]["files"]:
        data = (SAMPLES / sample / name).read_bytes()
        cuts = sorted(random.Random(name).choices(range(len(data)), k=60))
        assert read(name, data, cuts, live=True) == read(name, data)
