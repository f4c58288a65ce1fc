import pytest

from tests import runs
from tests.runs import START
from tests.sources.sshd import Host
from tuimon.ui.drawing.palette import BAD


def steps(start, stop):
    return "".join(f"step {step} loss {2 + 1 / step:.5f}\n" for step in range(start, stop))


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "slurm-1.out").write_text("the first line\n" + steps(1, 3000))
    return path


def append(log, text):
    with log.open("a") as file:
        file.write(text)


def marked(screen):
    return screen.line_with("▌").strip("│▌ ")


def next_frame(screen):
    screen.session.frame = screen.worker.frame = screen.worker.frame._replace(now=screen.worker.frame.now + 1)
    return screen.send(screen.app.FrameReady())


def test_it_follows_the_end_until_it_is_scrolled(show, log):
    screen = show(log)
    assert "step 2999 " in screen.press("u")
    append(log, "appended\n")
    assert "appended" in next_frame(screen)
    screen.press("up")
    append(log, "later\n")
    assert "step 2999 " in next_frame(screen).splitlines()[-3]
    assert "later" in screen.press("end")


def test_scrolling_through_many_excerpts_skips_no_line(show, log):
    screen = show(log)
    screen.press("u", "home")
    assert "the first line" in screen.text.splitlines()[2]
    for _ in range(30):
        screen.press("pagedown")
    assert f"step {30 * 19} " in screen.text.splitlines()[2]


def test_a_search_goes_from_match_to_match_and_round_the_end(show, log):
    log.write_text(f"saved A\n{steps(1, 1000)}Saved B\n{steps(1000, 2000)}")
    screen = show(log)
    screen.press("u", "/", *"saved", "enter")
    assert marked(screen) == "Saved B"
    screen.press("N")
    assert marked(screen) == "saved A"
    assert "from the other end" in screen.press("N")
    assert marked(screen) == "Saved B"
    assert "no match" in screen.press("/", "x")


def test_the_charts_cursor_leads_to_the_line_of_its_step(show, log):
    screen = show(log)
    screen.press("enter", "home", "u")
    assert marked(screen).startswith("step 1 ")
    assert "train/loss" in screen.press("escape")


def test_errors_are_marked_and_a_metric_called_error_is_not(show, log):
    append(log, "top-1 error: 0.25\nValueError: " + "long " * 20 + "end\n")
    screen = show(log)
    screen.press("u")
    coloured = [span.text for line in screen.lines[2:-2] for span in line if span.style == BAD]
    assert "".join(coloured).strip() == "ValueError: " + "long " * 20 + "end"


def test_no_control_character_reaches_the_terminal(show, log):
    append(log, "\x1b[2J\x1b]52;c;AAAA\x07a\x9b1m\x07\u202e[bold]b\x1b\n")
    screen = show(log)
    assert r"a\x9b1m\x07\u202e[bold]b\x1b" in screen.press("u")


def test_the_page_is_never_saved(show, log, tmp_path):
    assert "never exported" in show(log).press("u", "S")
    assert not list(tmp_path.glob("*.svg"))


def test_the_outputs_beside_a_better_log_are_chosen_between(show, plain_run):
    for job in (1, 2):
        (plain_run / f"slurm-{job}.out").write_text(f"job {job}\n" + steps(1, 10))
    screen = show(plain_run)
    shown = [screen.press("u"), screen.press("left")]
    assert sorted(job for text in shown for job in (1, 2) if f"job {job}" in text) == [1, 2]


def test_a_run_without_output_says_so(show, plain_run):
    assert "no output" in show(plain_run).press("u")


def test_a_remote_output_is_read_and_searched(show, log, tmp_path):
    class RemotePath(str):
        name = log.name

    screen = show(RemotePath(f"gpu4:{log}"), ssh=Host(tmp_path / "host").ssh)
    assert "step 2999 " in screen.press("u")
    screen.press("/", *"first")
    assert marked(screen) == "the first line"


@pytest.mark.parametrize(
    "form",
    [
        "iteration {:>8}/ 1000 | 5ms/step 7\n",
        "{{'global_step': {}}}\n",
        "\r 5%| | {}/1000 [00:01]\r3/8 done\n",
    ],
)
def test_beside_a_better_log_a_step_is_found_by_its_printed_number(show, plain_run, form):
    lines = (f"{form.format(step).rstrip()} at {step}.\n" for step in range(1, 1001, 7))
    (plain_run / "slurm-1.out").write_text("max_steps=1000\n" + "".join(lines))
    screen = show(plain_run)
    screen.press("enter", "end", "u")
    assert marked(screen).endswith("at 995.")
    screen.press("escape", "home", "u")
    assert marked(screen).endswith("at 1.")


def test_steps_that_are_counted_anew_in_each_epoch_lead_nowhere(show, plain_run):
    (plain_run / "slurm-1.out").write_text(steps(1, 501) * 2)
    assert "not known at which step" in show(plain_run).press("enter", "home", "u")


def test_under_tuimon_run_the_times_of_the_lines_lead_to_a_step_of_a_better_log(show, plain_run):
    lines = [f"line {step:04d}\n" for step in range(1, 1001)]
    (plain_run / "output.log").write_text("".join(lines))
    marks = [{"offset": step * len(lines[0]), "timestamp": START + step * 0.5 + 0.1} for step in range(1001)]
    runs.append(plain_run / "command-001/line_times.jsonl", marks)
    runs.append(plain_run / "command-001/run.jsonl", [{"event": "start", "format": 1, "timestamp": START}])
    screen = show(plain_run)
    screen.press("enter", "end", "u")
    assert marked(screen) == "line 1000"


def test_an_alert_leads_to_the_line_of_its_step(show, log):
    append(log, "step 3000 loss nan\n" + steps(3001, 4000))
    screen = show(log)
    screen.press("!", "end", "u")
    assert marked(screen) == "step 3000 loss nan"
