"""What Textual gives the viewer: the palette, the input, scrollbars and selection. And its faults."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from textual import events
from textual.widgets import Static

from tests.runs import learning, write_attempt
from tuimon.model.hardware import Gpu, GpuHistory
from tuimon.ui.app import screen_class
from tuimon.ui.drawing.line import width_of
from tuimon.ui.pages import help as help_page
from tuimon.ui.pages.config import Config
from tuimon.ui.pages.media import images
from tuimon.ui.registry import PAGES


def shown(screen):
    return "\n".join(strip.text for strip in screen.painted())


def search_palette(screen, query, expected):
    screen.press("ctrl+p")
    screen.painted()
    screen.do(lambda pilot: pilot.press(*query))
    for _ in range(500):
        text = shown(screen)
        if expected in text and "move up" not in text:
            return text
    raise AssertionError(text)


def choose(screen, query, expected):
    search_palette(screen, query, expected)
    screen.do(lambda pilot: pilot.press("enter"))
    return shown(screen)


@pytest.fixture
def long_sweep(tmp_path):
    for number in range(60):
        write_attempt(tmp_path / "many" / f"run{number}", {"train": [{"step": 1, "loss": number}]})
    return tmp_path / "many"


def test_the_palette_runs_an_action(show, plain_run):
    screen = show(plain_run)
    choose(screen, "log sc", "log scale  l")
    assert screen.session.prefs.log


def test_the_palette_opens_a_metric(show, plain_run):
    assert "╭─ val/acc " in choose(show(plain_run), "val/acc", "val/acc  metric")


def test_the_palette_opens_a_run_from_any_page(show, sweep):
    screen = show(sweep)
    screen.press("enter", "enter")
    assert choose(screen, "3e-4", "lr3e-4  run").startswith(" lr3e-4")
    assert "╭─ runs " in screen.press("escape")


def test_names_stay_text_in_the_palette(show, tmp_path):
    screen = show(write_attempt(tmp_path / "a", {"train": [{"step": 1, "z[/x][b]\x1b[2J": 1}]}))
    assert "\x1b" not in search_palette(screen, "z[/", r"train/z[/x][b]\x1b[2J  metric")


@pytest.mark.parametrize("name", PAGES)
def test_every_binding_has_an_id_and_a_name_of_its_own(name):
    bindings = screen_class(name).all_bindings()
    assert len({binding.id for binding in bindings}) == len(bindings)
    assert all(binding.tooltip for binding in bindings)


def test_the_filter_has_a_cursor(show, plain_run):
    screen = show(plain_run)
    screen.press(*"/lss", "left", "left", "o")
    assert "/loss " in shown(screen)
    assert "2 of 5 match" in screen.text


def test_the_filter_takes_a_paste(show, plain_run):
    screen = show(plain_run)
    screen.press("/")
    screen.send(events.Paste("val/acc"))
    assert "/val/acc  1 of 5 match" in screen.press("enter")


def test_a_key_typed_at_once_after_a_page_opens_goes_to_that_page(show, sweep):
    assert "/lr  1 of 2 match" in show(sweep).press("c", *"/lr", "enter")


def test_the_scrollbar_follows_the_keys(show, long_sweep):
    screen = show(long_sweep)
    screen.press("end")
    screen.painted()
    assert screen.screen.body.show_vertical_scrollbar
    assert screen.screen.body.scroll_y == screen.screen.body.max_scroll_y == 42


def test_a_click_on_the_scrollbar_takes_the_selection_along(show, long_sweep):
    screen = show(long_sweep)
    screen.painted()
    screen.click(79, 20)
    assert "24–41 of 60" in shown(screen)
    assert screen.session.run.name == "run23"


def test_a_long_text_scrolls(show, tmp_path):
    record = {"event": "text", "split": "train", "name": "x", "step": 1}
    record["text"] = "\n".join(f"line {number}." for number in range(99))
    screen = show(write_attempt(tmp_path / "a", learning([1]), records=[record]))
    screen.press("t")
    assert "line 16." in screen.press("space").splitlines()[4]
    assert "line 19." in screen.wheel(1, 9, 9).splitlines()[4]


def test_dragged_text_is_copied_without_opening_a_chart(under_way):
    screen = under_way()
    x, y = screen.find("NaN at step")
    assert "ctrl+c copies" in screen.drag((x, y), (x + 14, y))
    screen.press("ctrl+c")
    assert screen.app.clipboard.startswith("NaN at step 91")
    assert screen.screen.page.name == "overview"
    assert screen.app.return_code is None


def test_a_page_that_cannot_draw_names_the_log_and_can_be_left(show, plain_run, monkeypatch, caplog):
    monkeypatch.setattr(Config, "draw", lambda self: {}["[/boom]"])
    screen = show(plain_run, may_fail=True)
    text = screen.press("c")
    assert "KeyError('[/boom]')" in text
    assert "The traceback is in faults.log" in text
    assert "Traceback" in caplog.text
    assert "▌loss" in screen.press("escape")


def test_an_action_that_fails_names_the_log_and_leaves_the_page(show, plain_run, monkeypatch, caplog):
    monkeypatch.setattr(Config, "__init__", lambda *arguments: 1 / 0)
    text = show(plain_run, may_fail=True).press("c")
    assert "see faults.log" in text
    assert "▌loss" in text
    assert "ZeroDivisionError" in caplog.text


def test_a_lost_gpu_is_named(under_way):
    screen = under_way()
    screen.replace_run(replace(screen.session.run, gpus=(GpuHistory("gpu3", Gpu(5, lost=True), ()),)))
    assert "GPU5 lost" in screen.text
    assert "GPU 5 on gpu3 no longer answers" in screen.text
    assert "5 lost" in screen.press("g")


def test_a_full_disk_comes_before_the_alerts(under_way):
    screen = under_way((80, 14))
    run = screen.session.run
    screen.replace_run(replace(run, vitals=replace(run.vitals, write_error="No space left on device")))
    assert "No space left on device" in screen.text


def test_an_evaluation_that_was_cut_short_is_never_the_best(show, tmp_path):
    val = [{"step": step, "loss": loss} for step, loss in ((10, 3), (20, 2), (30, 0.5))]
    screen = show(write_attempt(tmp_path / "a", {"val": val}))
    run = screen.session.run
    screen.replace_run(replace(run, series={"val/loss": replace(run.series["val/loss"], partial=(2,))}))
    assert "best 2 " in screen.text
    assert "best val/loss 2 " in screen.press("enter")
    assert "partial 0.5000" in screen.press("e")
    assert "2 ★" in screen.text


def test_real_pixels_lie_exactly_over_the_half_blocks(under_way, monkeypatch):
    monkeypatch.setattr(images, "_graphics", lambda app: lambda pixels, classes: Static(classes=classes))
    screen = under_way()
    text = screen.press("i")
    rows, corner = [line for line in text.splitlines() if "▀" in line], screen.find("▀")
    assert "▀" not in shown(screen)
    assert screen.screen.query_one(".picture").region == (*corner, rows[0].count("▀"), len(rows))


def test_the_first_screen_of_a_healthy_run_imports_only_what_it_needs(plain_run):
    script = f"""
