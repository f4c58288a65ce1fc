import math
import random
import re
from dataclasses import replace

import pytest

from tests.runs import START, append, learning, rows, write_attempt
from tests.ui.viewer import NOW
from tuimon.analysis import humanize
from tuimon.model.run import Pass, Vitals
from tuimon.ui.drawing import palette

BLOCKS = "▁▂▃▄▅▆▇█"


def test_shows_progress_rate_elapsed_eta_and_the_clock(under_way):
    top = under_way().text.splitlines()[:3]
    assert "running" in top[0]
    assert "2.0 it/s" in top[0]
    assert "elapsed" in top[0]
    assert "70%  1,400/2,000  ETA 5m 00s (10:33)" in top[1]
    assert "epoch 14/20" in top[2]
    assert "40/100" in top[2]


def test_a_validation_pass_shows_its_running_means(under_way):
    screen = under_way()
    passes = (Pass("train", 13, 40, 100), Pass("val", 13, 5, 20, {"acc": 0.75, "loss": 0.5}))
    screen.replace_run(replace(screen.session.run, passes=passes))
    assert "25%  5/20" in screen.line_with("loss 0.5000  acc 0.7500")


def test_train_shows_the_lower_median_of_20_and_val_its_last_value(show, tmp_path):
    logged = learning(range(1, 1001))
    screen = show(write_attempt(tmp_path / "a", logged), (80, 12))
    median = sorted(row["loss"] for row in logged["train"][-20:])[9]
    assert humanize.number(median) in screen.line_with("▌loss")
    assert f"{logged['val'][-1]['loss']:.4f} ▼" in screen.line_with("best 0.4")
    assert "median 20" in screen.line_with("─ train ")
    assert "last value" in screen.line_with("─ val ")


def test_with_no_total_there_is_no_percentage(show, tmp_path):
    screen = show(write_attempt(tmp_path / "a", learning(range(1, 201))))
    assert "step 200" in screen.text
    assert "%" not in screen.text


