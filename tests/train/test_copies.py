import copy
import pickle

import tuimon
from tests.train.runs import events, folders, points, run_script


def test_a_copy_in_the_same_process_is_the_same_writer(writer):
    model = {"writer": writer}
    assert copy.deepcopy(model) == pickle.loads(pickle.dumps(model)) == model


def test_a_copy_in_another_process_leaves_no_trace_until_it_adds_points(run):
    with tuimon.Writer(run, sinks=[tuimon.Console()]) as writer:
        writer.log({"loss": 1}, step=7)
        load = f"import pickle\nwriter = pickle.loads({pickle.dumps(writer)!r})\n"
    assert run_script(run, load).returncode == 0
    assert folders(run) == ["log-001"]
    run_script(run, load + "writer.log({'val/loss': 2})")
    assert events(run, "start", "log-002")[0]["role"] == "eval"
    assert points(run, "loss", "val", "log-002") == [(7, 2)]


def test_a_copied_meter_stays_up_to_date_and_a_pickled_one_keeps_its_values(writer):
    writer.log({"loss": 1})
    writer.log({"loss": 3})
    meter = writer.meter("train/loss")
    copies = [copy.copy(meter), copy.deepcopy(meter), pickle.loads(pickle.dumps(meter))]
    writer.log({"loss": 5})
    assert [(made.last, made.global_mean) for made in copies] == [(5, 3), (5, 3), (3, 2)]
