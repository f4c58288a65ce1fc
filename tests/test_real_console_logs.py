"""What real jobs printed, where a folder of such logs lies beside the checkout."""

import json
import random
from pathlib import Path

import pytest

from tests.formats.reading import read
from tuimon.model.state import State
from tuimon.store.loader import load

LOGS = Path(__file__).parents[2] / "shared" / "real" / "console"
if not LOGS.is_dir():
    pytest.skip("there is no ../shared/real/console", allow_module_level=True)
EXPECTED = {log["dir"]: log for log in json.loads((LOGS / "expected.json").read_text())}

# The state and the reason of each log that does not finish and is not cut.
FAILURES = {
    "megatron-2": (State.STOPPED, "cancelled"),
    "torchtitan-3": (State.FAILED, "NCCL time-out"),
    "transformers-3": (State.FAILED, ""),
    "transformers-4": (State.FAILED, "out of memory"),
    "ultralytics-2": (State.STOPPED, "interrupted"),
    "sb3-1": (State.FAILED, ""),
    "home-1": (State.FAILED, "NCCL time-out"),
    "home-2": (State.STOPPED, "time limit"),
    "home-12": (State.FAILED, ""),
}


def data_of(name):
    return (LOGS / name / EXPECTED[name]["file"]).read_bytes()


@pytest.mark.parametrize("name", EXPECTED)
def test_each_labelled_curve_is_there_in_its_split(name):
    curves = [
        (series.split, len(series.value), series.value[0], series.value[-1])
        for run in load([str(LOGS / name)])
        for series in run.series.values()
    ]
    for wanted in EXPECTED[name]["series"]:
        ends = pytest.approx(wanted["first"]), pytest.approx(wanted["last"])
        assert (wanted["split"], wanted["count"], *ends) in curves


@pytest.mark.parametrize("name", EXPECTED)
def test_the_ending_is_as_labelled(name):
    ending = read("job.out", data_of(name)).ending
    if EXPECTED[name]["ending"].startswith("finished"):
        assert ending.state in (State.FINISHED, None)  # with no closing line, the total decides
    else:
        assert (ending.state, ending.reason) == FAILURES.get(name, (None, ""))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_log_that_grows_reads_as_the_whole_does(name):
    data = data_of(name)
    cuts = sorted(random.Random(0).sample(range(len(data)), 8))
    assert read("job.out", data, cuts, live=True).points == read("job.out", data).points
