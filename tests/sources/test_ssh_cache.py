import os
import random
import stat

import pytest
from platformdirs import user_cache_path

from tests.sources.viewer import append, rows, write
from tuimon.sources import messages as m
from tuimon.sources.agent import wire
from tuimon.sources.ssh import cache


def noise(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex("\n", 40).encode()


def cached():
    return sorted(path for path in user_cache_path("tuimon").rglob("*") if path.is_file())


def fill(copy, *blocks):
    for block in blocks:
        copy.append(block, wire.compress(block))
    copy.flush()


@pytest.fixture
def look(view_remote, logs):
    def look(**options):
        viewer = view_remote(logs, live=False, **options).sync()
        viewer.source.close()
        assert viewer.data == {str(path): path.read_bytes() for path in logs.iterdir()}
        return viewer

    return look


@pytest.mark.parametrize(
    ("names", "size"),
    [
        (["log.jsonl"], 3_000_000),
        (["state.json"], 3_000_000),
        ([f"log{n}.jsonl" for n in range(100)], 20_000),
    ],
    ids=["growing", "whole", "many"],
)
def test_a_second_look_moves_under_a_twentieth_of_the_bytes(look, host, logs, names, size):
    for seed, name in enumerate(names):
        write(logs / name, noise(size, seed))
    look(preview=True)
    first = host.moved()
    look(preview=True)
    assert host.moved() < first / 20


def test_a_sync_with_no_rescan_waits_for_a_cached_file_that_is_still_being_replayed(look, view_remote, logs):
    log = write(logs / "log.jsonl", noise(5_000_000))
    look()
    append(log, rows(0, 10))
    viewer = view_remote(logs, live=False)
    viewer.until(lambda: viewer.content(log))
    viewer.source.send(m.Sync(1, rescan=False))
    assert viewer.until(lambda: viewer.of(m.Synced)).content(log) == log.read_bytes()


def test_only_what_was_appended_is_fetched(look, host, logs):
    log = write(logs / "log.jsonl", noise(2_000_000))
    look()
    first = host.moved()
    append(log, rows(0, 100))
    look()
    assert host.moved() < first / 20


def test_a_big_cached_file_is_previewed_only_until_the_cache_has_been_read(look, logs):
    write(logs / "log.jsonl", rows(0, 100_000) * 5)
    look()
    kinds = [
        type(message) for message in look(preview=True).messages if type(message) in (m.Preview, m.Chunk)
    ]
    assert (kinds[0], kinds.count(m.Preview)) == (m.Preview, 1)


def test_a_file_that_was_replaced_meanwhile_is_noticed_whatever_its_size_and_date(look, logs):
    data = noise(600_000)
    changed, shorter = write(logs / "a.jsonl", data), write(logs / "b.jsonl", data)
    look()
    before = changed.stat()
    write(changed, data[:300_000] + b"!" + data[300_001:])
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    write(shorter, data[:-1])
    assert len(look().of(m.Gone)) == 2


@pytest.mark.parametrize("place", [0, 10, 0.7, "cut"])
def test_a_damaged_cache_costs_only_time(look, logs, place):
    write(logs / "log.jsonl", noise(1_000_000))
    look()
    for path in cached():
        data = path.read_bytes()
        at = place if isinstance(place, int) else int(len(data) * 0.7)
        path.write_bytes(data[:at] + (b"" if place == "cut" else b"damage" + data[at + 6 :]))
    look()


def test_a_cache_that_cannot_be_written_costs_only_time(look, logs, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path / "a-file", b"")))
    write(logs / "log.jsonl", noise(300_000))
    assert not look().problems


def test_no_remote_name_becomes_a_local_path_and_only_the_user_can_read_the_cache(tmp_path):
    fill(cache.Cache("../host").file("lines", f"/../../{tmp_path}/made\0"), b"data")
    (path,) = cached()
    assert path.parent == user_cache_path("tuimon") / "ssh"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert not os.listdir(tmp_path)


def test_the_cap_holds_and_what_was_used_longest_ago_goes_first(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 400_000)
    block = random.Random(0).randbytes(40_000)
    for name in "abc":
        fill(cache.Cache("host").file("lines", name), *[block] * 3)
    for path in cached():
        os.utime(path, (1, 1))
    cache.Cache("host").file("lines", "a")
    fill(cache.Cache("host").file("lines", "d"), *[block] * 5)
    lengths = [cache.Cache("host").file("lines", name).length for name in "abcd"]
    assert lengths == [120_000, 0, 0, 200_000]

    fill(cache.Cache("host").file("lines", "huge"), *[block] * 20)
    assert sum(path.stat().st_size for path in cached()) <= 400_000
    kept = b"".join(cache.Cache("host").file("lines", "huge").blocks())
    assert kept == block * (len(kept) // len(block))


def test_two_viewers_of_one_file_leave_one_sound_copy():
    copies = [cache.Cache("host").file("lines", "log") for _ in range(2)]
    for turn, block in enumerate([b"a" * 40_000, b"b", b"c" * 40_000]):
        for copy in copies[:: -1 if turn % 2 else 1]:
            fill(copy, block)
    assert b"".join(cache.Cache("host").file("lines", "log").blocks()) == b"a" * 40_000 + b"b" + b"c" * 40_000
