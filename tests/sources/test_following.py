import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.viewer import Viewer, append, rows, write
from tuimon.sources import messages as m
from tuimon.sources.agent import limits, schedule


def test_a_file_arrives_whole_and_then_as_it_grows(view_either, logs):
    log = write(logs / "log.jsonl", rows(0, 30_000))
    viewer = view_either(logs).sync()
    assert viewer.content(log) == log.read_bytes()
    assert [chunk.left > 0 for chunk in viewer.of(m.Chunk)] == [True, True, True, True, False]
    append(log, b'{"step":30000,"lo')
    viewer.has(log)
    append(log, b'ss":1}\n')
    assert not viewer.has(log).of(m.Gone)


def test_an_empty_file_gives_one_empty_chunk(view_either, logs):
    write(logs / "log.jsonl", b"")
    viewer = view_either(logs).sync().sync()
    assert [(chunk.data, chunk.left) for chunk in viewer.of(m.Chunk)] == [(b"", 0)]


def truncate(log):
    log.write_bytes(rows(0, 10))


def rewrite_longer(log):
    log.write_bytes(rows(5, 5000))


def change_the_middle(log):
    data = log.read_bytes().replace(b'"step":1500,', b'"step":1499,')
    write(log.with_name(".new"), data + rows(3000, 3010)).replace(log)


def make_again(log):
    shutil.rmtree(log.parent)
    write(log, rows(100, 200))


def test_a_file_that_is_no_longer_the_same_starts_again(view_either, logs):
    changes = (truncate, rewrite_longer, change_the_middle, make_again)
    files = [write(logs / change.__name__ / "log.jsonl", rows(0, 3000)) for change in changes]
    viewer = view_either(logs).sync()
    for change, log in zip(changes, files, strict=True):
        change(log)
    for log in files:
        viewer.has(log)
    assert {gone.name for gone in viewer.of(m.Gone)} == set(map(str, files))


def test_a_change_in_place_that_keeps_the_size_is_noticed(view, logs):
    log = write(logs / "log.jsonl", rows(0, 3000))
    os.utime(log, (1, 1))
    viewer = view(logs).sync()
    with log.open("r+b") as file:
        file.seek(50_000)
        file.write(b"7" * 3)
    viewer.has(log)


@pytest.mark.skipif(not shutil.which("rsync"), reason="rsync is not installed")
@pytest.mark.parametrize("flags", ["-a", "--inplace", "--append"])
def test_a_file_that_rsync_brings_up_to_date_is_not_read_twice(view, logs, tmp_path, flags):
    original, log = write(tmp_path / "log.jsonl", rows(0, 2000)), logs / "log.jsonl"
    viewer = view(logs)
    for start in (2000, 2100, 2200):
        append(original, rows(start, start + 100))
        subprocess.run(["rsync", flags, original, log], check=True)
        viewer.has(log)
    assert sum(len(chunk.data) for chunk in viewer.of(m.Chunk)) == log.stat().st_size
    assert viewer.found(logs) == ["log.jsonl"]


def test_a_file_that_is_read_whole_comes_again_only_when_it_differs(view_either, logs):
    live = write(logs / "live.json", b'{"beat":1}')
    viewer = view_either(logs).sync()
    write(logs / ".new", b'{"beat":1}').replace(live)
    viewer.sync()
    write(logs / ".new", b'{"beat":2}').replace(live)
    assert [chunk.data for chunk in viewer.has(live).of(m.Chunk)] == [b'{"beat":1}', b'{"beat":2}']


def test_a_file_too_large_to_read_whole_is_refused_unread(view, logs):
    os.truncate(write(logs / "state.json", b"{}"), limits.MAX_WHOLE_BYTES + 1)
    viewer = view(logs).sync()
    assert "state.json: over the limit of 64 MiB" in viewer.problem("limit")
    assert not viewer.of(m.Chunk)


def test_following_again_starts_from_the_first_byte_with_no_stale_chunk(view_either, logs):
    log = write(logs / "log.jsonl", rows(0, 50_000))
    viewer = view_either(logs)
    viewer.until(lambda: viewer.content(log))
    viewer.source.send(m.Unfollow(str(log)))
    viewer.data[str(log)] = None
    viewer.source.send(m.Follow(str(log), "lines", False))
    assert viewer.sync().content(log) == log.read_bytes()


def test_a_head_is_announced_again_as_it_grows_until_it_is_followed(view_either, logs):
    log = write(logs / "log.csv", b"step,loss\n")
    viewer = view_either(logs, follow=False).sync()
    append(log, b"1,0.5\n")
    assert [found.data for found in viewer.sync().of(m.Found)] == [b"step,loss\n", b"step,loss\n1,0.5\n"]


def test_preferred_files_are_read_before_the_others(view, logs):
    files = [str(write(logs / f"{name}.jsonl", rows(0, 80_000))) for name in "abc"]
    viewer = view(logs)
    viewer.source.send(m.Prefer([files[1]]))
    finished = [chunk.name for chunk in viewer.sync().of(m.Chunk) if not chunk.left]
    assert finished[0] == files[1]


