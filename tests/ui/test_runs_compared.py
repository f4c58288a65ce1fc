"""The table of runs as a sweep is decided in it."""

import math
import re
from dataclasses import replace

import pytest
from PIL import Image

from tests.runs import rows, write_attempt
from tests.sweeps import write_ragged, write_trial
from tests.ui.viewer import NOW
from tuimon.model.run import Vitals
from tuimon.ui.state.preferences import recall


@pytest.fixture
def ragged(tmp_path):
    return write_ragged(tmp_path / "ragged")


def order(screen):
    return re.findall(r"^│ [▌ ][A-Z ] (\S+)(?: ✎)? +[✓●✗○]", screen.text, re.MULTILINE)


def test_it_ranks_at_the_point_that_all_have_reached_and_lists_the_short_apart(show, ragged):
    screen = show(ragged)
    assert order(screen) == ["fast-a", "fast-b", "slow-a", "slow-b", "young"]
    assert "at step 500" in screen.line_with("╭")
    assert "★ 1.200" in screen.line_with("fast-a ")
    assert (
        screen.find("slow-b")[1] < screen.find("1 with no val/loss at step 500")[1] < screen.find("young")[1]
    )
    assert "over seeds: lr=0.1 leads by 0.11, more than the seeds' spread of 0.042" in screen.text


@pytest.mark.parametrize(("key", "word"), [("=", "last"), ("b", "best")])
def test_last_and_best_are_one_key_away_and_crown_no_one(show, ragged, key, word):
    screen = show(ragged)
    text = screen.press(key)
    assert f"─ {word} ·" in text
    assert order(screen)[0] == "slow-a"
    assert "★" not in text
    assert "not equally long" in text
    assert "at step 500" in screen.press("=")


def test_the_users_direction_decides(show, ragged):
    assert order(show(ragged, higher=("val/loss",)))[0] == "slow-b"


def test_another_axis(show, ragged):
    screen = show(ragged)
    assert "at time " in screen.press("x")
    assert "at train/tokens 5,000" in screen.press("x")
    assert order(screen)[0] == "fast-a"
    assert "1.200" in screen.line_with("slow-a ")


def test_one_key_groups_the_seeds(show, ragged):
    screen = show(ragged)
    screen.press("G")
    assert order(screen) == ["lr=0.1", "lr=0.01", "young"]
    assert re.search(r"✓2 .* ★ 1\.210 ± 0\.014", screen.line_with("lr=0.1 "))
    screen.press("G")
    assert len(order(screen)) == 5


def test_with_no_seeds_the_key_says_so(show, sweep):
    assert "no runs differ only in their seed" in show(sweep).press("G")


def test_groups_by_a_config_key(show, ragged):
    screen = show(ragged)
    text = screen.press("K", "down", "space", "escape")
    assert order(screen) == ["seed=1", "seed=2", "young"]
    assert "within the groups' spread" in text


def test_a_seed_that_went_nan_is_counted(show, ragged):
    write_trial(ragged, "fast-c", 500, math.nan, lr=0.1, seed=3)
    screen = show(ragged, (120, 24))
    screen.press("G")
    assert re.search(r"1\.210 ± 0\.014 n=2 .*×.*nonfinite", screen.line_with("lr=0.1 "))


def test_a_picked_group_is_one_curve_and_its_runs_part_again(show, ragged):
    screen = show(ragged)
    chart = screen.press("G", "space", "space", "home", "v")
    assert "A lr=0.1 " in chart
    assert "B lr=0.01 " in chart
    screen.press("escape", "G")
    assert sorted(screen.session.prefs.picked.values()) == [0, 1, 2, 3]


