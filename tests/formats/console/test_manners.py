"""Each tool's manner of printing gives its curves and nothing else, wherever the input is cut."""

import re

import pytest

from tests.formats.console.printing import BY_EPOCH, BY_STEP, EPOCHS, LOSSES, MEANS, RESULTS, STEPS, printed
from tests.formats.reading import load_one, write

MANNERS = {**BY_STEP, **BY_EPOCH}


def curves_of(found):
    return {key.replace(" ", "_"): found[key] for key in found.points}


@pytest.mark.parametrize("name", MANNERS)
def test_a_log_gives_its_curves_and_no_others(name):
    manner = MANNERS[name]
    curves = curves_of(printed(manner.text))
    loss, result, *_ = wanted = manner.curves.split()
    assert set(curves) == set(wanted) - {"-"}
    steps, losses, ends = (STEPS, LOSSES, STEPS[3::4]) if name in BY_STEP else (EPOCHS, MEANS, EPOCHS)
    assert curves[loss] == list(zip(steps, losses, strict=True))
    assert result == "-" or curves[result] == list(zip(ends, RESULTS, strict=True))


@pytest.mark.parametrize("name", MANNERS)
def test_a_total_is_known_only_where_the_log_gives_one(name, tmp_path):
    assert load_one(write(tmp_path, {"a.out": MANNERS[name].text})).total_steps == MANNERS[name].total


@pytest.mark.parametrize("name", MANNERS)
def test_a_log_that_grows_in_pieces_reads_as_the_whole_does(name):
    text = MANNERS[name].text.encode()
    assert printed(text, cuts=range(7, len(text), 61), live=True) == printed(text)


@pytest.mark.parametrize("name", ["nanoGPT", "Transformers", "Keras 3", "SB3", "another language"])
def test_a_log_may_be_cut_at_every_byte(name):
    text = MANNERS[name].text.encode()[:1200]
    assert printed(text, cuts=range(len(text)), live=True) == printed(text)


@pytest.mark.parametrize(
    "name", [name for name in MANNERS if re.search("SB3|Megatron|YOLO|Ultra|Keras", name)]
)
def test_much_free_text_before_a_log_hides_none_of_it(name):
    samples = "".join(f"sample | {'ab' * (n % 25)} {'c' * (n // 25)}.\n" for n in range(600))
    assert printed(samples + MANNERS[name].text).points == printed(MANNERS[name].text).points