def test_a_line_of_any_length_passes_in_bounded_memory(view, logs):
    log = write(logs / "log.jsonl", b"x" * 40_000_000)
    source = view(logs, follow=False).sync().source
    source.send(m.Follow(str(log), "lines", True))
    tracemalloc.start()
    received = 0
    while received < 40_000_000:
        received += sum(len(message.data) for message in source.poll() if isinstance(message, m.Chunk))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_a_stale_stat_and_no_events_lose_nothing(view, logs, monkeypatch):
    log = write(logs / "log.jsonl", rows(0, 10))
    stale = log.stat()
    monkeypatch.setattr(os, "fstat", lambda descriptor: stale)
    viewer = view(logs, live=False).sync()
    append(log, rows(10, 20_000))
    assert not viewer.has(log).of(m.Gone)


def test_nul_bytes_are_held_back_until_they_are_filled_in(view, logs, monkeypatch):
    monkeypatch.setattr(limits, "NUL_WAIT_SECONDS", 100)
    first, late = rows(0, 10), rows(10, 20)
    log = write(logs / "log.jsonl", first + bytes(len(late)) + rows(20, 30))
    viewer = view(logs)
    viewer.until(lambda: viewer.content(log) == first)
    fill(log, len(first), late)
    assert not viewer.has(log).of(m.Gone)


def test_nul_bytes_that_stay_are_passed_and_still_lose_nothing_if_filled_later(view, logs, monkeypatch):
    monkeypatch.setattr(limits, "NUL_WAIT_SECONDS", 0.05)
    first, late = rows(0, 1000), rows(1000, 1010)
    log = write(logs / "log.jsonl", first + bytes(len(late)) + rows(1010, 2000))
    viewer = view(logs).has(log)
    fill(log, len(first), late)
    append(log, rows(2000, 2010))
    assert viewer.has(log).content(log) == rows(0, 2010)


def fill(log, offset, data):
    with log.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def test_an_unreadable_file_is_named_and_spares_the_others(view, logs, monkeypatch):
    good, bad = write(logs / "a.jsonl", rows(0, 5)), write(logs / "b.jsonl", rows(0, 5))
    real_open = os.open

    def refuse(path, *arguments):  # root may read anything, whatever the mode
        if path == str(bad):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        viewer = view(logs).sync()
    assert viewer.problem("unreadable") == f"{bad}: Permission denied"
    assert viewer.content(good) == rows(0, 5)
    assert not viewer.has(bad).problem("unreadable")


def test_a_death_is_told_after_the_end_record(view_either, logs):
    log = write(logs / "log-001" / "run.jsonl", b"start\n")
    viewer = view_either(logs).sync()
    script = f"import sys; sys.stdin.read(); open({str(log)!r}, 'a').write('end')"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as trainer:
        viewer.source.send(
            m.ProbeRequest("process", str(log), {"host": os.uname().nodename, "pid": trainer.pid})
        )
        viewer.until(lambda: viewer.of(m.ProbeAnswer))
    viewer.until(lambda: len(viewer.of(m.ProbeAnswer)) == 2)
    assert [answer.value for answer in viewer.of(m.ProbeAnswer)] == [True, False]
    assert viewer.messages.index(viewer.of(m.Chunk)[1]) < viewer.messages.index(viewer.of(m.ProbeAnswer)[1])


@given(st.lists(st.tuples(st.sampled_from(["append", "rewrite", "replace", "delete"]), st.integers(0, 1500))))
def test_after_any_changes_a_sync_gives_what_the_file_holds(tmp_path_factory, changes):
    log = Path(tmp_path_factory.mktemp("logs")) / "log.jsonl"
    viewer = Viewer(log.parent, live=False)
    for number, (change, size) in enumerate(changes):
        if change == "append":
            append(log, rows(number, number + size))
        elif change == "rewrite":
            write(log, rows(number, number + size))
        elif change == "replace":
            write(log.with_name(".new"), rows(0, size)).replace(log)
        else:
            log.unlink(missing_ok=True)
        if size % 3:
            assert viewer.sync().content(log) == (log.read_bytes() if log.exists() else None)


def test_the_quiet_files_of_a_live_run_are_not_kept_waiting_by_a_crowd(view, logs, monkeypatch):
    monkeypatch.setattr(schedule, "_LATEST_EACH", 3600)
    monkeypatch.setattr(schedule, "_LATEST_EVER", 3600)
    train, val = (write(logs / "a" / name, rows(0, 3)) for name in ("train.jsonl", "val.jsonl"))
    for path in (val, val.parent):
        os.utime(path, (0, 0))
    viewer = view(logs, live=False).sync()  # with no file events
    for path in (val, train):
        append(path, rows(3, 4))
    viewer.has(val).has(write(logs / "a" / "test.jsonl", rows(0, 1)))
