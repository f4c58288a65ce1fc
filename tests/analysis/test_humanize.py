import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuimon.analysis import humanize


@pytest.mark.parametrize(
    ("spell", "value", "text"),
    [
        (humanize.number, 0.41324, "0.4132"),
        (humanize.number, 9.9996, "10.00"),
        (humanize.number, 412.0, "412"),
        (humanize.number, 0.00012, "1.2e-04"),
        (humanize.number, math.nan, "NaN"),
        (humanize.number, -math.inf, "-inf"),
        (humanize.amount, 9500.0, "9,500"),
        (humanize.amount, 4_657_152.0, "4.657M"),
        (humanize.amount, 999_960.0, "1M"),
        (humanize.amount, 0.25, "0.2500"),
        (humanize.amount, 3.2e19, "3.2e+19"),
        (humanize.amount, math.nan, "NaN"),
        (humanize.duration, 42, "42s"),
        (humanize.duration, 59.7, "1m 00s"),
        (humanize.duration, 4340, "1h 12m"),
        (humanize.duration, 183_700, "2d 3h"),
        (humanize.duration, -5, "0s"),
        (humanize.interval, 0.012, "12 ms"),
        (humanize.interval, 0.99999, "1 s"),
        (humanize.interval, 185, "3m 05s"),
        (humanize.step, 21407.0, "21,407"),
        (humanize.step, 1.5, "1.50"),
    ],
)
def test_figures_read_as_people_write_them(spell, value, text):
    assert spell(value) == text


@given(st.floats(-1e300, 1e300), st.integers(7, 12))
def test_a_number_fits_its_width_and_stays_close(value, width):
    text = humanize.number(value, width)
    assert len(text) <= width
    assert float(text) == pytest.approx(value, rel=0.5)
