import argparse
import dataclasses
import enum
import math
from pathlib import Path

import numpy as np
import pytest

import tuimon
from tests.train.runs import events


class Precision(enum.Enum):
    HALF = 16


@dataclasses.dataclass
class Settings:
    lr: float = 0.1


def stored(run, config):
    tuimon.Writer(run, config=config).close()
    return events(run, "start")[0]["config"]


@pytest.mark.parametrize("config", [{"lr": 0.1}, argparse.Namespace(lr=0.1), Settings()])
def test_a_config_may_be_a_mapping_a_namespace_or_a_dataclass(run, config):
    assert stored(run, config) == {"lr": 0.1}


def test_any_value_becomes_plain_data(run):
    config = {"inner": Settings(), "path": Path("/data"), "clip": math.inf, 3: (np.int64(1), np.ones(2))}
    config |= {"precision": Precision.HALF, "itself": config}
    assert stored(run, config) == {
        "inner": {"lr": 0.1},
        "path": "/data",
        "clip": "Infinity",
        "3": [1, [1, 1]],
        "precision": "HALF",
        "itself": "…",
    }


def test_a_huge_config_is_cut_to_a_line_that_can_be_read(run):
    config = stored(run, {"lr": 0.1, "ids": range(10**9), "texts": ["é" * 10**5] * 5000})
    assert (config["lr"], config["ids"]) == (0.1, "1000000000 items")
    assert (run / "log-001" / "run.jsonl").stat().st_size < 4_000_000
