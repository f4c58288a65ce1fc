import gzip
import pickle
import sqlite3
from contextlib import closing

import pytest

from tests.formats.reading import lines, write
from tuimon.store.loader import Loader
from tuimon.store.options import Options

BATCH = lines({"v": 1, "kind": "metric", "run": "a", "step": 0, "metrics": {"loss": 1.0}})


def problem(path):
    with Loader([str(path)], Options()) as loader:
        (found,) = loader.catch_up().problems
    return found.text


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("history.pkl", pickle.dumps({"loss": [1.0]}), "a pickle"),
        ("metrics.parquet", b"PAR1\x15\x04\x15\0", "a Parquet file"),
        ("log.csv.gz", gzip.compress(b"step,loss\n1,2\n"), "gzip"),
    ],
    ids=["pickle", "Parquet", "gzip"],
)
def test_a_named_file_of_another_kind_is_said_to_be_that(tmp_path, name, data, cause):
    assert cause in problem(write(tmp_path, {name: data}) / name)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [(".aim/VERSION", "1.3\n", "Aim"), (f"inbox/{'a' * 16}/00000000.jsonl", BATCH, "trackio's inbox")],
    ids=["Aim", "inbox"],
)
def test_a_folder_with_only_an_unread_store_names_it(tmp_path, name, data, cause):
    text = problem(write(tmp_path, {name: data}))
    assert text.startswith(f"{tmp_path / name}: ")
    assert cause in text


def test_another_tools_database_is_said_to_be_one(tmp_path):
    with closing(sqlite3.connect(tmp_path / "optuna.db")) as database:
        database.execute("CREATE TABLE trials (number)")
    assert "a SQLite database, but neither" in problem(tmp_path)
