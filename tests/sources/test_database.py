"""Following a SQLite database, here and over ssh."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tuimon.sources import messages as m
from tuimon.sources.agent.follow import database, sqlite

QUERIES = {
    "whole": {"runs": "SELECT * FROM runs"},
    "growing": {"points": "SELECT rowid AS id, * FROM points"},
}


def create(path, journal="delete"):
    """A connection that fails, rather than waits, if a reader is in its way."""
    trainer = sqlite3.connect(path, timeout=0, isolation_level=None)
    trainer.executescript(
        f"""PRAGMA journal_mode = {journal}; PRAGMA synchronous = OFF;
        CREATE TABLE runs (name, status); CREATE TABLE points (step);
        INSERT INTO runs VALUES ('a', 'running')"""
    )
    return closing(trainer)


def log(trainer, steps):
    trainer.execute("PRAGMA busy_timeout = 20000")
    trainer.execute("BEGIN")
    trainer.executemany("INSERT INTO points VALUES (?)", ([step] for step in steps))
    trainer.execute("COMMIT")


def follow(view, path):
    viewer = view(path.parent, follow=False).sync()
    viewer.data[str(path)] = None
    viewer.source.send(m.Follow(str(path), "database", False, QUERIES))
    return viewer


def column(viewer, path, query, place=0):
    lines = (viewer.content(path) or b"").splitlines()
    return [cell for line in lines if (columns := json.loads(line).get(query)) for cell in columns[place]]


@pytest.fixture
def path(logs):
    return logs / "my #1 log?"  # no suffix, so the search takes it by its name


def test_its_head_is_a_list_of_its_columns(view_either, path):
    with create(path):
        heads = view_either(path.parent, follow=False).sync().heads
    assert heads == {str(path): m.SQLITE_MARK + b"points.step\nruns.name\nruns.status\n"}


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_new_and_changed_rows_come_once(view_either, path, journal):
    with create(path, journal) as trainer:
        log(trainer, range(9000))
        viewer = follow(view_either, path).sync()
        assert column(viewer, path, "points") == list(range(9000))
        log(trainer, [9000])
        trainer.execute("UPDATE runs SET status = 'finished'")
        viewer.until(lambda: len(column(viewer, path, "runs")) == 2)
    assert column(viewer, path, "points") == list(range(9001))
    assert column(viewer, path, "runs", 1) == ["running", "finished"]


def test_a_dropped_link_doubles_and_loses_no_row(view_remote, host, path):
    with create(path) as trainer:
        log(trainer, range(200_000))
        viewer = follow(view_remote, path)
        viewer.until(lambda: viewer.content(path))
        host.cut(down=True)
        viewer.until(lambda: viewer.problem("disconnected"))
        log(trainer, range(200_000, 200_010))
        host.set_cable(down=False)
        viewer.until(lambda: not viewer.problem("disconnected")).sync()
    assert column(viewer, path, "points") == list(range(200_010))


@pytest.mark.parametrize(
    "change", ["DELETE FROM runs", "DELETE FROM points; INSERT INTO points VALUES (7), (8)"]
)
def test_it_is_announced_anew_when_rows_were_taken_out(view, path, change):
    with create(path) as trainer:
        log(trainer, [1])
        viewer = follow(view, path).sync()
        trainer.executescript(change)
        viewer.until(lambda: len(viewer.of(m.Found)) == 2)
    assert viewer.of(m.Gone) == [m.Gone(str(path))]


def test_a_lock_is_waited_out_and_told_of_if_it_lasts(view, path, monkeypatch):
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 0.1)
    with create(path) as trainer:
        viewer = follow(view, path).sync()
        trainer.executescript("BEGIN EXCLUSIVE; INSERT INTO points VALUES (1)")
        viewer.until(lambda: "database is locked" in viewer.problem("unreadable"))
        trainer.execute("COMMIT")
        viewer.until(lambda: column(viewer, path, "points") == [1] and not viewer.problems)


def test_no_lock_is_held_while_rows_are_fetched(path):
    def commit(text):
        trainer.execute("INSERT INTO points VALUES (1)")
        return text

    with create(path) as trainer, path.open("rb") as file:
        trainer.execute("INSERT INTO runs VALUES ('b', 'running'), ('c', 'running')")
        with sqlite.connected(str(path), file.fileno(), 0) as reader:
            reader.text_factory = commit
            assert len(sqlite.select(reader, "SELECT name FROM runs")) == 3
        assert trainer.execute("SELECT count(*) FROM points").fetchone() == (3,)


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_reading_leaves_its_folder_as_it_was(view, path, journal):
    with create(path, journal) as trainer:
        log(trainer, [1])
    before = path.read_bytes(), path.parent.stat().st_mtime_ns
    assert column(follow(view, path).sync(), path, "points") == [1]
    assert (path.read_bytes(), path.parent.stat().st_mtime_ns) == before


def test_a_python_without_sqlite3_is_named(view, path, monkeypatch):
    with create(path):
        monkeypatch.setitem(sys.modules, "sqlite3", None)
        assert "has no sqlite3 module" in view(path.parent, follow=False).sync().problem("limit")
