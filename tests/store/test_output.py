import os

import numpy as np
import pytest

from tuimon.formats.items import RefusedError
from tuimon.model.output import Output, OutputText
from tuimon.sources.agent.probes import output as probe
from tuimon.store.on_demand.output import OutputReader


def reader_of(output, watched):
    return OutputReader(
        output, lambda question: probe.OutputProbe().answer({**question, "watched": [watched]})
    )


@pytest.fixture(autouse=True)
def whole_answers(monkeypatch):
    monkeypatch.setattr(probe, "_SLICE_SECONDS", 600)


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "job.out").write_bytes(data)
        return reader_of(Output(str(tmp_path / "job.out")), str(tmp_path))

    return read


def texts(excerpt):
    return [line.text for line in excerpt.lines]


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (b"", []),
        (b"a\r\n\r\nb", ["a", "", "b"]),
        (b"\r 10%|#\r 20%|##\r      \r\nnext\n", [" 20%|##", "next"]),
        (b"1/9 [=>.]\b\b\b\b\b\b\b\b\b2/9 [==>]\n", ["2/9 [==>]"]),
        (b"\x1b[31mred\x1b[0m \x1b]0;title\x07\x1b[2J\x1bcplain\n", ["red plain"]),
        (b"caf\xe9\n", ["caf\ufffd"]),
        (b"x" * 5000 + b"y\nz\n", ["x" * 4096 + "…", "z"]),
        (b"first\n" + b"\r 10%|#" * 500_000 + b"\rlast", ["first", "last"]),
    ],
    ids=["empty", "line ends", "bar", "backspaces", "escape codes", "latin-1", "long line", "long bar"],
)
def test_lines_are_shown_as_a_terminal_leaves_them(read, printed, shown):
    assert texts(read(printed).around(None, 10)) == texts(read(printed).around(0, 10)) == shown


def test_a_bar_inside_a_bar_is_not_shown_for_each_redraw(read, tmp_path):
    tqdm = pytest.importorskip("tqdm").tqdm
    with (tmp_path / "bars").open("w") as file:
        for epoch in tqdm(range(2), "outer", file=file, mininterval=0):
            for _ in tqdm(range(300), "inner", file=file, mininterval=0, miniters=1, leave=False):
                pass
            tqdm.write(f"epoch {epoch} done", file=file)
    shown = texts(read((tmp_path / "bars").read_bytes()).around(None, 1000))
    assert [text for text in shown if "done" in text] == ["epoch 0 done", "epoch 1 done"]
    assert shown[-1].startswith("outer: 100%")
    assert len(shown) < 10


def test_an_excerpt_lies_round_the_line_that_holds_the_offset(read):
    excerpt = read(b"".join(b"line %04d\n" % number for number in range(1000))).around(5004, 2)
    assert excerpt.lines == [(10 * number, f"line {number:04d}") for number in range(498, 502)]
    assert excerpt[1:] == (4980, 5020, 10_000)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("place", [0, 2**20 - 3, 2**20, 2 * 2**20 - 3, 3 * 2**20 - 6])
def test_a_search_goes_on_in_slices_and_finds_a_match_across_two(read, monkeypatch, backwards, place):
    monkeypatch.setattr(probe, "_SLICE_SECONDS", 0)
    reader = read((b"." * place + b"Needle").ljust(3 * 2**20, b"."))
    result = reader.search("needle", None if backwards else 0, backwards=backwards)
    while result.next is not None:
        result = reader.search("needle", result.next, backwards=backwards)
    assert result.found == place


def test_a_capital_letter_makes_a_search_exact(read):
    reader = read(b"error Error")
    assert reader.search("Error", 0, backwards=False).found == 6
    assert reader.search("ERROR", 0, backwards=False) == (None, None)


def test_text_inside_a_log_is_read_searched_and_found_by_step():
    pieces = [OutputText("start\nha", None), OutputText("lf é\n", 1), OutputText("ten\n", 10)]
    reader = OutputReader(Output("run.wandb", text=pieces), ask=None)
    assert texts(reader.around(None, 10)) == ["start", "half é", "ten"]
    assert reader.search("ten", 0, backwards=False).found == reader.offset_of_step(12) == 14


def test_a_step_that_was_trained_twice_leads_to_the_later_lines():
    steps = np.array([10.0, 20, 30, 20, 20, 30])
    reader = OutputReader(Output("job.out", step=steps, offset=np.arange(6.0) * 100), ask=None)
    assert [reader.offset_of_step(step) for step in (1, 10, 25, 99)] == [0, 0, 300, 500]


def test_a_file_outside_the_watched_path_is_refused(tmp_path):
    (tmp_path / "other.out").write_text("text")
    with pytest.raises(RefusedError, match="outside the watched path"):
        reader_of(Output(f"{tmp_path}/run/../other.out"), f"{tmp_path}/run").around(None, 1)


def test_a_pointer_is_followed_only_to_a_regular_file(tmp_path):
    (log := tmp_path / "run.jsonl").touch()
    (tmp_path / "job.out").write_text("text")
    os.mkfifo(tmp_path / "pipe")
    assert texts(reader_of(Output(f"{tmp_path}/job.out", str(log)), "/elsewhere").around(None, 1)) == ["text"]
    with pytest.raises(RefusedError, match="Not a regular file"):
        reader_of(Output(f"{tmp_path}/pipe", str(log)), "/elsewhere").around(None, 1)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs files of two owners")
def test_a_pointer_to_a_file_of_another_owner_is_refused(tmp_path):
    (log := tmp_path / "run.jsonl").touch()
    (tmp_path / "private").write_text("text")
    (tmp_path / "job.out").symlink_to("private")
    for path in (log, tmp_path / "job.out"):
        os.lchown(path, 12345, 12345)
    with pytest.raises(RefusedError, match="run's owner"):
        reader_of(Output(f"{tmp_path}/job.out", str(log)), str(tmp_path)).around(None, 1)
