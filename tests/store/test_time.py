"""Elapsed time, the time axis and borrowed clocks, for logs of other tools."""

import time

import pytest

from tests.formats import events
from tests.formats.reading import lines, load_one, write
from tests.runs import START, rows, write_attempt
from tuimon.analysis.curves.axes import positions
from tuimon.analysis.eta.elapsed import elapsed
from tuimon.analysis.health.assessment import Assessor
from tuimon.formats.registry import detect
from tuimon.model.run import Run
from tuimon.sources.messages import Chunk
from tuimon.store.assembly.builder import RunBuilder
from tuimon.store.grouping.files import RunFiles
from tuimon.store.tables.log_file import LogFile

DAY = 86_400


def timed(steps, began):
    return lines(*({"step": step, "timestamp": began + 10 * step, "loss": 1 / step} for step in steps))


def time_axis(run):
    return positions(run.series["train/loss"].by_step, run, "time")


@pytest.mark.parametrize(
    "files",
    [
        {"log.jsonl": timed(range(1, 51), START) + timed(range(51, 101), START + DAY)},
        {"log.jsonl": timed(range(1, 51), START), "log_resumed.jsonl": timed(range(51, 101), START + 900)},
    ],
    ids=["in one file", "between files"],
)
def test_an_outage_with_no_step_repeated_is_not_trained_time(files, tmp_path):
    run = load_one(write(tmp_path, files))
    assert (run.attempt_count, elapsed(run)) == (1, 990)
    assert time_axis(run).tolist() == list(range(0, 1000, 10))


def test_long_pauses_that_recur_are_trained_time(tmp_path):
    epochs = (timed(range(20 * epoch + 1, 20 * epoch + 21), START + 5000 * epoch) for epoch in range(5))
    assert elapsed(load_one(write(tmp_path, {"log.jsonl": "".join(epochs)}))) == 990 + 4 * 5000


def test_the_time_axis_adds_up_the_attempts(tmp_path):
    write_attempt(tmp_path, {"train": rows(range(1, 11), loss=float)})
    write_attempt(tmp_path, {"train": rows(range(9, 13), start=START + DAY, loss=float)}, folder="log-002")
    run = load_one(tmp_path)
    assert time_axis(run)[6:].tolist() == [3, 3.5, 4.5, 5, 5.5, 6]
    assert elapsed(run) == 6


def test_event_files_time_a_log_that_has_no_clock(tmp_path):
    table = "epoch,train/box_loss,lr/pg0\n" + "".join(f"{epoch},1,0.1\n" for epoch in range(5))
    points = [events.scalar("train/box_loss", epoch + 1, 1, START + 30 * epoch) for epoch in range(5)]
    run = load_one(
        write(tmp_path, {"results.csv": table, "events.out.tfevents.1.h": events.event_file(*points)})
    )
    assert (run.format, elapsed(run)) == ("ultralytics", 120)
    assert run.series["train/box_loss"].time[-1] == START + 120


def test_a_node_whose_clock_is_a_little_behind_does_not_age_its_run(tmp_path):
    run = load_one(write(tmp_path, {"log.jsonl": timed(range(1, 20), time.time() - 190 - 200)}))
    assert run.vitals.last_step_at == pytest.approx((tmp_path / "log.jsonl").stat().st_mtime, abs=30)


def test_rows_with_no_clock_are_timed_as_they_arrive(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "time", lambda: now[0])
    history = "step,loss\n" + "".join(f"{step},1\n" for step in range(1, 50_001))
    file = LogFile("/a/log.csv", detect("/a/log.csv", history[:1000].encode()), 0)
    file.take_chunk(Chunk(file.name, 0, 0, history.encode()))
    for step in range(50_001, 50_021, 2):
        now[0] += 1
        file.take_chunk(Chunk(file.name, 0, 0, f"{step},1\n{step + 1},1\n".encode()))
    builder = RunBuilder("a", RunFiles("/a", "csv", (file.name,)), {})
    (run,) = builder.build(Run("a", "a"), {file.name: file}, lambda *_: None, {})
    assessment = Assessor().assess(run, now[0])
    assert (assessment.rate, assessment.elapsed) == (pytest.approx(2), None)
