import math
import signal

import numpy as np
import pytest

from tests.train.runs import rows
from tuimon.integrations._metrics import log_named
from tuimon.train.driven import DrivenWriter

ENDLESS = []
ENDLESS += [ENDLESS, ENDLESS]


def stored(run, metrics):
    """What two evaluations that report these metrics leave in the second row."""
    with DrivenWriter(run) as writer:
        for step in (1, 2):
            log_named(writer, metrics | {"kept": 1}, "val", step, None)
    row = rows(run, "val")[1]
    return {name: value for name, value in row.items() if name not in ("step", "timestamp", "kept")}


@pytest.mark.parametrize(
    ("metrics", "expected"),
    [
        ({"eval_f1": np.array([0.5, math.nan])}, {"f1/0": 0.5, "f1/1": "NaN"}),
        ({"f1": (1, None, 3)}, {"f1/0": 1, "f1/2": 3}),
        ({"f1": np.array([[0.5]])}, {"f1": 0.5}),
        ({"pairs": np.array([[1], [2]])}, {"pairs/0/0": 1, "pairs/1/0": 2}),
        ({"ragged": [1, np.array([2, 3])]}, {"ragged/0": 1, "ragged/1/0": 2, "ragged/1/1": 3}),
        ({"ap": {"car": [1], 7: {"step": 2}}}, {"ap/car/0": 1, "ap/7/step": 2}),
        ({3: 1, ("a", 1): 2, "absent": None, "eval_timestamp": [1, 2]}, {"3": 1, "('a', 1)": 2}),
    ],
)
def test_each_number_in_a_metric_is_a_series(tmp_path, capsys, metrics, expected):
    assert (stored(tmp_path, metrics), capsys.readouterr().err) == (expected, "")


@pytest.mark.parametrize(
    "metrics",
    [
        {"empty": np.zeros((0, 3))},
        {"empty": []},
        {"wide": np.zeros(101)},
        {"wide": [[0] * 11] * 10},
        {"words": ["a", "b"]},
        {"words": np.array(["a", "b"])},
        {"report": "a table"},
        {"labels": {1, 2}},
        {"endless": ENDLESS},
        {"": 1},
        {"eval_val/timestamp": 1},
        {"val": {"step": -1}},
    ],
)
def test_what_cannot_be_stored_costs_one_warning(tmp_path, capsys, metrics):
    assert (stored(tmp_path, metrics), capsys.readouterr().err.count("is left out")) == ({}, 1)


def test_tensors_are_read_if_they_can_be(tmp_path, capsys):
    torch = pytest.importorskip("torch")
    dense = torch.ones(2, dtype=torch.bfloat16, requires_grad=True)
    metrics = {"dense": dense, "sparse": torch.ones(2).to_sparse(), "meta": torch.ones(2, device="meta")}
    assert stored(tmp_path, metrics) == {"dense/0": 1, "dense/1": 1}
    assert capsys.readouterr().err.count("is left out") == 2


def test_an_exception_from_a_signal_handler_passes_through_an_array(tmp_path, capsys):
    class Blocking:
        shape = (2,)

        def tolist(self):
            signal.raise_signal(signal.SIGUSR1)

    def preempt(number, frame):
        raise TimeoutError("pre-empted")

    earlier = signal.signal(signal.SIGUSR1, preempt)
    try:
        with pytest.raises(TimeoutError, match="pre-empted"):
            stored(tmp_path, {"f1": Blocking()})
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert capsys.readouterr().err == ""
