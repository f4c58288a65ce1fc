"""Each page as the Textual app paints it. `pytest --snapshot-update` accepts a change."""

import re

import pytest

from tests.ui.screen import finish_reading
from tuimon.report.hook import Hook
from tuimon.ui.app import TuimonApp

PAGES = {
    "overview": "",
    "filter": "/ l o",
    "chart": "enter n n",
    "config": "c",
    "epochs": "e",
    "layers": "y left",
    "images": "i",
    "audio": "a",
    "text": "t",
    "gpus": "g",
    "alerts": "!",
    "help": "?",
}


async def painted(screen, keys):
    app = TuimonApp(screen.viewer, Hook(None, print, quiet=True))
    async with app.run_test(size=screen.size) as pilot:
        for key in keys.split():
            await pilot.press(key)
            while finish_reading() or screen.session.stale:
                await pilot.pause(0.05)
        await pilot.pause()
        assert not app.faults
        canvas = app.query_one("Canvas")
        return "\n".join(strip.text.rstrip() for strip in canvas.render_lines(canvas.region))


@pytest.mark.parametrize("page", PAGES)
async def test_page_of_a_run(page, under_way, snapshot, monkeypatch):
    monkeypatch.setattr("tuimon.ui.pages.media.audio.file_of", lambda media: media.pointer.file)
    assert await painted(under_way(), PAGES[page]) == snapshot


async def test_large_overview(under_way, snapshot):
    assert await painted(under_way((140, 40)), "") == snapshot


@pytest.mark.parametrize(
    "keys",
    ["", "m", "space space up enter", "space space up enter enter", "A c"],
    ids=["runs", "metrics", "overlay", "chart", "differences"],
)
async def test_page_of_a_sweep(keys, show, sweep, snapshot):
    assert await painted(show(sweep), keys) == snapshot


async def test_waiting(show, tmp_path, snapshot):
    text = await painted(show(tmp_path / "later"), "")
    assert re.match(r"\s*later\s+waiting for later\s", text)
    assert text.splitlines()[-1] == snapshot
