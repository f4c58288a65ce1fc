"""Tests run as root, who can read anything, so the reader's complaint is handed in."""

import pytest

import tuimon
from tuimon.formats.registry import detect
from tuimon.model.run import Run
from tuimon.sources.messages import Chunk, Root
from tuimon.store.assembly.builder import RunBuilder
from tuimon.store.grouping.files import group_runs
from tuimon.store.tables.log_file import LogFile


@pytest.fixture
def run_without(tmp_path):
    with tuimon.Writer(tmp_path, total_steps=4) as writer:
        writer.log({"loss": 1, "val/loss": 2})

    def build(unreadable):
        files = {}
        for path in tmp_path.glob("*/*"):
            data = path.read_bytes()
            files[str(path)] = file = LogFile(str(path), detect(str(path), data, None), len(data))
            if path.name != unreadable:
                file.take_chunk(Chunk(str(path), 0, 0, data))
        [found] = group_runs([Root(str(tmp_path), "a", False)], dict.fromkeys(files, "tuimon"))
        reasons = {name: "Permission denied" for name in files if name.endswith(unreadable)}
        return RunBuilder("a", found, {}).build(Run("a", "a"), files, lambda *_: None, reasons)[0]

    return build


def test_without_the_end_record_a_stopped_heartbeat_is_no_death(run_without):
    run = run_without("run.jsonl")
    assert (run.step, run.vitals.heartbeat_seen, run.warnings) == (1, None, ("Permission denied",))


def test_without_the_train_rows_progress_is_unknown_and_not_zero(run_without):
    run = run_without("train.jsonl")
    assert (run.step, run.total_steps, list(run.series)) == (None, None, ["val/loss"])
