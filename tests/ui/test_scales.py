"""What the default scale shows, in rows of the screen."""

import math
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.runs import START, rows, write_attempt
from tuimon.analysis.curves.smoothing import RAW
from tuimon.model.series import Series
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.sparkline import Spark, common_scale, sparkline

GPT_2 = Path(__file__).parents[3] / "shared" / "real" / "console" / "nanogpt-5"
BLOCKS = " ▁▂▃▄▅▆▇█"


def rows_of_line(screen, start=0.25, stop=1.0):
    """How many rows the smoothed lines span in a part of the chart's width."""
    inked = [
        (row, column)
        for row, line in enumerate(screen.lines)
        for column, (sign, style) in enumerate((sign, span.style) for span in line for sign in span.text)
        if "⠀" < sign <= "⣿" and style.bold
    ]
    left = screen.line_with("┬").index("╰") + 1
    within = [row for row, column in inked if start <= (column - left) / (78 - left) <= stop]
    return max(within) - min(within) + 1


def top_label(screen):
    return float(re.search(r"(\S+)┤", screen.text)[1])


def gpt_like(noise):
    return lambda step: 3.1 + 8 / (1 + step / 40) ** 0.6 + noise.gauss(0, 0.04)


def spark_heights(values, scale=None):
    series = Series.of("val", "loss", np.arange(len(values), dtype=float), np.array(values, dtype=float))
    spark = Spark((0, len(values) - 1), 20, 1, RAW, palette.BLUE, scale=scale)
    signs = "".join(span.text for span in sparkline(series, spark)[0])
    return [BLOCKS.index(sign) for sign in signs if sign in BLOCKS[1:]], (series, spark)


@pytest.mark.skipif(not GPT_2.exists(), reason="there is no ../shared/real/console")
@pytest.mark.parametrize("keys", [[], ["enter"]])
def test_the_last_three_quarters_of_gpt_2_span_six_rows(keys, show):
    screen = show(GPT_2)
    screen.press(*keys)
    assert rows_of_line(screen) >= 6


@pytest.mark.parametrize("keys", [[], ["enter"]])
def test_the_opening_is_marked_as_off_the_scale_and_one_key_shows_it(keys, show, tmp_path):
    logged = rows(range(10_000), loss=gpt_like(random.Random(0)))
    screen = show(write_attempt(tmp_path / "a", {"train": logged}))
    assert re.search("[│┤]▲▲", screen.press(*keys))
    assert rows_of_line(screen) >= 6
    assert top_label(screen) < 4.5
    assert "all values" in screen.press("o")
    assert "▲▲" not in screen.text
    assert top_label(screen) >= 10


@pytest.mark.parametrize("evaluated", [[0], [0, 5000]])
def test_a_first_evaluation_and_a_false_start_go_with_the_opening(evaluated, show, tmp_path):
    loss = gpt_like(random.Random(0))
    write_attempt(
        tmp_path / "a",
        {"train": rows(range(40), start=START - 100, loss=loss)},
        end="stopped",
        timestamp=START - 100,
    )
    logged = {"train": rows(range(10_000), loss=loss), "val": rows(evaluated, loss=loss)}
    screen = show(write_attempt(tmp_path / "a", logged, folder="log-002"))
    assert "attempt 1" in screen.press("enter")
    assert top_label(screen) < 4.5


def test_a_blow_up_does_not_flatten_the_history(show, tmp_path):
    healthy = gpt_like(random.Random(0))
    logged = rows(range(10_000), loss=lambda step: healthy(step) + (40 if step > 6000 else 0))
    screen = show(write_attempt(tmp_path / "a", {"train": logged}))
    assert "▲" * 20 in screen.press("enter")
    assert rows_of_line(screen, 0.15, 0.55) >= 6


@pytest.mark.parametrize(("odd", "sign"), [(50.0, "▲"), (0.0, "▼"), (math.nan, "×")])
def test_one_odd_point_in_a_million_is_marked_where_it_is(odd, sign, show, plain_run):
    screen, step = show(plain_run), np.arange(1e6)
    value = 3.1 + 8 / (1 + step / 4000) ** 0.6 + np.random.default_rng(0).normal(0, 0.02, len(step))
    value[700_001] = odd
    screen.replace_run(
        replace(screen.session.run, series={"train/loss": Series.of("train", "loss", step, value)})
    )
    for keys in ([], ["enter"]):
        inside = [line for line in screen.press(*keys).splitlines() if re.match(r"│ *\S*[│┤]", line)]
        assert [line.rindex(sign) for line in inside if sign in line[40:]] in ([56], [57])


def test_a_schedule_keeps_its_warm_up_and_shows_its_last_value(show, tmp_path):
    logged = rows(range(1, 1001), lr=lambda step: min(step / 200, 1 - step / 50_000) / 1000)
    line = show(write_attempt(tmp_path / "a", {"train": logged}), (80, 6)).line_with("▌lr")
    assert "9.8e-04" in line
    assert re.search("▁[▂-▆]{3,}▇", line)


def test_the_line_of_a_short_curve_does_not_lag(show, tmp_path):
    screen = show(write_attempt(tmp_path / "a", {"train": rows(range(20), reward=lambda step: step**2)}))
    assert "raw 361  smoothed 324" in screen.press("enter")
    assert "median 3" in screen.text
    assert "off scale" not in screen.text


@pytest.mark.parametrize("values", [[0.9012, 0.9015], np.random.default_rng(0).normal(5, 0.001, 20)])
def test_two_evaluations_and_noise_on_a_constant_look_small(values):
    heights, _ = spark_heights(values)
    assert max(heights) - min(heights) <= 3


def test_sparklines_on_a_common_scale_can_be_compared():
    runs = [level + np.linspace(0.2, 0, 20) for level in (1, 2, 3)]
    scale = common_scale([spark_heights(values)[1] for values in runs])
    assert [spark_heights(values, scale)[0][-1] for values in runs] == [1, 4, 6]
