import io
import re

import numpy as np
import PIL.Image
import pytest

from tests.runs import START, learning, write_attempt
from tuimon.train.sinks.event_file import EventFile
from tuimon.ui.pages.media import images
from tuimon.ui.state import preferences


def test_layers_put_the_gradient_that_went_first_on_top(under_way):
    screen = under_way()
    rows = re.findall(r"(\w+\.(?:weight|bias)) .*?(\d+x at \d+)? *│", screen.press("y"))
    assert rows == [("fc.weight", "50x at 800"), ("conv1.weight", "50x at 900"), ("fc.bias", "")]


def test_layers_open_at_the_step_of_the_chart_cursor(under_way):
    assert "step 900 " in under_way().press("enter", "n", "n", "y")


def test_epochs_mark_and_select_the_best(show, tmp_path):
    val = [{"step": 10 * n, "epoch": n, "loss": loss} for n, loss in enumerate([3, "NaN", 1.5, 2])]
    screen = show(write_attempt(tmp_path / "a", {"val": val}))
    screen.press("e")
    assert re.search(r"▌ +2 +20 +1\.500 ★", screen.line_with("★"))


def test_text_stays_text_and_has_a_slider(under_way):
    screen = under_way()
    assert r"[bold]hello[/]\x1b[31m" in screen.press("t")
    assert "step 500 says" in screen.press("left")


def test_an_image_is_drawn_in_half_blocks_in_its_own_colours(under_way):
    screen = under_way()

    def brightest():
        return max(span.style.color.triplet.red for line in screen.lines for span in line if span.text == "▀")

    screen.press("i")
    assert brightest() == 255
    screen.press("left")
    assert brightest() in (127, 128)


def test_audio_shows_its_length_and_file(under_way):
    text = under_way((200, 24)).press("a")
    assert "500 ms · 8,000 Hz · mono" in text
    assert re.search(r"media/\S+\.wav", text)


def test_media_of_a_tensorboard_file_open_too(show, tmp_path):
    picture = io.BytesIO()
    PIL.Image.fromarray(np.full((4, 4, 3), 200, np.uint8)).save(picture, "PNG")
    file = EventFile(tmp_path / "tb")
    file.scalars("train", 1, START, {"loss": 1.0})
    file.image("train", "grey", 1, START, picture.getvalue())
    file.text("train", "note", 1, START, "all is well")
    file.close()
    screen = show(tmp_path / "tb")
    assert "▀▀▀" in screen.press("i")
    assert "all is well" in screen.press("t")


@pytest.mark.parametrize(
    ("path", "said"), [("media/gone.png", "gone.png"), ("media/junk.png", "cannot be read")]
)
def test_a_bad_image_gets_a_message(path, said, show, tmp_path):
    record = {"event": "image", "split": "train", "name": "x", "step": 1, "path": path}
    run = write_attempt(tmp_path / "a", learning([1]), records=[record])
    (run / "log-001/media").mkdir()
    (run / "log-001/media/junk.png").write_bytes(b"no picture")
    assert said in show(run, (200, 24), may_fail=True).press("i")


def test_an_image_past_the_limit_is_refused(under_way, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 63)
    assert "8x8 is past the limit of 63 pixels" in under_way().press("i")


def test_gpus_show_their_host_and_say_what_is_not_known(under_way):
    screen = under_way()
    assert re.search(r"gpu3 +GPU0 .* 97% 61/80G 68°C 410W +GPU1 +n/a", screen.line_with("GPU0"))
    assert re.search(r"0 own +gpu3 +97% .* 61/80G +68°C +410/700W", screen.press("g"))


def test_a_rank_that_lags_stands_out_and_can_be_drawn(show, full_run):
    screen = show(full_run)
    screen.press("g")
    assert "200 steps behind" in screen.line_with("gpu4")
    screen.press("down", "enter", "escape")
    assert "rank 1" in screen.reread()


def test_an_alert_leads_to_its_point_on_the_chart(under_way):
    assert "step 911  raw NaN" in re.sub(r" {2,}", "  ", under_way().press("!", "enter"))


def test_help_lists_the_keys_of_the_page_underneath(under_way):
    screen = under_way()
    assert "pin it to the top" in screen.press("?")
    assert "move the cursor" in screen.press("escape", "enter", "?")


def test_the_view_is_remembered_by_path_outside_the_run(show, plain_run, tmp_path):
    before = set(plain_run.rglob("*"))
    screen = show(plain_run)
    screen.press("p", "s", "l")
    preferences.remember([str(plain_run)], screen.session.prefs)
    assert preferences.recall(["a/"]) == screen.session.prefs != preferences.Preferences()
    assert preferences.recall([str(tmp_path)]) == preferences.Preferences()
    assert set(plain_run.rglob("*")) == before


def test_config_shows_what_a_restart_changed(show, tmp_path):
    for number, rate in ((1, 0.1), (2, 0.01)):
        logged = learning(range(1, 9), start=START + 100 * number)
        write_attempt(tmp_path / "a", logged, folder=f"log-00{number}", config={"lr": rate, "depth": 2})
    assert re.search(r"attempt 2 +attempt 1.*\n.*lr +0\.01 +0\.1 ", show(tmp_path / "a").press("c"))


def test_layers_say_which_rows_cover_one_shard_only(show, full_run):
    [file] = (file for file in full_run.rglob("*.jsonl") if '"edges"' in file.read_text())
    file.write_text(re.sub(r'("gradients/fc.weight")', r'\1, "shard": true', file.read_text()))
    text = show(full_run).press("y")
    assert re.findall(r"([\w.]+) \(shard\)", text) == ["fc.weight"]
    assert "gradients of one shard" in text
    assert "values of one shard" not in text
