import os
import time

import pytest

import tuimon
from tests.train.runs import events, loaded


def save(writer, path):
    writer.log({"loss": 1})
    path.write_text("weights")
    writer.log_checkpoint(path)


def fates(run):
    return [(saved.step, saved.overwritten, saved.removed) for saved in loaded(run).checkpoints]


def test_a_path_that_is_saved_again_has_overwritten_the_earlier_checkpoint(writer, run, tmp_path):
    for name in ("last.pt", "best.pt", "last.pt"):
        save(writer, tmp_path / name)
    assert fates(run) == [(1, True, False), (2, False, False), (3, False, False)]


def test_the_files_tell_what_has_happened_unannounced(writer, run, tmp_path):
    for name in ("a.pt", "b.pt"):
        save(writer, tmp_path / name)
    os.utime(tmp_path / "a.pt", (time.time() + 60,) * 2)
    (tmp_path / "b.pt").unlink()
    assert fates(run) == [(1, True, False), (2, False, True)]


def test_a_restart_from_an_earlier_step_supersedes_later_checkpoints(run, tmp_path):
    with tuimon.Writer(run) as writer:
        for name in "abc":
            save(writer, tmp_path / name)
    with tuimon.Writer(run, resume=1) as writer:
        writer.log({"loss": 1})
    assert [saved.superseded for saved in loaded(run).checkpoints] == [False, True, True]


def test_paths_are_absolute_and_urls_lose_their_secrets(writer, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writer.log_checkpoint("absent.pt", step=7)
    writer.log_checkpoint("s3://me:secret@bucket/a.pt")
    recorded = [(record["step"], record["path"]) for record in events(run, "checkpoint")]
    assert recorded == [(7, str(tmp_path / "absent.pt")), (0, "s3://***@bucket/a.pt")]


@pytest.mark.parametrize(("path", "error"), [("", ValueError), (None, TypeError)])
def test_what_is_no_path_is_refused(writer, path, error):
    with pytest.raises(error):
        writer.log_checkpoint(path)
