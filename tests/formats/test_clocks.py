"""Which column tells the time, and how it adds up."""

import pytest

from tests.formats.reading import lines, read


def times(key, cells, steps=None, *, cuts=(), counter="step"):
    rows = zip(steps or range(1, len(cells) + 1), cells, strict=True)
    text = lines(*({counter: step, "loss": 1, key: cell} for step, cell in rows))
    return [point[2] for point in read("log.jsonl", text, cuts).points["train/loss"]]


@pytest.mark.parametrize(
    ("key", "unit"),
    [("seconds", 1), ("runtime", 1), ("train_time_ms", 0.001), ("elapsed_min", 60), ("Time (h)", 3600)],
)
def test_a_time_that_only_rises_is_the_time_since_the_start(key, unit):
    assert times(key, [20, 40, 60], [100, 200, 300]) == pytest.approx([20 * unit, 40 * unit, 60 * unit])


@pytest.mark.parametrize(("key", "unit"), [("dt", 1), ("time_s", 1), ("seconds", 1), ("step_ms", 0.001)])
def test_each_steps_own_duration_adds_up(key, unit):
    assert times(key, [9, 2, 3, 2, 2]) == pytest.approx([0, 2 * unit, 5 * unit, 7 * unit, 9 * unit])


def test_a_duration_that_may_be_of_one_step_or_of_many_is_no_clock():
    assert times("time", [9, 2, 3, 2, 2], [10, 20, 30, 40, 50]) == ["nan"] * 5


def test_a_dt_that_may_be_in_milliseconds_is_no_clock():
    assert times("dt", [430, 420]) == ["nan"] * 2


def test_a_clock_of_whole_seconds_is_not_taken_for_durations():
    cells = [100, 100, 100, 101, 101, 101, 102, 102, 102]
    assert times("elapsed", cells) == cells


@pytest.mark.parametrize("cuts", [(), range(0, 400, 7)])
@pytest.mark.parametrize("counter", ["step", "epoch"])
@pytest.mark.parametrize("key", ["elapsed", "time"])
def test_an_elapsed_time_that_starts_again_adds_up(key, counter, cuts):
    assert times(key, [60, 120, 180, 240, 300, 60, 120], cuts=cuts, counter=counter) == [*range(60, 421, 60)]


def test_a_second_row_of_one_step_does_not_start_the_clock_again():
    assert times("elapsed", [60, 120, 5, 180], [1, 2, 2, 3])[-1] == 180


@pytest.mark.parametrize(
    ("cell", "lacks_zone"),
    [("2024-05-01 10:00:00", True), ("20240501_100000", True), ("2024-05-01T10:00:00.5+02:00", False)],
)
def test_a_date_with_no_zone_is_marked_so(cell, lacks_zone):
    facts = read("log.jsonl", lines({"step": 1, "loss": 1, "timestamp": cell})).facts
    assert (facts.relative_clock, facts.clock_lacks_zone) == (False, lacks_zone)


def test_dates_that_a_spreadsheet_has_turned_into_days_are_named_and_are_no_clock():
    found = read("log.csv", "step,loss,timestamp\n1,2,45979.1324\n2,1,45979.1331\n")
    assert (found.facts.relative_clock, len(found["train/loss"])) == (None, 2)
    assert "spreadsheet's number of days for timestamp" in found.reason
