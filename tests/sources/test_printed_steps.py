import pytest

from tuimon.sources.agent.printed_steps import PrintedSteps

PREAMBLE = b"step_size: 3, time per step: 0.5\n" + b"x" * 3_000_000 + b"\n"
TEXT = PREAMBLE + b"".join(b"Step %s: loss 0.5\n" % f"{step:,}".encode() for step in range(10, 50_001, 10))


def line_of(step, text=TEXT, newest=50_000):
    steps = PrintedSteps(lambda size, offset: text[offset : offset + size], len(text), None)
    offset = steps.offset_of(step, newest)
    return offset and text[offset:].partition(b":")[0].decode()


@pytest.mark.parametrize(
    ("step", "line"), [(5, None), (10, "Step 10"), (12_349, "Step 12,340"), (99_999, "Step 50,000")]
)
def test_the_step_or_the_last_before_it_is_found(step, line):
    assert line_of(step) == line


def test_a_long_traceback_at_the_end_hides_nothing():
    assert line_of(20, TEXT + b"trace\n" * 50_000) == "Step 20"


@pytest.mark.parametrize("newest", [50, 1_000_000])
def test_numbers_that_end_far_from_the_runs_step_count_something_else(newest):
    assert line_of(20, newest=newest) is None
