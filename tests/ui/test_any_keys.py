"""No input at any size breaks a page, whatever the run holds."""

import math
import random

import pytest

from tests.runs import rows, write_attempt
from tuimon.report.hook import Hook
from tuimon.ui.app import TuimonApp
from tuimon.ui.drawing.line import width_of

NAMED = ["enter", "escape", "space", "tab", "backspace", "up", "down", "left", "right"]
KEYS = [*NAMED * 3, "home", "end", "pageup", "pagedown", *"/?![]+++-,.0AFNabcdefgijklmnoprstwxy"]
SIZES = [(80, 24), (80, 24), (200, 60), (120, 30), (20, 5), (1, 1), (200, 5), (20, 60)]


@pytest.fixture
def odd_runs(tmp_path):
    values = {
        "constant": lambda step: 3.0,
        "zero": lambda step: 0.0,
        "nan_loss": lambda step: math.nan,
        "negative": lambda step: -1.0 - step % 7,
        "huge": lambda step: 1.7e308 * (-1) ** step,
        "tiny": lambda step: 5e-324 * (step % 3),
        "close": lambda step: 1 + step % 2 * 2e-16,
        "infinite": lambda step: math.inf if step % 3 else 1.0,
        "損失[/x]\x1b[2J" * 9: float,
    }
    steps = {
        "one": [5],
        "far": range(10**12, 10**12 + 20),
        "same": [7] * 30,
        "shuffled": random.Random(0).sample(range(300), 300),
        "vast": [0, 1, 2, 10**300],
        "negative": range(-20, 0),
    }
    for name, of_run in steps.items():
        logged = {split: rows(of_run, **values) for split in ("train", "val", "a/b")}
        write_attempt(tmp_path / "odd" / name, logged, config={"name": name, "deep": {"x": [1, None]}})
    write_attempt(tmp_path / "odd" / "empty", {}, end=None)
    write_attempt(tmp_path / "odd" / "splits", {f"s{n}": [{"step": 1, "x": n}] for n in range(40)})
    return tmp_path / "odd"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("runs", ["odd_runs", "full_run", "sweep", "tmp_path"])
def test_every_drawing_fills_the_screen_exactly(runs, seed, show, request):
    screen, chance = show(request.getfixturevalue(runs)), random.Random(seed)
    for _ in range(300):
        roll, x, y = chance.random(), *map(chance.randrange, screen.size)
        if roll < 0.08:
            screen.size = chance.choice([*SIZES, (chance.randint(2, 130), chance.randint(2, 40))])
        elif roll < 0.16:
            screen.viewer.click(x, y)
        elif roll < 0.2:
            screen.viewer.wheel(chance.choice([-1, 1]), x, y)
        else:
            screen.viewer.press(chance.choice(KEYS))
        assert [width_of(line) for line in screen.lines] == [screen.size[0]] * screen.size[1]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_odd_metric_has_a_chart_in_every_mode(show, odd_runs):
    for run in odd_runs.iterdir():
        screen = show(run)
        screen.press("enter")
        for _ in range(9):
            text = screen.press(*"l+sxon", "left", *"-sssl0x", "down")
        assert "quit" in text


async def test_the_app_outlives_random_keys_and_resizes(under_way):
    screen, chance = under_way(), random.Random(0)
    app = TuimonApp(screen.viewer, Hook(None, print, quiet=True))
    async with app.run_test() as pilot:
        for size in [(20, 5), (80, 24), (200, 60)]:
            await pilot.resize_terminal(*size)
            await pilot.press(*chance.choices(KEYS, k=25))
        assert app.is_running
        assert not app.faults
