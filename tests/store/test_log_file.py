import json

import numpy as np
import pytest

from tests.formats.reading import load_one, write
from tuimon.formats.items import Batch, Facts, Format, Section
from tuimon.formats.parsing.lines import WholeParser
from tuimon.model.run import Run
from tuimon.sources.messages import CHUNK_BYTES, Chunk
from tuimon.store.assembly.foreign.assembler import ForeignAssembler
from tuimon.store.grouping.files import RunFiles
from tuimon.store.loader import Loader
from tuimon.store.options import Options
from tuimon.store.tables.log_file import LogFile


def test_chunks_that_are_parsed_together_lose_nothing_at_the_end(tmp_path):
    rows = 5 * CHUNK_BYTES // 32
    data = "".join(f'{{"step":{step},"loss":1}}'.ljust(31) + "\n" for step in range(rows))
    run = load_one(write(tmp_path, {"log-001/train.jsonl": data}))
    assert run.series["train/loss"].step.tolist() == list(range(rows))


def test_each_section_of_a_file_is_a_run():
    def point(step, loss):
        return Batch("train", np.array([step], float), {"loss": np.array([loss], float)})

    first, second = Section("1", "adam"), Section("2", "sgd")
    items = [first, point(1, 5), second, Facts(total_steps=9), point(1, 7), first, point(2, 4)]
    file = LogFile("/a/runs.db", Format("csv", "whole", lambda: WholeParser(lambda _: items)), 1)
    file.take_chunk(Chunk(file.name, 0, 0, b"x"))
    files = RunFiles("/a", "csv", (file.name,))
    built = ForeignAssembler(files.tool).build(Run("a", "a", "id"), files, [file], {})
    runs = [run for run, _ in built]
    assert [(run.name, run.total_steps, run.series["train/loss"].value.tolist()) for run in runs] == [
        ("a/adam", None, [5, 4]),
        ("a/sgd", 9, [7]),
    ]


@pytest.mark.parametrize("name", ["adam", "adam #2"])
def test_a_run_of_a_file_of_many_is_found_again_whatever_its_name(tmp_path, name):
    data = json.dumps({name: {"loss": [3, 2, 1]}, "sgd": {"loss": [4, 3, 2]}})
    (file := tmp_path / "history.json").write_text(data)
    with Loader([str(tmp_path)], Options()) as loader:
        [run] = [run for run in loader.catch_up().runs if run.name.endswith(name)]
        assert loader.fetch(run.id, str(file), []) == data.encode()
