import math
import sys
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

from tests.train.runs import events, lines
from tuimon.train.media.histograms import histogram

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
    texts = [(one["split"], one["name"], one["step"], one["text"]) for one in events(run, "text")]
    assert texts == [("val", "a", 1, "\x1b[31mé\n"), ("test", "b", 7, "b")]
    assert writer.step == 1


def test_odd_names_stay_inside_the_run_and_never_share_a_file(writer, run):
    names = ["../../x", "a/b", "a-b", "a/b", "x" * 999]
    for name in names:
        writer.log_image(name, PIXELS, split="../y")
    assert [(one["split"], one["name"]) for one in events(run, "image")] == [("../y", name) for name in names]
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


@given(st.lists(st.floats(width=32) | st.sampled_from([1.0, 1 + 2**-52]), max_size=40))
def test_a_histogram_agrees_with_numpy(values):
    found = histogram(values, "x")
    finite = np.array([value for value in values if math.isfinite(value)])
    assert (found["count"], sum(found["counts"])) == (len(values), len(finite))
    assert found["nonfinite"] == len(values) - len(finite)
    if len(finite):
        figures = [found[key] for key in ("min", "max", "mean", "std")]
        assert figures == pytest.approx([finite.min(), finite.max(), finite.mean(), finite.std()])
        assert found["counts"] == np.histogram(finite, found["edges"])[0].tolist()


def test_a_model_gives_the_weights_and_gradients_that_it_has(writer, run, torch):
    model = torch.nn.Sequential(torch.nn.Embedding(4, 2, sparse=True), torch.nn.Linear(2, 1))
    model[1].bias.requires_grad_(False)
    model(torch.tensor([1])).sum().backward()
    model[1].weight.grad[0, 0] = math.nan
    model.append(torch.nn.LazyLinear(1))
    writer.log_model(model)
    [pointer] = events(run, "histograms")
    found = {one["name"]: one for one in lines(run / "log-001" / pointer["path"])}
    assert list(found) == [
        "weights/0.weight",
        "gradients/0.weight",
        "weights/1.weight",
        "gradients/1.weight",
        "weights/1.bias",
    ]
    assert found["weights/1.bias"]["value"] == model[1].bias.item()
    assert found["gradients/1.weight"]["nonfinite"] == 1
    assert found["weights/0.weight"]["std"] == pytest.approx(
        model[0].weight.std(correction=0).item(), rel=1e-5
    )