import sys, pathlib, tuimon.cli.arguments, tuimon.ui.launch
from tests.ui.viewer import Viewer
viewer = Viewer(pathlib.Path({str(plain_run)!r}))
assert "loss" in viewer.text
print(*sys.modules)
viewer.close()
"""
    root = Path(__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=root).split()
    late = (
        r"sweep|export|figure\b|\.compar(e|ison|ed_curves)$|filter_input|py_spy|launcher|pages\.(?!overview)"
    )
    ours = [
        name for name in loaded if re.match(r"tuimon\.(analysis|report|ui|launcher|store\.readers)", name)
    ]
    assert not [name for name in ours if re.search(late, name)]
    assert not [name for name in loaded if re.match(r"tuimon\..*(job_roots|job_list|quantities)", name)]


def test_the_filter_opens_again_with_its_text(show, plain_run):
    screen = show(plain_run)
    screen.press("/", "l", "o", "enter", "/", "s", "s", "enter")
    assert screen.session.prefs.filter == "loss"


@pytest.mark.parametrize("name", PAGES)
def test_the_help_has_room_for_what_each_key_does(name):
    for line in help_page._section(name, screen_class(name).all_bindings()):
        assert width_of(line) <= help_page._SECTION_WIDTH


def test_the_palette_knows_the_word_winner(show, sweep):
    assert "find the winner" in search_palette(show(sweep), "winner", "group seeds")


def test_a_first_page_that_has_given_way_to_the_table_no_longer_touches_the_view(show, tmp_path):
    write_attempt(tmp_path / "runs/a", {"train": [{"step": 1, "loss": 1}]})
    screen = show(tmp_path / "runs")
    write_attempt(tmp_path / "runs/b", {"train": [{"step": 1, "loss": 2}]})
    assert "2 runs" in screen.reread()
    screen.press("enter", "/", "l", "enter", "r")
    screen.resize(100, 30)
    assert [page.page.name for page in screen.app.pages] == ["runs"]
    assert screen.session.prefs.filter == "l"