def test_the_baseline(show, ragged):
    screen = show(ragged)
    screen.press("down", "B")
    assert "baseline" in screen.line_with("fast-b ")
    assert "-0.02000" in screen.line_with("fast-a ")
    assert "+0.1200" in screen.line_with("slow-b ")
    assert "baseline" not in screen.press("B")


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("lr>5e-2", ["fast-a", "fast-b", "young"]),
        ("lr = 1e-2 seed!=1", ["slow-b"]),
        ("val/loss<1.25", ["fast-a", "fast-b"]),
        ("loss>1.25 slow-b", []),
        ("step>=2k", ["slow-a", "slow-b"]),
        ("fast lr>1e-", ["fast-a", "fast-b"]),
    ],
)
def test_the_filter_compares(show, ragged, text, listed):
    screen = show(ragged)
    screen.press("/", *text)
    assert order(screen) == listed


def test_the_filter_names_a_key_that_it_does_not_know(show, ragged):
    assert "no setting or metric rate" in show(ragged).press(*"/rate>1")


def test_a_hidden_run_holds_nothing_back_and_can_be_brought_back(show, ragged):
    screen = show(ragged)
    assert "fast-a ended there; hide it (h)" in screen.text
    text = screen.press("h", "h")
    assert "2 hidden" in text
    assert "at step 2,000" in text
    assert len(recall(screen.session.paths).hidden) == 2
    screen.press("H", "end", "h", "H")
    assert order(screen) == ["fast-b", "slow-a", "slow-b", "young"]


def test_a_note_is_kept_outside_the_run_and_can_be_found(show, ragged):
    files, screen = sorted(ragged.rglob("*")), show(ragged)
    assert "✎ [b]good q" in screen.press("down", "n", *"[b]good q", "enter")
    assert "✎ [b]good q" in screen.press("n", "ctrl+u", *"no", "escape")
    assert list(recall(screen.session.paths).notes.values()) == ["[b]good q"]
    assert sorted(ragged.rglob("*")) == files
    screen.press(*"/good", "enter")
    assert order(screen) == ["fast-b"]
    assert "✎" not in screen.press("n", "ctrl+u", "enter")


def test_a_live_run_that_is_clearly_behind_is_flagged(show, ragged):
    write_trial(ragged, "poor", 600, 3.0, end=None, lr=9, seed=1)
    screen = show(ragged)
    alive = Vitals(process_alive=True, last_step_at=NOW, last_activity_at=NOW)
    runs = [
        replace(run, vitals=alive) if run.name in ("poor", "slow-b") else run for run in screen.session.runs
    ]
    screen.loader.snapshot = screen.loader.snapshot._replace(runs=tuple(runs))
    screen.show_next_frame()
    assert [line.split()[1] for line in screen.text.splitlines() if "behind" in line] == ["poor"]


def test_sparklines_share_their_scale_and_their_steps(show, tmp_path):
    for name, steps, level in (("a", 2000, 1), ("b", 2000, 5), ("c", 1000, 9)):
        write_attempt(
            tmp_path / "runs" / name, {"val": rows(range(0, steps + 1, 100), loss=lambda _, at=level: at)}
        )
    screen = show(tmp_path / "runs")
    a, b, c = (re.search("[▁-█]+", screen.line_with(f"  {name}  "))[0] for name in "abc")
    assert max(a) < min(b) < min(c)
    assert len(a) == len(b) > len(c)


def test_unlike_runs_show_their_own_main_metrics(show, tmp_path):
    for name, value in {"loss": 0.5, "reward": 12.5, "mAP": 0.25}.items():
        write_attempt(tmp_path / "runs" / f"my-{name}", {"val": [{"step": 1, name: value}]})
    screen = show(tmp_path / "runs")
    assert "val/reward 12.50" in screen.line_with("my-reward")
    assert "val/mAP 0.2500" in screen.line_with("my-mAP")
    assert "leads" not in screen.text
    assert "val/loss  of my-loss" in screen.text
    assert "share no metric" in screen.press("T")


def test_a_list_of_jobs_is_not_ranked(show, ragged, monkeypatch):
    monkeypatch.setattr("tuimon.ui.state.session.ViewerSession.lists_jobs", True)
    screen = show(ragged)
    assert "leads" not in screen.press("down")
    assert "val/loss 1.150" in screen.line_with("slow-a ")


