import re

from tests.runs import learning, write_attempt


def order(screen):
    return re.findall(r"(lr\S+) +✓", screen.text)


def test_runs_are_listed_best_first_or_by_the_numbers_in_their_names(show, sweep):
    screen = show(sweep, (120, 24))
    assert order(screen) == ["lr1e-3", "lr3e-4", "lr0.01", "lr1e-4"]
    screen.click_on("  run ")
    assert order(screen) == ["lr1e-4", "lr3e-4", "lr1e-3", "lr0.01"]
    assert "0.0003" in screen.line_with("lr3e-4")
    assert "depth" not in screen.text


def test_sorting_by_a_metric_puts_the_best_first_and_selects_it(show, sweep):
    screen = show(sweep, (120, 24))
    screen.click_on("val/acc")
    assert order(screen) == ["lr1e-3", "lr3e-4", "lr0.01", "lr1e-4"]
    screen.press("o")
    assert order(screen)[0] == "lr1e-4"
    assert screen.press("o", "enter").startswith(" lr1e-3")


def test_last_or_best(show, sweep):
    write_attempt(sweep / "lr1", {"val": [{"step": 1, "loss": 0.125}, {"step": 2, "loss": 7.5}]})
    screen = show(sweep)
    assert "7.500" in screen.line_with("lr1 ")
    screen.press("b")
    assert "0.1250" in screen.line_with("lr1 ")


def test_the_filter_takes_names_and_settings(show, sweep):
    screen = show(sweep)
    assert "2 of 4 match" in screen.press(*"/e-4")
    screen.press("ctrl+u", *"lr=0.001")
    assert order(screen) == ["lr1e-3"]
    assert "0 of 4 match" in screen.press("backspace")


def test_other_metrics_can_be_chosen(show, sweep):
    screen = show(sweep, (160, 24))
    screen.press("m", *"/train/lr", "enter", "space", "escape", "escape")
    assert "train/lr" in screen.line_with("progress")


def test_a_new_run_appears_and_the_selection_stays(show, sweep):
    screen = show(sweep)
    screen.press("down")
    write_attempt(sweep / "lr1e-5", learning(range(1, 5)))
    screen.reread()
    assert order(screen)[-1] == "lr1e-5"
    assert "lr3e-4" in screen.line_with("▌")


def test_picked_runs_keep_their_letters_on_every_chart(show, sweep):
    screen = show(sweep)
    screen.press("space", "space", "space", "home", "space")
    assert "B ━ lr3e-4   C ━ lr0.01" in screen.press("enter")
    chart = screen.press("enter")
    assert "B lr3e-4" in chart
    assert "C lr0.01" in chart
    assert "lr1e-3" not in chart


def test_config_shows_what_differs_between_picked_runs(show, sweep):
    screen = show(sweep)
    text = screen.press("space", "end", "c")
    assert re.search(r"lr +0\.0001 +0\.001", text)
    assert "model.depth" not in text
    assert "model.depth" in screen.press("d")


def test_a_long_sweep_scrolls(show, tmp_path):
    for number in range(120):
        write_attempt(tmp_path / "many" / f"run{number}", {"train": [{"step": 1, "loss": number}]})
    screen = show(tmp_path / "many")
    assert "run119" not in screen.text
    assert "run119" in screen.press("end")
    assert "of 120" in screen.text


def test_letters_at_the_ends_of_close_curves_keep_their_order(show, tmp_path):
    for name, end in (("a", 1.0), ("b", 1.02), ("c", 1.01)):
        write_attempt(tmp_path / "runs" / name, {"val": [{"step": 1, "x": 9}, {"step": 2, "x": end}]})
    text = show(tmp_path / "runs").press("A", "enter", "enter")
    assert re.findall(r"([ABC]) │", text) == ["B", "C", "A"]


def test_many_paths_are_titled_by_their_folder(show, sweep):
    screen = show(sweep)
    screen.session.paths = [f"runs/seed{number}" for number in range(40)]
    screen.resize(100, 24)
    assert screen.text.startswith(" runs/…  ")
