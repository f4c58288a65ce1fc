"""Every parser, on input that is cut anywhere or damaged."""

import contextlib
import random

import pytest

from tests.formats.damage import damaged
from tests.formats.examples import EXAMPLES
from tests.formats.reading import parse, read
from tuimon.formats.items import RefusedError
from tuimon.formats.registry import detect, why_not


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_cut_at_any_byte_changes_nothing(kind):
    name, data = EXAMPLES[kind]
    format = detect(f"/runs/{name}", data)
    whole = parse(format, data)
    assert whole.points or whole.pointers
    for cut in range(1, len(data)):
        assert parse(format, data, [cut], live=True) == whole, cut


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("kind", EXAMPLES)
def test_one_byte_at_a_time_changes_nothing(kind, live):
    name, data = EXAMPLES[kind]
    assert read(name, data, range(1, len(data)), live=live) == read(name, data)


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_format_told_from_a_young_file_reads_the_rest_alike(kind):
    name, data = EXAMPLES[kind]
    whole = read(name, data)
    for size in range(len(data)):
        format = detect(f"/runs/{name}", data[:size])
        if format and format.name != "config":
            assert parse(format, data).points == whole.points, data[:size]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", EXAMPLES)
def test_damage_never_crashes_detection_or_parsing(kind, fuzz_rounds):
    name, clean = EXAMPLES[kind]
    dice, clean_format, points = random.Random(kind), detect(f"/runs/{name}", clean), 0
    for _ in range(fuzz_rounds):
        data = damaged(clean, dice)
        format = detect(f"/runs/{name}", data)
        assert format or "looked for" in why_not(f"/runs/{name}", data)
        with contextlib.suppress(RefusedError):
            found = parse(format or clean_format, data, [dice.randrange(len(data) + 1)], live=True)
            points += len(found.points) + len(found.pointers)
    assert points
