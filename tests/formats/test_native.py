import json

import pytest

from tests.formats.examples import EXAMPLES
from tests.formats.reading import lines, read
from tuimon.formats.items import Heartbeat, RefusedError
from tuimon.formats.registry import detect
from tuimon.formats.tools.native import read_gpus
from tuimon.model.hardware import Gpu
from tuimon.model.media import Pointer
from tuimon.model.run import Pass

RUN = "log-001/run.jsonl"


def heartbeats(data):
    return detect("/runs/a/log-001/live.json", data).parser().feed(data)


def test_rows_keep_their_keys_as_logged():
    found = read(
        "log-001/val%2Fcoco.jsonl", lines({"step": 3, "epoch": 1, "timestamp": 5.5, "val_iter": "-Infinity"})
    )
    assert found.points == {"val/coco/val_iter": [(3, float("-inf"), 5.5, 1)]}


def test_records_give_the_runs_facts_and_media():
    found = read(*EXAMPLES["tuimon records"])
    facts = found.facts
    assert (facts.total_steps, facts.config, found.ending.state, found.ending.error) == (
        50,
        {"lr": 0.1},
        "failed",
        "boom",
    )
    assert facts.process == {"host": "gpu3", "pid": 41}
    assert found.pointers == [Pointer("image", "train", "x", 3, file="media/x.png")]


def test_unknown_events_and_fields_are_ignored():
    found = read(RUN, lines({"event": "lunch"}, {"event": "total", "total_steps": 5, "mood": []}))
    assert (found.facts.total_steps, found.skipped) == (5, 0)


def test_a_newer_format_is_refused_with_advice():
    with pytest.raises(RefusedError, match=r"format 2 .* upgrade"):
        read(RUN, lines({"event": "start", "format": 2}))


@pytest.mark.parametrize("path", ["/etc/passwd", "../x.png", "media/../../x.png", "", "a\0b", 3])
def test_a_pointer_cannot_lead_out_of_its_folder(path):
    found = read(RUN, lines({"event": "image", "name": "x", "step": 1, "path": path}))
    assert (found.pointers, found.skipped) == ([], 1)


def test_the_heartbeat_has_its_times_passes_and_gpus():
    live = {
        "timestamp": 9.5,
        "batch_timestamp": 8.5,
        "passes": [{"split": "val", "done": 3, "total": 9, "means": {"loss": 0.5}}],
        "gpus": [{"index": 1, "utilization": 97}],
    }
    assert heartbeats(json.dumps(live).encode()) == [
        Heartbeat(9.5, (Pass("val", None, 3, 9, {"loss": 0.5}),), (Gpu(1, utilization=97),), 0, 8.5)
    ]


def test_half_a_heartbeat_says_nothing():
    assert heartbeats(b'{"timestamp": 9') == []


def test_a_gpu_figure_that_is_no_number_is_missing():
    assert read_gpus([{"name": "A100", "power": "N/A", "temperature": float("nan")}]) == (
        Gpu(0, name="A100"),
    )
