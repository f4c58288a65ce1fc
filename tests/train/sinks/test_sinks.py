import logging
import math
import re
import threading

import pytest

import tuimon
from tests.train.runs import rows, run_script
from tuimon.train.sinks import pump, sink


class Kept:
    def __init__(self):
        self.rows, self.closed = [], 0

    def write(self, row):
        self.rows.append(row)

    def close(self):
        self.closed += 1


def train(run, sinks, losses=(1, 2, 3, 4, 5)):
    with tuimon.Writer(run, total_steps=10, sinks=sinks) as writer:
        for loss in losses:
            writer.log({"loss": loss, "lr": 0.1}, epoch=0)
        writer.log({"loss": 0.5}, split="val")
        writer.log_text("note", "text")


def without_eta(text):
    return re.sub(r"  ETA \w+", "", text).splitlines()


def test_a_sink_needs_only_two_methods(run):
    kept = Kept()
    train(run, [kept], [1])
    assert [(row.split, row.step, row.epoch, row.values) for row in kept.rows] == [
        ("train", 1, 0, {"loss": 1, "lr": 0.1}),
        ("val", 1, 0, {"loss": 0.5}),
    ]
    assert kept.closed == 1


def test_a_broken_sink_warns_once_and_harms_nothing_else(run, capsys):
    class Broken(Kept):
        def write(self, row):
            row.values.clear()
            raise ConnectionError("no route")

    kept = Kept()
    train(run, [Broken(), kept])
    [warning] = capsys.readouterr().err.splitlines()
    assert re.search("Broken.*no route", warning)
    assert len(rows(run)) == sum("lr" in row.values for row in kept.rows) == 5


def test_a_stuck_sink_holds_up_neither_the_rows_nor_the_end(run, monkeypatch, capsys):
    released = threading.Event()

    class Stuck(Kept):
        def write(self, row):
            released.wait()

    monkeypatch.setattr(pump, "MOST_WAITING_BYTES", 2000)
    monkeypatch.setattr(sink.BuiltInSink, "closing_seconds", 0.1)
    train(run, [Stuck()], range(100))
    released.set()
    slow, unfinished = capsys.readouterr().err.splitlines()
    assert "too slow" in slow
    assert "not finished" in unfinished
    assert len(rows(run)) == 100


def test_the_console_averages_steps_and_prints_every_evaluation(run, capsys):
    train(run, [tuimon.Console(keys="lo*", every=2)], [1, 2, math.nan, 4, 5])
    assert without_eta(capsys.readouterr().out) == [
        "train  step 2/10 (20%)  epoch 0  loss 1.5",
        "train  step 4/10 (40%)  epoch 0  loss nan",
        "train  step 5/10 (50%)  epoch 0  loss 5",
        "val  step 5/10 (50%)  epoch 0  loss 0.5",
    ]


def test_all_rows_of_one_step_make_one_line(run, capsys):
    with tuimon.Writer(run, sinks=[tuimon.Console(every=2)]) as writer:
        for loss in (1, 3):
            writer.log({"generator": loss})
            writer.log({"critic": -loss}, advance=False)
    assert capsys.readouterr().out == "train  step 2  generator 2  critic -2\n"


def test_the_console_can_write_to_a_logger(run, caplog, capsys):
    with caplog.at_level(logging.INFO):
        train(run, [tuimon.Console(keys=["val/*"], logger=logging.getLogger("training"))])
    assert without_eta("\n".join(caplog.messages)) == ["val  step 5/10 (50%)  epoch 0  loss 0.5"]
    assert capsys.readouterr().out == ""


def test_console_lines_hold_no_control_character(run):
    code = r"tuimon.Writer(RUN, sinks=[tuimon.Console()]).log({'\x1b[2J\u635f': 1})"
    done = run_script(run, code, PYTHONIOENCODING="utf-8")
    assert (done.stdout, done.stderr) == ("train  step 1  \\x1b[2J\u635f 1\n", "")


def test_a_sink_outside_a_list_is_refused_with_the_remedy(run):
    with pytest.raises(TypeError, match="sinks must be a list"):
        tuimon.Writer(run, sinks=tuimon.Console())
