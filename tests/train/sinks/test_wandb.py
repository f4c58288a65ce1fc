import json
import sys

import pytest

import tuimon
from tests.train.runs import run_script


def offline(run, code):
    """The records of the one W&B run that the script made."""
    pytest.importorskip("wandb")
    from wandb.proto.wandb_internal_pb2 import Record

    home = str(run.parent)
    variables = {f"WANDB_{name}DIR": home for name in ("", "CONFIG_", "CACHE_", "DATA_")}
    done = run_script(run, code, WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", **variables)
    assert done.returncode == 0
    assert "tuimon:" not in done.stderr
    [path] = run.parent.glob("wandb/offline-run-*/*.wandb")
    return [Record.FromString(payload) for payload in payloads(path.read_bytes())]


def payloads(data, header=7, block=32768):
    """A LevelDB log: each piece has a checksum, a length, and a type that says whether it ends a record."""
    at, record = header, b""
    while at + header <= len(data):
        if block - at % block < header:
            at += block - at % block
            continue
        end = at + header + int.from_bytes(data[at + 4 : at + 6], "little")
        record += data[at + header : end]
        if data[at + 6] in (1, 4):
            yield record
            record = b""
        at = end


def history(records):
    rows = [record.history.item for record in records if record.HasField("history")]
    return [
        {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in row} for row in rows
    ]


def test_a_script_that_ends_while_the_client_starts_loses_no_row(run):
    code = """
        import threading, time, wandb
        has_begun, init = threading.Event(), wandb.init

        def slow_init(**options):
            begun = init(**options)
            has_begun.set()
            time.sleep(1)
            return begun

        wandb.init = slow_init
        tuimon.Writer(RUN, sinks=[tuimon.Wandb()]).log({"loss": 3})
        has_begun.wait()
    """
    assert [row["train/loss"] for row in history(offline(run, code))] == [3]


def test_the_real_client_gets_rows_media_and_config_from_a_writer_left_open(run):
    code = """
        import numpy as np
        writer = tuimon.Writer(RUN, config={"depth": 7}, sinks=[tuimon.Wandb(every=2, project="tests")])
        for loss in (1, 3, 5, 7):
            writer.log({"loss": loss})
        writer.log({"loss": 0.5}, split="val", step=1)
        writer.log_image("image", np.zeros((4, 4)))
        writer.log_audio("sound", np.zeros(80), 8000)
        writer.log_histogram("spread", [1, 2])
        writer.log_text("note", "<b>")
    """
    records = offline(run, code)
    rows = history(records)
    assert [(row["step"], row["train/loss"]) for row in rows if "train/loss" in row] == [(2, 2), (4, 6)]
    assert [(row["step"], row["val/loss"]) for row in rows if "val/loss" in row] == [(1, 0.5)]
    assert "depth" in [item.key for record in records for item in record.config.update]
    assert {file.suffix for file in run.parent.glob("wandb/offline-run-*/files/media/*/**/*.*")} == {
        ".png",
        ".wav",
        ".html",
    }
    assert any(key.startswith("train/spread") for row in rows for key in row)
    assert any(record.HasField("exit") for record in records)


def test_the_scripts_own_run_is_used_and_left_open(run):
    code = """
        import wandb
        own = wandb.init()
        with tuimon.Writer(RUN, sinks=[tuimon.Wandb()]) as writer:
            writer.log({"loss": 1})
        own.log({"later": 2})
    """
    first, second = history(offline(run, code))
    assert (first["train/loss"], second["later"]) == (1, 2)


def test_without_the_client_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(ImportError, match="pip install wandb"):
        tuimon.Wandb()