@pytest.mark.parametrize("width", [40, 80, 110])
@pytest.mark.parametrize("count", [30, 30_000])
def test_one_spike_stands_out_and_leaves_the_curve_its_shape(width, count, show, tmp_path):
    logged = rows(range(count), x=lambda step: 1e6 if step == count * 2 // 3 else 2 - step / count)
    screen = show(write_attempt(tmp_path / "a", {"train": logged}), (width, 6))
    screen.press(*"sss")
    drawn = [sign for sign in screen.line_with("▌x") if sign in BLOCKS]
    assert 1 <= drawn.count("█") <= 3
    assert len(set(drawn)) >= 7


def test_one_dip_shows_in_steady_noise_which_itself_stays_level(show, tmp_path):
    noise = random.Random(0)
    logged = rows(range(100_000), acc=lambda step: 0.01 if step == 50_001 else noise.gauss(0.8, 0.02))
    screen = show(write_attempt(tmp_path / "a", {"train": logged}), (80, 6))
    assert [span.text for span in screen.lines[3] if span.style == palette.ink("default")] == ["▁"]
    assert len(set(screen.line_with("▌acc")) & set(BLOCKS[1:])) <= 3


@pytest.mark.parametrize("keys", ["", "s", "ss"])
def test_a_constant_stays_flat_under_any_smoothing(keys, show, tmp_path):
    screen = show(write_attempt(tmp_path / "a", {"train": rows(range(170), lr=lambda step: 0.001)}), (80, 6))
    assert len(set(screen.press(*keys)) & set(BLOCKS)) == 1


def test_the_edge_of_a_step_is_no_spike(show, tmp_path):
    logged = rows(range(3000), lr=lambda step: 0.1 if step < 1234 else 0.01)
    screen = show(write_attempt(tmp_path / "a", {"train": logged}))
    assert not any(span.style == palette.ink("default") for line in screen.lines for span in line)


def test_a_nan_is_marked_and_named(show, tmp_path):
    logged = rows(range(1, 20_001), loss=lambda step: math.nan if step == 911 else 1 / step)
    screen = show(write_attempt(tmp_path / "a", {"train": logged}))
    assert "NaN at step 911" in screen.line_with("▌loss")
    assert screen.text.count("×") == 1


def test_a_failed_run_shows_its_exception(show, tmp_path):
    end = {"event": "end", "state": "failed", "error": "RuntimeError: CUDA out of memory"}
    screen = show(write_attempt(tmp_path / "a", learning(range(1, 50)), end=None, records=[end]))
    assert "failed" in screen.text.splitlines()[0]
    assert "RuntimeError: CUDA out of memory" in screen.text


def test_a_false_start_leaves_the_long_run_in_sight(show, plain_run):
    write_attempt(plain_run, learning(range(1, 4), start=START + 9000), folder="log-002", end="stopped")
    screen = show(plain_run, (80, 12))
    assert "2 attempts" in screen.text
    assert "attempt 1 had reached step 1,000" in screen.text
    val = screen.text.partition("─ val ")[2]
    assert sum(sign in BLOCKS for sign in val) > 40


def test_names_stay_text(show, tmp_path):
    names = ["loss[/x]", "acc[VAL]", "損失", "bad\x1b[2J\n"]
    logged = [{"step": 1} | dict.fromkeys(names, 1)]
    text = show(write_attempt(tmp_path / "a", {"[b]odd": logged})).text
    assert all(name in text for name in [*names[:3], "[b]odd", r"bad\x1b[2J\n"])
    assert "\x1b" not in text


def test_300_metrics_scroll_and_leave_val_in_view(show, tmp_path):
    train = [{"step": step} | {f"m{n:03}": n for n in range(300)} for step in range(3)]
    screen = show(write_attempt(tmp_path / "a", {"train": train, "val": [{"step": 2, "loss": 1}]}))
    assert "of 300" in screen.text
    assert "─ val " in screen.text
    assert "m299" not in screen.text
    assert "▌m299" in screen.press("end", "up")


def test_few_metrics_fill_a_large_terminal(show, plain_run):
    lines = show(plain_run, (200, 60)).text.splitlines()
    assert sum(any("⠀" < sign <= "⣿" for sign in line) for line in lines) > 35


def test_train_avg_stands_beside_train_and_timings_begin_folded(show, tmp_path):
    timings = {"data_time": 0.002, "step_time": 0.25}
    logged = {
        "train": [{"step": 1, "loss": 2.5} | timings],
        "train_avg": [{"step": 1, "loss": 1.25, "epoch_time": 9}],
    }
    screen = show(write_attempt(tmp_path / "a", logged))
    assert "train_avg" in screen.line_with("─ train ")
    assert "1.250" in screen.line_with("2.500")
    assert "data_time 2 ms   step_time 250 ms   epoch_time 9 s" in screen.text
    assert "max 0.2500" in screen.press("down", "enter")


def test_the_filter_counts_matches_as_you_type(show, plain_run):
    screen = show(plain_run)
    assert "3 of 5 match" in screen.press(*"/train")
    text = screen.press("space", *"LO")
    assert "1 of 5 match" in text
    assert "acc" not in text
    assert "acc" in screen.press("escape")


def test_letters_typed_into_the_filter_are_no_commands(show, plain_run):
    screen = show(plain_run)
    assert "no metric matches" in screen.press(*"/quit")
    assert screen.app.return_code is None


def test_a_pinned_metric_moves_to_the_top(show, plain_run):
    lines = show(plain_run, (80, 12)).press("end", "p").splitlines()
    assert "pinned" in lines[2]
    assert "▌val/acc" in lines[3]


def test_groups_fold_by_prefix(show, tmp_path):
    logged = [{"step": 1, "loss": 1, "norm/a": 2, "norm/b": 3, "x_1": 4, "x_2": 5}]
    screen = show(write_attempt(tmp_path / "a", {"train": logged}))
    assert "▌▸ norm/ (2)  a 2   b 3" in screen.press("down", "f")
    assert "▸ x_ (2)" in screen.press("F")
    assert "▸" not in screen.press("F")


def test_the_metrics_option_limits_the_screen(show, plain_run):
    assert "acc" not in show(plain_run, metrics=("*loss",)).text


def test_it_waits_for_a_run_and_then_follows_it(show, tmp_path):
    screen = show(tmp_path / "later")
    assert "waiting for later" in screen.text
    run = write_attempt(tmp_path / "later", learning(range(1, 11)), total_steps=20, end=None)
    assert "10/20" in screen.reread()
    append(run / "log-001" / "train.jsonl", learning(range(11, 16))["train"])
    assert "15/20" in screen.reread()


def test_the_mouse_opens_a_chart_and_every_tab(under_way):
    screen = under_way((100, 24))
    assert "─ train/lr " in screen.click_on("lr  ")
    assert "─ train " in screen.click_on("back")
    for tab in ("config", "epochs", "layers", "images", "audio", "text", "hardware", "alerts"):
        assert f"╭─ {tab} " in screen.click_on(f"{tab} ─╯" if tab == "alerts" else f"{tab} ·")


def test_a_key_saves_the_screen(show, plain_run, tmp_path):
    text = show(plain_run).press("S")
    [saved] = tmp_path.glob("*.svg")
    assert f"saved {saved.name}" in text
    assert ">loss<" in saved.read_text()


def wavy(step):
    return 2 + math.sin(step)


def test_the_reward_leads_with_a_chart_and_the_housekeeping_is_folded(show, tmp_path):
    minor = {"beta": lambda step: 0.04, "num_tokens": lambda step: 512 * step, "steps_per_second": wavy}
    logged = rows(range(1, 201), **minor, loss=wavy, reward_std=wavy, reward=wavy)
    screen = show(write_attempt(tmp_path / "a", {"train": logged}))
    assert "▌reward " in screen.text.splitlines()[3]
    assert sum(any("⠀" < sign <= "⣿" for sign in line) for line in screen.text.splitlines()) >= 9
    assert re.search(r"num_tokens 102.4k +steps_per_second \S+ +beta 0.04", screen.line_with("▸"))


def test_the_first_metric_keeps_some_lines_on_a_crowded_screen(show, tmp_path):
    val = rows(range(1, 50), **{f"m{n}": wavy for n in range(40)}, mAP=wavy)
    screen = show(write_attempt(tmp_path / "a", {"train": rows(range(1, 50), loss=wavy), "val": val}))
    assert screen.find("▌mAP")[1] == 3
    assert screen.find(" m0 ")[1] >= 5


@pytest.mark.parametrize("train", ["train", "train_avg"])
def test_train_and_val_share_a_chart_where_there_is_room(train, show, tmp_path):
    logged = {
        train: rows(range(1, 9), loss=lambda step: 1.5),
        "val": rows(range(1, 9), loss=lambda step: 9 / step),
    }
    run = write_attempt(tmp_path / "a", logged)
    assert re.search(rf"▌loss  {train} 1.500 +val 1.125 ▼ +best 1.125", show(run).text)
    assert "╭─ val " in show(run, (80, 12)).text


def test_long_names_lose_what_they_share(show, tmp_path):
    names = [f"info/learner/default_policy/learner_stats/{name}" for name in ("kl", "entropy")]
    names += [f"a_very_long_prefix_of_a_name_{word}_and_a_very_long_ending_too" for word in ("left", "right")]
    names += [f"rewards/{name}_reward_func/mean" for name in ("format", "length")]
    text = show(write_attempt(tmp_path / "a", {"train": [{"step": 1} | dict.fromkeys(names, 1)]})).text
    assert all(
        label in text for label in ("…/format_reward_func/mean", "…/kl ", "…/entropy ", "…left_", "…right_")
    )


def test_a_nan_by_design_is_not_red(show, tmp_path):
    logged = rows(range(200), loss=wavy, mean_reward=lambda step: wavy(step) if step % 3 == 0 else math.nan)
    screen = show(write_attempt(tmp_path / "a", {"train": logged}))
    for keys in ([], ["enter"]):
        assert "×" in screen.press(*keys)
        assert palette.RED not in {
            span.style.color.name for line in screen.lines for span in line if span.style.color
        }


@pytest.mark.parametrize(
    ("way", "best", "colour"), [("lower", "0.1000", palette.GOOD), ("higher", "1", palette.WARNING)]
)
def test_the_user_says_which_way_is_better(way, best, colour, show, tmp_path):
    logged = {"val": rows(range(1, 11), drift=lambda step: 1 / step)}
    screen = show(write_attempt(tmp_path / "a", logged), (80, 6), **{way: ("*drift",)})
    assert f"best {best} " in screen.line_with("▌drift")
    assert next(span.style for span in screen.lines[3] if "▼" in span.text) == colour


def test_a_split_with_only_timings_left_gives_up_its_panel(show, tmp_path):
    val = rows(range(10, 50, 10), loss=wavy, data_time=lambda step: 0.002, step_time=lambda step: 0.25)
    screen = show(write_attempt(tmp_path / "a", {"train": rows(range(50), loss=wavy), "val": val}))
    assert "▸ val data_time 2 ms   step_time 250 ms" in screen.text
    assert "╭─ val " not in screen.text
    assert "╭─ val " in screen.press("down", "enter")


def test_a_small_shared_chart_marks_a_modest_spike(show, tmp_path):
    noise = random.Random(0)
    train = rows(range(30_000), loss=lambda step: 2.1 if step == 20_001 else noise.gauss(2, 0.01), acc=wavy)
    val = rows([10_000, 20_000], loss=lambda step: 2.02, acc=wavy)
    screen = show(write_attempt(tmp_path / "a", {"train": train, "val": val}))
    assert not any(span.style.dim for line in screen.lines for span in line)  # no band
    assert re.search(r"[│┤][ ⠀-⣿]{10,}▲", screen.text)


def test_the_card_of_a_death_tells_its_age_once(show, plain_run):
    screen = show(plain_run)
    screen.replace_run(replace(screen.session.run, vitals=Vitals(process_alive=False, last_step_at=NOW - 5)))
    assert "last step 5s ago" in screen.line_with("died without a word")
    assert screen.text.count("5s ago") == 1


def test_a_few_rows_far_apart_get_a_narrow_median_which_is_named(show, tmp_path):
    logged = rows(range(20, 461, 20), loss=lambda step: 500 - step)
    screen = show(write_attempt(tmp_path / "a", {"train": logged}))
    assert "60" in screen.line_with("▌loss").split()
    assert "median 3" in screen.text


def test_a_frame_with_no_new_rows_keeps_the_panels_lines_and_a_key_does_not(under_way):
    screen = under_way()
    line = screen.lines[5]
    screen.replace_run(replace(screen.session.run))
    assert screen.lines[5] is line
    screen.press("l")
    assert screen.lines[5] is not line
