import math
import re
from dataclasses import replace

import pytest

from tests.runs import rows, write_attempt
from tuimon.model.checkpoint import Checkpoint
from tuimon.ui.drawing import palette


@pytest.fixture
def chart_of(show, tmp_path):
    def open_chart(steps, value):
        screen = show(write_attempt(tmp_path / "a", {"train": rows(steps, x=value)}))
        screen.press("enter")
        return screen

    return open_chart


def value_labels(screen):
    return re.findall(r"(\S+)┤", screen.text)


def step_labels(screen):
    lines = screen.text.splitlines()
    return lines[next(row for row, line in enumerate(lines) if "┬" in line) + 1].strip("│").split()


def test_train_and_val_share_a_chart_with_the_best_evaluation_marked(show, plain_run):
    text = show(plain_run).press("enter")
    assert "t train/loss" in text
    assert "v val/loss" in text
    assert "★ best val/loss 0.4713 at step 1,000" in text


def test_the_header_names_the_smoothing(show, plain_run):
    screen = show(plain_run)
    screen.press("enter")
    for key, said in [("]", "median 50"), ("s", "mean 50"), ("s", "EMA 0.95"), ("s", "no smoothing")]:
        assert said in screen.press(key).splitlines()[1]


def test_the_cursor_cannot_pass_over_a_spike(chart_of):
    screen = chart_of(range(50_000), lambda step: 900.0 if step == 47_123 else 1 + step % 2 / 10)
    assert any("step 47,123  raw 900" in screen.press("left") for _ in range(8))


def test_zoom_reaches_single_points(chart_of):
    screen = chart_of(range(50_000), lambda step: step + 0.25)
    screen.press("end", *"+" * 20)
    assert step_labels(screen) == [f"{step:,}" for step in range(49_995, 50_000)]
    assert "step 49,998  raw 49998  smoothed 49988" in screen.press("left")
    assert "zoomed" not in screen.press("0")


def test_panning_moves_the_window_and_recent_shows_the_end(chart_of):
    screen = chart_of(range(10_001), float)
    screen.press("w")
    assert (step_labels(screen)[0], step_labels(screen)[-1]) == ("9k", "10k")
    screen.press(*",,,")
    assert step_labels(screen)[-1] == "9k"


def test_an_outlier_is_off_the_scale_until_asked_for(chart_of):
    screen = chart_of(range(1000), lambda step: 1e9 if step in (500, 510, 520) else 2 - step / 1000)
    assert max(map(float, value_labels(screen))) <= 2.5
    assert "▲" in screen.text.splitlines()[2]
    assert "off scale" in screen.text
    screen.press("o")
    assert max(map(float, value_labels(screen))) >= 7e8


def test_a_blow_up_in_view_does_not_flatten_the_steps_before(chart_of):
    screen = chart_of(range(30), lambda step: 10.0 ** (3 * (step - 25)) if step > 25 else 2 + step % 3)
    assert max(map(float, value_labels(screen))) <= 5


@pytest.mark.parametrize(
    ("steps", "value"),
    [
        (range(10**12, 10**12 + 20), lambda step: 1e6 + step % 20 / 1000),
        (range(100), lambda step: 0.25),
        (range(100), lambda step: 0.0),
        ([7], lambda step: -3.0),
        (range(100), lambda step: 1e-30 * step),
    ],
    ids=["far steps", "constant", "zero", "one point", "tiny"],
)
@pytest.mark.parametrize("keys", ["", "l"])
def test_tick_labels_differ(steps, value, keys, chart_of):
    screen = chart_of(steps, value)
    screen.press(*keys)
    values, along = value_labels(screen), step_labels(screen)
    assert len(set(map(float, values))) == len(values) >= 2
    assert len(set(along)) == len(along) >= min(len(steps), 2)


def test_a_label_stands_on_the_row_of_its_value(chart_of):
    screen = chart_of(range(300), lambda step: float(step // 100 * 2))
    screen.press(*"sss")
    for label in ("0┤", "2┤", "4┤"):
        assert sum("⠀" < sign <= "⣿" for sign in screen.line_with(" " + label)) > 20


def test_a_log_axis_says_when_it_has_nothing_to_show(chart_of):
    assert "nothing above 0 for log" in chart_of(range(50), lambda step: -1.0 - step).press("l")


def test_all_nan_is_marked_and_has_no_scale(chart_of):
    screen = chart_of(range(50), lambda step: math.nan)
    assert "××" in screen.text
    assert "raw NaN" in screen.text
    assert not value_labels(screen)


def test_x_is_step_epoch_or_time(show, plain_run):
    screen = show(plain_run)
    assert "epoch ─╮" in screen.press("enter", "x")
    assert step_labels(screen)[-1] == "10"
    assert "time ─╮" in screen.press("x")
    assert step_labels(screen)[-1] == "8m"
    assert "acc ─╮" in screen.press("x")  # it rises
    assert "step ─╮" in screen.press("x", "x")


def test_marks_lead_to_the_restart_the_nan_and_the_spike(under_way):
    screen = under_way()
    screen.press("enter")
    assert "attempt 2 began at step 601" in screen.press("n")
    assert "step 601" in screen.line_with("1 attempt 1")
    assert "NaN at step 911" in screen.press("n")
    assert "step 1,101  raw 41.50" in screen.press("n")


def test_the_wheel_zooms_and_a_click_sets_the_cursor(chart_of):
    screen = chart_of(range(1000), float)
    assert "zoomed" not in screen.text
    screen.wheel(-1, 8, 10)
    assert "zoomed" in screen.text
    screen.click(43, 10)
    assert 230 < int(re.search(r"step (\d+)  raw", screen.text)[1]) < 270


def test_other_splits_can_be_left_out(show, plain_run):
    assert "val/loss" not in show(plain_run).press("enter", "v")


def test_the_readout_has_the_digits_that_tell_neighbours_apart(chart_of):
    assert "raw 123456789049 " in chart_of(range(50), lambda step: 123_456_789_000.0 + step).text


def test_curves_that_coincide_both_show(show, tmp_path):
    logged = {split: rows(range(50), x=lambda step: 1.0) for split in ("train", "val")}
    screen = show(write_attempt(tmp_path / "a", logged))
    screen.press("enter")
    inked = {span.style.color.name for line in screen.lines for span in line if "⠀" < span.text[:1] <= "⣿"}
    assert inked == {palette.BLUE, palette.ORANGE}


def test_checkpoints_are_marked_and_named_at_the_cursor(show, plain_run):
    screen = show(plain_run)
    saved = Checkpoint(300, "/runs/a/last.pt", overwritten=True), Checkpoint(600, "/runs/a/last.pt")
    screen.replace_run(replace(screen.session.run, checkpoints=saved))
    assert "checkpoint" not in screen.press("enter")
    assert re.search("╰[─┬]{21}◇[─┬]{19}◆", screen.text)
    assert "◇ checkpoint last.pt at step 300, since overwritten" in screen.press("n")
    assert "◆ checkpoint last.pt at step 600 " in screen.press("n")
