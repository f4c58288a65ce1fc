"""Several runs on one chart."""

import math
import re
from itertools import pairwise

import pytest

from tests.runs import rows, write_attempt
from tests.ui.test_chart import step_labels, value_labels


@pytest.fixture
def overlay(show, tmp_path):
    """Each run is a name with its val loss by step, its last step and its config."""

    def open_chart(runs):
        for name, (loss, last, config) in runs.items():
            batch = config.get("batch", 1000)
            logged = {
                "train": rows(range(1, last + 1), tokens=lambda step, batch=batch: step * batch),
                "val": rows(range(10, last + 1, 10), loss=loss),
            }
            write_attempt(tmp_path / "sweep" / name, logged, config=config)
        screen = show(tmp_path / "sweep")
        session = screen.session
        session.prefs.picked = {run.id: slot for slot, run in enumerate(session.runs)}
        session.focus = session.runs[0].id
        screen.do(lambda pilot: session.open_page("chart", metric=("val", "loss")))
        return screen

    return open_chart


def falling(level):
    return lambda step: level - step / 1000


def standings(screen):
    readout = screen.text.rpartition("┬")[2].partition("★ best")[0]
    return re.findall(r"\b[A-Z] (\S+) +([-+]?\d[\d.]*(?: ± \S+)?(?: ★)?)", readout)


@pytest.fixture
def seeds(overlay):
    levels = {0.1: (3.0, 3.1, 3.2), 0.01: (2.0, 2.2, 2.4)}
    return overlay(
        {
            f"lr{rate}-{seed}": (falling(level), 100, {"lr": rate, "seed": seed})
            for rate in levels
            for seed, level in enumerate(levels[rate])
        }
    )


def test_runs_are_ranked_at_the_step_that_all_have_reached(overlay):
    screen = overlay({"a": (falling(2.1), 400, {}), "b": (falling(2), 200, {}), "c": (falling(3), 300, {})})
    assert standings(screen) == [("b", "1.800"), ("a", "1.900"), ("c", "2.800")]
    assert "best: A a 1.700 at step 400" in screen.text


def test_a_crowded_readout_counts_the_rest_and_stars_the_best_of_all(overlay):
    screen = overlay({f"run{n:02}": (falling(5 - n / 10), 50, {}) for n in range(26)})
    shown = standings(screen)
    assert shown[0] == ("run25", "2.450 ★")
    assert f"and {26 - len(shown)} more" in screen.text


def test_seeds_become_a_mean_with_a_band(seeds):
    seeds.press("G")
    assert standings(seeds) == [("lr=0.01", "2.100 ± 0.2 ★"), ("lr=0.1", "3 ± 0.1")]
    shaded = [span for line in seeds.lines for span in line if span.style.dim and "⠀" < span.text[0] <= "⣿"]
    assert len({span.style.color for span in shaded}) == 2


def test_the_others_are_drawn_as_their_difference_from_the_baseline(seeds):
    assert "val/loss minus lr=0.01" in seeds.press("G", "B")
    assert standings(seeds) == [("lr=0.01", "0 ± 0.2"), ("lr=0.1", "+0.9000 ± 0.1")]
    assert "minus lr=0.1" in seeds.press("B")
    assert "minus" not in seeds.press("B")


@pytest.mark.parametrize("keys", ["", "G", "B", "GB", "GX"])
def test_a_seed_that_blows_up_does_not_flatten_the_others(keys, overlay):
    losses = [falling(2), falling(2.1), falling(2.5), lambda step: 2.6 - step / 1000 if step < 500 else 1e9]
    runs = {f"r{n}": (loss, 1000, {"lr": n // 2, "seed": n % 2}) for n, loss in enumerate(losses)}
    screen = overlay(runs)
    assert "▲▲▲" in screen.press(*keys).splitlines()[2]
    assert max(map(float, value_labels(screen))) <= 3


def test_by_tokens_the_smaller_batch_wins(overlay):
    screen = overlay({"a": (falling(2), 200, {"batch": 4000}), "b": (falling(2.05), 200, {"batch": 2000})})
    assert standings(screen)[0][0] == "a"
    assert "tokens ─╮" in screen.press("x", "x")
    assert step_labels(screen)[-1] == "800k"
    assert standings(screen) == [("b", "1.850"), ("a", "1.900")]


def test_a_power_law_is_straight_on_two_log_axes(overlay):
    screen = overlay({name: (lambda step: 100 / step, 10_000, {}) for name in "ab"})
    assert "log step" in screen.press("X", "l", "o")
    assert {"10", "100", "1k", "10k"} <= set(step_labels(screen))
    starts = [found.start() for line in screen.text.splitlines() if (found := re.search("[⠁-⣿]", line))]
    gaps = [b - a for a, b in pairwise(starts[1:])]
    assert max(gaps) - min(gaps) <= 2


def test_a_nan_in_one_seed_shows_through_the_mean(overlay):
    losses = [falling(2), lambda step: math.nan if step == 50 else 2]
    screen = overlay({f"s{seed}": (loss, 100, {"seed": seed}) for seed, loss in enumerate(losses)})
    assert "×" in screen.press("G").splitlines()[2]


@pytest.mark.parametrize(("key", "start"), [("F", b"\x89PNG"), ("D", b"%PDF")])
def test_a_key_saves_the_chart_as_a_figure(key, start, seeds, tmp_path):
    pytest.importorskip("matplotlib")
    seeds.press("G", "B", "X", key)
    [saved] = tmp_path.glob("*.p??")
    assert saved.read_bytes().startswith(start)


def test_one_run_has_nothing_to_group(show, plain_run):
    assert "pick the runs to compare" in show(plain_run).press("enter", "G")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_groups_of_runs_at_the_largest_floats_are_drawn_with_no_overflow(show, tmp_path):
    for seed, size in enumerate([1.7e308, 1e308]):
        logged = rows(range(1, 100, 30), loss=lambda step, size=size: size * (-1) ** (step // 30))
        write_attempt(tmp_path / "sweep" / f"seed{seed}", {"val": logged}, config={"seed": seed})
    assert "A all seeds" in show(tmp_path / "sweep").press("A", "v", "G")
