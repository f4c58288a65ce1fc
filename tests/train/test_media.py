import math
import sys
import wave

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from tests.train.runs import events

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 7, 3), dtype=np.uint8)


def last_file(run, kind):
    return run / "log-001" / events(run, kind)[-1]["path"]


def last_pixels(run):
    with Image.open(last_file(run, "image")) as image:
        return np.asarray(image)


@pytest.mark.parametrize(
    ("given_image", "expected"),
    [
        (PIXELS, PIXELS),
        (PIXELS.transpose(2, 0, 1) / 255, PIXELS),
        (PIXELS[None].astype(int), PIXELS),
        (Image.fromarray(PIXELS), PIXELS),
        (PIXELS[:, :, :1], PIXELS[:, :, 0]),
        ([[True, False]], [[255, 0]]),
        ([[-1.0, 0.5, 1.0, math.nan]], [[0, 191, 255, 0]]),
    ],
)
def test_an_image_reads_back_from_its_png(writer, run, given_image, expected):
    writer.log_image("sample", given_image)
    np.testing.assert_array_equal(last_pixels(run), expected)


def test_a_tensor_that_could_be_either_is_channels_first(writer, run, torch):
    writer.log_image("sample", torch.ones(3, 8, 4, dtype=torch.bfloat16, requires_grad=True))
    assert last_pixels(run).shape == (8, 4, 3)


def test_a_figure_becomes_an_image(writer, run):
    axes = Figure(figsize=(2, 1), dpi=50).subplots()
    writer.log_figure("curve", axes)
    assert last_pixels(run).shape[:2] == (50, 100)


@pytest.mark.parametrize(
    ("samples", "frames"),
    [
        ([0.0, 0.5, -2.0, math.nan], [[0], [16384], [-32767], [0]]),
        (np.array([[1, 2, 3], [4, 5, 6]], np.int16), [[1, 4], [2, 5], [3, 6]]),
        (np.array([[1, 4], [2, 5], [3, 6]], np.int16), [[1, 4], [2, 5], [3, 6]]),
    ],
)
def test_audio_reads_back_from_its_wav(writer, run, samples, frames):
    writer.log_audio("speech", samples, 16_000)
    with wave.open(str(last_file(run, "audio"))) as wav:
        read = np.frombuffer(wav.readframes(99), np.int16).reshape(-1, wav.getnchannels())
        assert (wav.getframerate(), read.tolist()) == (16_000, frames)


def test_media_take_the_current_step_and_split_and_advance_nothing(writer, run):
    writer.log({"loss": 1})
    for _ in writer.track([0], "val"):
        writer.log_text("a", "\x1b[31mé\n")
    writer.log_text("test/b", "b", step=7)
    texts = [(text["split"], text["name"], text["step"], text["text"]) for text in events(run, "text")]
    assert texts == [("val", "a", 1, "\x1b[31mé\n"), ("test", "b", 7, "b")]
    assert writer.step == 1


def test_odd_names_stay_inside_the_run_and_never_share_a_file(writer, run):
    names = ["../../x", "a/b", "a-b", "a/b", "x" * 999]
    for name in names:
        writer.log_image(name, PIXELS, split="../y")
    stored = [(image["split"], image["name"]) for image in events(run, "image")]
    assert stored == [("../y", name) for name in names]
    assert len(list(run.glob("log-001/media/*.png"))) == len(names)


def test_wrong_shapes_are_named(writer):
    with pytest.raises(ValueError, match=r"'grid'.*\(8, 3, 9, 9\)"):
        writer.log_image("grid", np.zeros((8, 3, 9, 9)))
    with pytest.raises(ValueError, match="'mel'"):
        writer.log_audio("mel", np.zeros((80, 200)), 8000)
    with pytest.raises(ValueError, match="'words'"):
        writer.log_histogram("words", ["a"])


def test_a_missing_library_is_named_with_how_to_install_it(writer, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(ImportError, match="pip install pillow"):
        writer.log_image("sample", PIXELS)