def test_alerts_stay_in_view_however_the_table_scrolls(show, tmp_path):
    for number in range(40):
        config = {f"setting{key}": number for key in range(12)}
        write_trial(tmp_path / "runs", f"run{number}", 100, math.nan if number == 7 else number, **config)
    screen = show(tmp_path / "runs")
    assert "out of view: 1 nonfinite" in screen.text
    screen.press(*["right"] * 12, "N")
    assert re.search("run7 .*nonfinite", screen.line_with("▌"))
    assert "out of view" not in screen.text


def test_keys_save_the_table_and_the_figure_and_say_where(show, ragged, tmp_path):
    screen = show(ragged, (200, 24))
    screen.press("G")
    saved = {}
    for key in "TCFD":
        screen.press(key)
        name = re.search(rf"saved (\S+) in {re.escape(str(tmp_path))}", screen.send())[1]
        saved[name.rpartition(".")[2]] = tmp_path / name
    assert "| lr=0.1 | 1.210 ± 0.014 | 2 |" in saved["md"].read_text("utf-8")
    assert saved["csv"].read_text().splitlines()[1].startswith("lr=0.1,fast-a fast-b,2,1.21,")
    assert Image.open(saved["png"]).width > 1000
    assert saved["pdf"].read_bytes().startswith(b"%PDF")


def test_a_folder_that_cannot_be_written_is_said(show, ragged, tmp_path, monkeypatch):
    screen, gone = show(ragged), tmp_path / "gone"
    gone.mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert "cannot save in the current folder" in screen.press("T")
    monkeypatch.chdir(tmp_path)


def test_in_a_group_the_hint_does_not_hide_the_other_seeds(show, ragged):
    assert "fast-a ended there; ungroup (G) and hide it (h)" in show(ragged).press("G")


@pytest.mark.parametrize("keys", [["G"], ["G", "end", "up", "space", "home", "space"], ["G", "down", "v"]])
def test_a_figure_has_the_screens_colours(show, ragged, monkeypatch, keys):
    drawing = pytest.importorskip("tuimon.report.figure.drawing")
    figures, make = [], drawing._figure
    monkeypatch.setattr(drawing, "_figure", lambda *given: figures.append(make(*given)) or figures[-1])
    screen = show(ragged, (120, 36))
    screen.press(*keys)
    spans = [span for line in screen.lines for span in line if span.text.strip()]
    screen.press("F")
    [legend] = figures[0].legends
    drawn = {
        text.get_text().split()[0]: line.get_color()
        for text, line in zip(legend.get_texts(), legend.get_lines(), strict=True)
    }
    for name in ("lr=0.1", "lr=0.01"):
        place = next(place for place, span in enumerate(spans) if name in span.text.split())
        marked = spans[place - 1] if "v" in keys else spans[place]  # a chart colours the letter before it
        assert drawn[name] == marked.style.color.name


def test_nothing_is_saved_of_runs_that_are_half_read(show, ragged, tmp_path):
    screen = show(ragged)
    screen.press("down")
    screen.replace_run(replace(screen.session.runs[0], loaded=0.5))
    assert "until all runs are loaded" in screen.press("T")
    assert not list(tmp_path.glob("*.md"))


@pytest.mark.parametrize("key", "?mK")
def test_a_page_over_the_table_is_about_all_the_runs(show, ragged, key):
    assert "5 runs" in show(ragged).press(key).splitlines()[0]


def test_the_word_of_a_saved_file_gives_way_to_the_footer(show, ragged, monkeypatch):
    monkeypatch.setattr("tuimon.ui.widgets.page_screen._RECEIPT_SECONDS", 0.01)
    screen = show(ragged)
    screen.press("T")
    screen.do(lambda pilot: pilot.pause(0.2))
    assert "q quit" in screen.send()
