import errno
import os
import shutil

import pytest

import tuimon
from tests.runs import eventually, status
from tests.train.runs import ending, folders, live, points, rows, run_script
from tuimon.schema import RESOURCES_FILE
from tuimon.train.disk import log_folder

# A limit on the size of files is a real fault that works for root too: writes fall short, and then fail.
QUOTA = """
    import resource, time
    sys.dont_write_bytecode = True  # the limit would cut .pyc files short
    from tuimon.train.disk import log_folder
    def quota(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    writer = tuimon.Writer(RUN)
    def log(count):
        for _ in range(count):
            writer.log({"loss": writer.step + 1})
    quota(2000)
"""


def steps_up_to(last):
    return [(step, step) for step in range(1, last + 1)]


def test_rows_wait_for_room_and_are_then_written_in_order(run):
    code = """
    log(500)
    writer.log_text("note", "x" * 3000)
    writer.log_audio("sound", [0.0] * 4000, 8000)
    quota(resource.RLIM_INFINITY)
    while open(RUN + "/log-001/train.jsonl").read().count("\\n") < 500:
        time.sleep(0.02)
    log(10)
    """
    done = run_script(run, QUOTA + code)
    [warning] = done.stderr.splitlines()
    assert "training goes on" in warning
    assert points(run, "loss") == steps_up_to(510)
    assert [file.stat().st_size for file in run.glob("*/media/*.wav")] == [8044]
    assert ending(run)["dropped_rows"] == 0


def test_rows_past_the_bound_are_counted(run):
    code = "    log_folder.MOST_WAITING_BYTES = 5000\n    log(500)\n    quota(resource.RLIM_INFINITY)"
    run_script(run, QUOTA + code)
    written = points(run, "loss")
    assert written == steps_up_to(len(written))
    assert 100 < len(written) == 500 - ending(run)["dropped_rows"] < 500


def test_a_disk_that_stays_full_leaves_no_torn_line(run):
    done = run_script(run, QUOTA + "    log(500)")
    assert done.returncode == 0
    assert f"lost: {500 - len(rows(run))}\n" in done.stderr
    assert len(rows(run)) + ending(run)["dropped_rows"] == 500
    assert status(run)["skipped_lines"] == 0


def test_a_folder_that_cannot_be_made_is_made_when_it_can_be(writer, run, capsys):
    run.write_text("a file is in the way")
    for step in range(1, 4):
        writer.log({"loss": step})
    run.unlink()
    writer.close()
    assert points(run, "loss") == steps_up_to(3)
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("code", [errno.EROFS, errno.EIO, errno.EDQUOT])
def test_no_error_of_the_disk_reaches_the_script(writer, run, monkeypatch, code):
    def fail(*arguments, **keywords):
        raise OSError(code, os.strerror(code))

    writer.log({"loss": 1})
    with monkeypatch.context() as broken:
        for call in ("write", "open", "mkdir", "fsync", "replace"):
            broken.setattr(os, call, fail)
        writer.log({"loss": 2, "val/loss": 2})
        writer.log_histogram("weights", [1, 2])
    writer.close()
    assert points(run, "loss") == steps_up_to(2)
    assert points(run, "loss", "val") == [(2, 2)]


@pytest.mark.parametrize("what", [".", "log-001", "log-001/train.jsonl"])
def test_what_is_deleted_comes_back_whole(writer, run, capsys, what):
    writer.log({"loss": 1})
    eventually((run / "log-001" / "live.json").exists)
    (os.unlink if what.endswith("jsonl") else shutil.rmtree)(run / what)
    writer.log({"loss": 2})
    eventually((run / "log-001" / "train.jsonl").exists)
    writer.log({"loss": 3})
    writer.close()
    assert points(run, "loss") == steps_up_to(3)
    assert ending(run)["state"] == "finished"
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_an_idle_writer_lets_its_run_be_deleted(writer, run):
    writer.log({"loss": 1})
    eventually((run / "log-001" / RESOURCES_FILE).exists)  # which follows the first look for deleted files
    shutil.rmtree(run)
    writer.close()
    assert not run.exists()


def test_a_run_that_is_moved_goes_on_in_its_new_place(writer, run):
    writer.log({"loss": 1})
    moved = run.rename(run.with_name("moved"))
    writer.log({"loss": 2, "val/loss": 2})
    writer.close()
    assert points(moved, "loss", "val") == [(2, 2)]
    assert not run.exists()


def test_splits_past_the_limit_cannot_use_up_the_descriptors(writer, run, monkeypatch):
    monkeypatch.setattr(log_folder, "MOST_FILES", 5)
    for number in range(10):
        writer.log({"loss": 1}, split=f"class{number}")
    writer.log({"loss": 1})
    writer.close()
    assert ending(run)["dropped_rows"] == 6
    assert points(run, "loss") == [(1, 1)]


def test_closed_writers_keep_no_descriptor(run):
    code = """
        before = len(os.listdir("/dev/fd"))
        for _ in range(20):
            with tuimon.Writer(RUN, resume=True) as writer:
                writer.log({"loss": 1, "val/loss": 1})
        print(len(os.listdir("/dev/fd")) - before)
    """
    assert int(run_script(run, code).stdout) < 10
    assert len(folders(run)) == 20


def test_a_url_is_refused_and_not_taken_for_a_folder():
    with pytest.raises(ValueError, match="folder"):
        tuimon.Writer("s3://bucket/run")


def test_media_that_wait_for_room_hold_no_descriptors(run):
    code = """
    log(1)
    before = len(os.listdir("/dev/fd"))
    for _ in range(40):
        writer.log_audio("sound", [0.0] * 4000, 8000)
    print(len(os.listdir("/dev/fd")) - before)
    quota(resource.RLIM_INFINITY)
    """
    assert int(run_script(run, QUOTA + code).stdout) < 10
    assert [file.stat().st_size for file in run.glob("*/media/*.wav")] == [8044] * 40


def test_the_heartbeat_names_a_full_disk_without_a_new_file(writer, run, monkeypatch):
    def fail(*arguments, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    writer.log({"loss": 1})
    eventually(lambda: live(run))
    with monkeypatch.context() as full:
        for call in ("write", "replace"):
            full.setattr(os, call, fail)
        writer.log({"loss": 2})
        eventually(lambda: b"No space left on device" in (run / "log-001" / "live.json").read_bytes())
    eventually(lambda: b"write_error" not in (run / "log-001" / "live.json").read_bytes())
    assert points(run, "loss") == steps_up_to(2)


def test_training_goes_on_if_no_descriptor_is_left_for_the_first_row(run):
    code = """
        import contextlib, resource, time
        writer, taken = tuimon.Writer(RUN), []
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        with contextlib.suppress(OSError):
            while True:
                taken.append(os.dup(0))
        writer.log({"loss": 1})
        time.sleep(1.5)  # for a round of the writer's threads
        for descriptor in taken:
            os.close(descriptor)
        writer.log({"loss": 2})
    """
    done = run_script(run, code)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    assert points(run, "loss") == steps_up_to(2)
