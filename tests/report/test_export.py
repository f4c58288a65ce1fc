import csv
import io
import json
import math
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import tuimon as api
from tests.runs import START, TUIMON, learning, rows, tuimon, write_attempt


def test_csv_and_jsonl_hold_every_point_exactly(tmp_path):
    logged = [
        {"step": 1, "timestamp": 5e8, "x": 0.1 + 0.2},
        {"step": 2, "x": "NaN"},
        {"step": 2.5, "x": "-Infinity"},
    ]
    run = write_attempt(tmp_path / "a", {"val": logged})
    assert tuimon("export", run, "--to", "csv").stdout.splitlines() == [
        "run,split,metric,step,timestamp,value",
        "a,val,x,1,500000000.0,0.30000000000000004",
        "a,val,x,2,,NaN",
        "a,val,x,2.5,,-Infinity",
    ]
    lines = tuimon("export", run, "--to", "jsonl").stdout.splitlines()
    place = {"run": "a", "split": "val", "metric": "x"}
    assert json.loads(lines[1]) == place | {"step": 2, "timestamp": None, "value": "NaN"}


def test_superseded_points_come_only_when_asked_for(tmp_path):
    write_attempt(tmp_path, {"train": rows([1, 2, 3], x=lambda step: 1)})
    write_attempt(tmp_path, {"train": rows([2], start=START + 99, x=lambda step: 2)}, folder="log-002")

    def exported(*flags):
        table = csv.DictReader(io.StringIO(tuimon("export", tmp_path, "--to", "csv", *flags).stdout))
        return [(row["step"], row["value"], row.get("attempt")) for row in table]

    assert exported() == [("1", "1.0", None), ("2", "2.0", None)]
    assert exported("--all-attempts") == [
        ("1", "1.0", "1"),
        ("2", "1.0", "1"),
        ("3", "1.0", "1"),
        ("2", "2.0", "2"),
    ]


def test_a_spreadsheet_takes_no_name_for_a_formula(tmp_path):
    run = write_attempt(tmp_path / "@run", {"+split": [{"step": 1, '=HYPERLINK("x","y")': -1}]})
    [_, row] = csv.reader(io.StringIO(tuimon("export", run, "--to", "csv").stdout))
    assert row == ["'@run", "'+split", '\'=HYPERLINK("x","y")', "1", "", "-1.0"]


def test_skipped_lines_are_reported(tmp_path):
    run = write_attempt(tmp_path, learning([1, 2]))
    with (run / "log-001/train.jsonl").open("a") as file:
        file.write("{torn\n")
    result = tuimon("export", run, "--to", "csv")
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 7)
    assert "line 3" in result.stderr


def test_a_log_is_never_written_over(tmp_path):
    log = write_attempt(tmp_path, learning([1])) / "log-001/train.jsonl"
    before = log.read_text()
    assert tuimon("export", tmp_path, "--to", "jsonl", "-o", log).returncode == 1
    assert log.read_text() == before


def test_an_output_that_cannot_be_written_is_one_line(tmp_path):
    result = tuimon(
        "export", write_attempt(tmp_path, learning([1])), "--to", "csv", "-o", tmp_path / "no/a.csv"
    )
    assert (result.returncode, result.stderr) == (
        1,
        f"tuimon: {tmp_path}/no/a.csv: No such file or directory\n",
    )


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    command = [TUIMON, "export", write_attempt(tmp_path, learning(range(1, 20_000))), "--to", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as export:
        export.stdout.readline()
        export.stdout.close()
        assert export.stderr.read() == b""


def test_svg_keeps_names_as_text(tmp_path):
    run = write_attempt(tmp_path, {"train": rows(range(50), **{"<script>&\x00": math.sqrt})})
    root = ElementTree.fromstring(tuimon("export", run, "--to", "svg").stdout)
    assert r"<script>&\x00" in root.itertext()
    assert {element.tag.rpartition("}")[2] for element in root.iter()} == {"svg", "g", "rect", "path", "text"}


def test_an_exported_run_reads_back_with_its_total(tmp_path):
    run = write_attempt(tmp_path / "a", learning(range(1, 801)), config={"epochs": 8})
    tuimon("export", run, "--to", "tensorboard", "-o", tmp_path / "copy")
    assert "step 800/800" in tuimon("status", tmp_path / "copy").stdout


def test_tensorboard_reads_the_same_from_an_export_as_from_the_sink(tmp_path):
    accumulator = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    with api.Writer(tmp_path / "a", config={"lr": 1}, sinks=[api.TensorBoard(tmp_path / "live")]) as writer:
        for epoch in range(2):
            for batch in writer.track(range(3), epoch=epoch):
                writer.log({"loss": batch / 4})
            writer.log({"acc": 0.5}, split="val")
            writer.log_histogram("h", np.arange(10.0))
            writer.log_image("i", np.eye(4))
            writer.log_audio("a", np.zeros(80), sample_rate=8000)
            writer.log_text("t", "hello")
    assert tuimon("export", tmp_path / "a", "--to", "tensorboard", "-o", tmp_path / "copy").returncode == 0

    def read(folder):
        events = accumulator.EventAccumulator(
            str(tmp_path / folder), accumulator.STORE_EVERYTHING_SIZE_GUIDANCE
        )
        tags = events.Reload().Tags()
        getters = {
            kind: getattr(events, kind.title())
            for kind in ("scalars", "histograms", "images", "audio", "tensors")
        }
        return {
            tag: [
                {name: value for name, value in vars(event).items() if name != "wall_time"}
                for event in get(tag)
            ]
            for kind, get in getters.items()
            for tag in tags[kind]
        }

    assert read("copy") == read("live")
    assert {"train/loss", "val/acc", "epoch", "train/h", "train/i", "train/a", "train/t", "config"} <= set(
        read("copy")
    )
    again = tuimon("export", tmp_path / "a", "--to", "tensorboard", "-o", tmp_path / "copy")
    assert (again.returncode, "holds event files already" in again.stderr) == (1, True)


def test_the_suffix_gives_the_format_unless_to_does(tmp_path):
    run = write_attempt(tmp_path / "a", learning(range(1, 3)))
    assert not tuimon("export", run, "-o", tmp_path / "x.CSV", check=True).stderr
    warned = tuimon("export", run, "--to", "csv", "-o", tmp_path / "y.png", check=True)
    assert "y.png is named like png, but gets csv" in warned.stderr
    assert (tmp_path / "x.CSV").read_text() == (tmp_path / "y.png").read_text()
    assert tuimon("export", run, "-o", tmp_path / "z.txt").returncode == 2
