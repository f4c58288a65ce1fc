import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuimon.analysis import words


@pytest.mark.parametrize(
    ("spell", "value", "text"),
    [
        (words.number, 0.41324, "0.4132"),
        (words.number, 9.9996, "10.00"),
        (words.number, 412.0, "412"),
        (words.number, 0.00012, "1.2e-04"),
        (words.number, math.nan, "NaN"),
        (words.number, -math.inf, "-inf"),
        (words.duration, 42, "42s"),
        (words.duration, 59.7, "1m 00s"),
        (words.duration, 4340, "1h 12m"),
        (words.duration, 183_700, "2d 3h"),
        (words.duration, -5, "0s"),
        (words.interval, 0.012, "12 ms"),
        (words.interval, 0.99999, "1 s"),
        (words.interval, 185, "3m 05s"),
        (words.step, 21407.0, "21,407"),
        (words.step, 1.5, "1.50"),
    ],
)
def test_figures_read_as_people_write_them(spell, value, text):
    assert spell(value) == text


@given(st.floats(-1e300, 1e300), st.integers(7, 12))
def test_a_number_fits_its_width_and_stays_close(value, width):
    text = words.number(value, width)
    assert len(text) <= width
    assert float(text) == pytest.approx(value, rel=0.5)
