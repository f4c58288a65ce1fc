import errno
import subprocess
import sys

import pytest
from watchdog.observers import Observer

from tests.sources.viewer import append, rows, write
from tuimon.sources import local
from tuimon.sources.agent import schedule
from tuimon.sources.agent.follow import follower
from tuimon.store.loader import Loader
from tuimon.store.options import Options


def test_a_write_wakes_the_loader(view, logs):
    log = write(logs / "log.jsonl", rows(0, 5))
    viewer = view(logs).sync()

    def is_woken():
        viewer.woken.clear()
        append(log, rows(0, 1))
        return viewer.woken.wait(0.05)

    viewer.until(is_woken).has(log)


def test_polling_goes_on_when_the_inotify_limits_are_used_up(view, logs, monkeypatch):
    refusals = []

    def refuse(*arguments, **options):
        refusals.append(arguments)
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(Observer, "schedule", refuse)
    log = write(logs / "log.jsonl", rows(0, 5))
    viewer = view(logs).until(lambda: refusals)
    append(log, rows(5, 10))
    viewer.has(log)


@pytest.mark.parametrize(("paths", "watches"), [(1, 8), (4, 8), (30, 0)])
def test_many_paths_take_no_more_watches_than_one(logs, monkeypatch, paths, watches):
    watched = set()
    monkeypatch.setattr(local.LocalSource, "_watch", lambda self, folders: watched.update(folders))
    for path in range(paths):
        for run in range(9):
            write(logs / f"sweep{path}/run{run}/log.jsonl", rows(0, 5))
    with Loader(list(map(str, logs.iterdir())), Options(live=True)) as loader:
        loader.catch_up()
        watched.clear()
        now = local.time.monotonic() + 60
        monkeypatch.setattr(local.time, "monotonic", lambda: now)
        while loader.pump() or len(watched) < watches:
            pass
    assert len(watched) == watches


def test_a_quiet_sweep_is_looked_at_rarely(view, logs, monkeypatch):
    for number in range(500):
        write(logs / f"run{number}" / "log.jsonl", rows(0, 2))
    viewer = view(logs, live=False).sync()
    looks, look, now = [], follower.Follower.look, [schedule.time.monotonic() + 3600]
    monkeypatch.setattr(schedule.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(follower.Follower, "look", lambda self, name: looks.append(name) or look(self, name))
    for _ in range(60):
        now[0] += 1
        viewer.step()
    assert len(set(looks)) == 500
    assert len(looks) <= 500 * 8


def test_a_look_at_a_local_path_imports_neither_ssh_code_nor_watchdog(logs):
    write(logs / "log.jsonl", rows(0, 5))
    script = (
        "import sys; from tuimon.sources.paths import open_source, wait_for_logins\n"
        "source = open_source(sys.argv[1], print); wait_for_logins([source]); assert source.poll()\n"
        "print([name for name in sys.modules if name.startswith(('watchdog', 'tuimon.sources.ssh'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, logs], text=True) == "[]\n"
