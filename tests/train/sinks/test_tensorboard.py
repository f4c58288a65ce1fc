import os

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import (
    STORE_EVERYTHING_SIZE_GUIDANCE,
    EventAccumulator,
)

import tuimon
from tests import runs
from tests.train.runs import rows, run_script


@pytest.fixture
def board(tmp_path):
    return tmp_path / "board"


def loaded(board):
    return EventAccumulator(str(board), STORE_EVERYTHING_SIZE_GUIDANCE).Reload()


def scalars(board, tag):
    return [(event.step, event.value) for event in loaded(board).Scalars(tag)]


def test_tensorboard_reads_back_all_that_was_logged(run, board):
    with tuimon.Writer(run, config={"lr": 0.1}, sinks=[tuimon.TensorBoard(board)]) as writer:
        for epoch in range(2):
            writer.log({"a b": 1, "a_b": 2, "huge": 1e300}, epoch=epoch)
        writer.log({"loss": 0.5}, split="val")
        writer.log_histogram("spread", [1, 2, 6])
        writer.log_histogram("nothing", [np.nan])
        writer.log_image("image", np.zeros((5, 7)))
        writer.log_audio("sound", np.zeros(800), 8000)
        writer.log_text("note", "é")
    assert scalars(board, "train/a b") == [(1, 1), (2, 1)]
    assert scalars(board, "train/huge")[0] == (1, np.inf)
    assert scalars(board, "val/loss") == [(2, 0.5)]
    assert scalars(board, "epoch") == [(1, 0), (2, 1)]
    found = loaded(board)
    spread = found.Histograms("train/spread")[0].histogram_value
    assert (spread.min, spread.max, spread.num, spread.sum, spread.sum_squares) == pytest.approx(
        (1, 6, 3, 9, 41)
    )
    [image], [sound] = found.Images("train/image"), found.Audio("train/sound")
    assert (image.width, image.height, sound.sample_rate, sound.length_frames) == (7, 5, 8000, 800)
    assert sound.encoded_audio_string == next(run.glob("*/media/*.wav")).read_bytes()
    assert found.Tensors("train/note")[0].tensor_proto.string_val == ["é".encode()]
    assert b'"lr": 0.1' in found.Tensors("config")[0].tensor_proto.string_val[0]


def test_medians_keys_and_every(run, board):
    sinks = [
        tuimon.TensorBoard(board / "a", medians=True),
        tuimon.TensorBoard(board / "b", keys="loss", every=2),
    ]
    with tuimon.Writer(run, window=3, sinks=sinks) as writer:
        for loss in (1, 9, 2, 4):
            writer.log({"loss": loss, "lr": 1})
    assert scalars(board / "a", "train/loss") == [(1, 1), (2, 1), (3, 2), (4, 4)]
    assert scalars(board / "b", "train/loss") == [(2, 5), (4, 3)]
    assert loaded(board / "b").Tags()["scalars"] == ["train/loss"]


def test_a_folder_that_cannot_be_written_costs_one_warning(run, board, capsys):
    board.write_text("a file is in the way")
    with tuimon.Writer(run, sinks=[tuimon.TensorBoard(board)]) as writer:
        writer.log({"loss": 1})
        writer.log({"loss": 2})
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert len(rows(run)) == 2


def test_an_export_imports_no_torch(torch, run, board):
    with tuimon.Writer(run) as writer:
        writer.log({"loss": 1})
    traced = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = runs.tuimon("export", run, "--to", "tensorboard", "-o", board, env=traced)
    assert "tensorboardX.proto" in done.stderr
    assert "torch._C" not in done.stderr
    assert scalars(board, "train/loss") == [(1, 1)]


def test_it_works_beside_the_scripts_own_tensorboardx_and_is_closed_at_exit(run, board):
    code = f"""
        sys.modules["torch"] = None  # only to save the seconds that it takes
        tuimon.Writer(RUN, sinks=[tuimon.TensorBoard({str(board)!r})]).log({{"loss": 1}})
        import tensorboardX
        with tensorboardX.SummaryWriter({str(board / "own")!r}) as own:
            own.add_scalar("own", 2, 1)
    """
    assert run_script(run, code).stderr == ""
    assert scalars(board, "train/loss") == [(1, 1)]
    assert scalars(board / "own", "own") == [(1, 2)]
