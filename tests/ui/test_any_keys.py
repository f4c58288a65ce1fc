"""No input at any size breaks a page, whatever the run holds."""

import ast
import math
import random
from operator import attrgetter

import pytest

from tests.runs import rows, write_attempt
from tests.ui.viewer import open_session
from tuimon.store.loader import Loader
from tuimon.store.options import Options
from tuimon.ui.app import first_page, screen_class
from tuimon.ui.drawing.line import width_of
from tuimon.ui.registry import PAGES
from tuimon.ui.widgets.page_screen import PageScreen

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


def act(page, binding):
    method, *arguments = ast.literal_eval(binding.action.removeprefix("page").replace(")", ",)"))
    attrgetter(method)(page)(*arguments)


def drawn(page, size):
    page.lay_out(size[0], size[1] - 1)
    if page.job and not page.loaded:
        page.loaded = page.job.work()
        page.update()
    return [[(span.text, span.style) for span in line] for line in page.draw()]


def every_page(session):
    first = screen_class(first_page(session)).PAGE(session)
    metrics = [(series.split, series.name) for series in session.run.series.values()] or [("train", "x")]
    arguments = {
        "chart": {"metric": metrics[0], "others": metrics},
        "chooser": {"chosen": []},
        "keys": {"bindings": PageScreen.BINDINGS},
    }
    for name in PAGES:
        yield screen_class(name).PAGE(session, first, **arguments.get(name, {})), screen_class(name).BINDINGS


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("runs", ["odd_runs", "full_run", "sweep", "tmp_path"])
def test_every_page_outlives_its_actions_and_drawing_changes_nothing(runs, seed, request):
    path, chance, size = request.getfixturevalue(runs), random.Random(seed), SIZES[0]
    with Loader([str(path)], Options()) as loader:
        session, _ = open_session(loader, path)
        for page, bindings in every_page(session):
            for _ in range(30):
                size = chance.choice(SIZES) if chance.random() < 0.15 else size
                lines = drawn(page, size)
                state = dict(vars(page)), dict(vars(page.scroll)), repr(session.prefs), session.focus
                assert [[(span.text, span.style) for span in line] for line in page.draw()] == lines
                assert state == (vars(page), vars(page.scroll), repr(session.prefs), session.focus)
                roll, x = chance.random(), chance.randrange(size[0])
                clicks = [span.click for line in page.draw() for span in line if span.click]
                if roll < 0.1:
                    page.wheel(chance.choice([-1, 1]), x)
                elif roll < 0.2:
                    chance.choice([*clicks, lambda page=page, x=x: page.click(x)])()
                else:
                    act(page, chance.choice(bindings))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_odd_metric_has_a_chart_in_every_mode(odd_runs):
    chart = screen_class("chart")
    by_key = {binding.key.split(",")[0]: binding for binding in chart.BINDINGS}
    for run in odd_runs.iterdir():
        with Loader([str(run)], Options()) as loader:
            session, _ = open_session(loader, run)
        for series in list(session.run.series.values())[:9]:
            page = chart.PAGE(session, None, metric=(series.split, series.name))
            for key in [*"l+sxon", "left", *"-sssl0x"]:
                assert len(drawn(page, (80, 24))) == 23
                act(page, by_key[key])


@pytest.mark.parametrize("runs", ["odd_runs", "full_run"])
def test_the_app_fills_the_screen_after_keys_that_come_at_once(runs, show, request):
    screen, chance = show(request.getfixturevalue(runs)), random.Random(0)
    for size in SIZES:
        screen.resize(*size)
        screen.press(*chance.choices(KEYS, k=25))
        screen.click(*map(chance.randrange, size))
        assert len(screen.lines) == size[1]
        assert {width_of(line) for line in screen.lines} <= {size[0], size[0] - 1}  # beside a scrollbar
    assert screen.app.return_code is None
