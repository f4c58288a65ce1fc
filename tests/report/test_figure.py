import io
import math
import subprocess
import sys

import pytest
from PIL import Image

from tests.runs import TUIMON, tuimon
from tests.sweeps import run_of, write_ragged
from tuimon.analysis.sweep.groups import grouped
from tuimon.report.figure import drawing
from tuimon.report.figure.panels import FigureLook, panels_of
from tuimon.report.figure.render import best_first, render_figure
from tuimon.ui.parts.saving import save_new


@pytest.fixture(scope="module")
def ragged(tmp_path_factory):
    return write_ragged(tmp_path_factory.mktemp("ragged"))


def drawn(runs, metric, keys=(), **look):
    look, groups = FigureLook(**look), best_first(grouped(runs, keys), metric, "step")
    return drawing._figure(panels_of(groups, [metric], look), look)


def marks(axes, marker):
    return [x for line in axes.lines if line.get_marker() == marker for x in line.get_xdata()]


def test_png_to_a_file_and_pdf_to_a_pipe(ragged, tmp_path):
    flags = "--metrics", "val/loss", "--x", "tokens", "--group-by", "lr"
    tuimon("export", ragged, "--to", "png", "-o", tmp_path / "a.png", *flags, check=True)
    assert Image.open(tmp_path / "a.png").width > 1000
    pdf = subprocess.run(
        [TUIMON, "export", ragged, "--to", "pdf", "--seeds"], capture_output=True, check=True
    ).stdout
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


def test_groups_have_bands_and_a_ranked_legend():
    levels = [(0.1, 2), (0.1, 2.2), (0.2, 1), (0.2, 1.4)]
    runs = [run_of(str(level), {"val/loss": {1: level + 1, 2: level}}, lr=lr) for lr, level in levels]
    figure = drawn(runs, "val/loss", ["lr"])
    [axes] = figure.axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("step", "val/loss")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["lr=0.2 (n=2)", "lr=0.1 (n=2)"]
    band = next(shape for shape in axes.collections if shape.get_paths())
    assert band.get_paths()[0].vertices[:, 1].min() == pytest.approx(1.2 - 0.4 / math.sqrt(2))


def test_a_band_of_a_few_train_rows_is_unsmoothed_as_a_single_line_is():
    falling = {500 * row: 10.0 - row for row in range(1, 9)}
    runs = [run_of(name, {"train/loss": falling}, lr=lr) for name, lr in (("a", 1), ("b", 1), ("c", 2))]
    [panel] = panels_of(grouped(runs, ["lr"]), ["train/loss"], FigureLook())
    assert [curve.line.tolist() for curve in panel.curves] == [list(falling.values())] * 2


@pytest.mark.parametrize("seeds", [1, 3])
def test_one_spike_and_one_nan_show_in_a_long_run(seeds):
    calm = {step: 1 + 0.01 * math.sin(step) for step in range(100_000)}
    runs = [run_of(str(seed), {"train/loss": calm}, lr=1) for seed in range(1, seeds)]
    runs.append(run_of("odd", {"train/loss": calm | {30_000: 80, 70_000: math.nan}}, lr=1))
    [axes] = drawn(runs, "train/loss", ["lr"]).axes
    assert axes.get_ylim()[1] < 2
    assert marks(axes, "^") == pytest.approx([30_000], abs=200)
    assert marks(axes, "x") == pytest.approx([70_000], abs=200)


def test_names_are_never_mathtext():
    metric, names = r"val/$\nope$", [r"$\broken{$", "_hidden"]
    runs = [run_of(name, {metric: {1: 2, 2: 1}}) for name in names]
    assert Image.open(io.BytesIO(render_figure(grouped(runs), [metric], FigureLook(), "png"))).width
    assert [text.get_text() for text in drawn(runs, metric).legends[0].get_texts()] == [
        r"\$\broken{\$",
        "_hidden",
    ]


def test_a_log_axis_has_no_mark_at_step_0():
    run = run_of("a", {"train/loss": {0: math.nan, 1: 2, 5: math.nan, 9: 1}})
    [axes] = drawn([run], "train/loss", log_x=True).axes
    assert marks(axes, "x") == [5]


@pytest.mark.parametrize("value", [0, -1, math.nan, math.inf, 1.7e308, 5e-324])
def test_odd_values_can_be_drawn(value):
    runs = [run_of(name, {"train/loss": {0: value, 1: value, 2: -value}}, lr=1) for name in "ab"]
    for look in (FigureLook(), FigureLook(log_x=True, log_y=True), FigureLook(baseline=grouped(runs)[0])):
        assert render_figure(grouped(runs, ["lr"]), ["train/loss"], look, "pdf").startswith(b"%PDF")


def test_without_matplotlib_one_line_says_what_to_install(ragged, tmp_path):
    script = (
        "import sys; sys.modules['matplotlib'] = None; from tuimon.__main__ import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "export", ragged, "--to", "png", "-o", tmp_path / "a.png"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        "tuimon: a figure needs matplotlib: pip install 'tuimon[figures]'\n",
    )
    assert not list(tmp_path.iterdir())


def test_a_saved_file_never_replaces_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [save_new("../val/loss", ".md", content) for content in (b"a", b"b", b"c")]
    assert [file.read_bytes() for file in files] == [b"a", b"b", b"c"]
    assert len(list(tmp_path.iterdir())) == 3
