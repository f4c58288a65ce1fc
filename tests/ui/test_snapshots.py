"""Each page as the Textual app paints it. `pytest --snapshot-update` accepts a change."""

import re
from string import ascii_letters, digits

import pytest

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


def painted(screen, keys):
    """The text, and below it a letter for the style of each cell."""
    for key in keys.split():
        screen.press(key)
    strips, letters = screen.painted(), {}

    def letter(style):
        name = str(style or "none")
        return " " if name == "none" else letters.setdefault(name, (ascii_letters + digits)[len(letters)])

    styles = ["".join(letter(part.style) * part.cell_length for part in strip) for strip in strips]
    legend = [f"{sign} {name}" for name, sign in letters.items()]
    return "\n".join(line.rstrip() for line in [*(strip.text for strip in strips), *styles, *legend])


@pytest.mark.parametrize("page", PAGES)
def test_page_of_a_run(page, under_way, snapshot, monkeypatch):
    monkeypatch.setattr("tuimon.ui.pages.media.audio.file_of", lambda media: media.pointer.file)
    assert painted(under_way(), PAGES[page]) == snapshot


def test_large_overview(under_way, snapshot):
    assert painted(under_way((140, 40)), "") == snapshot


@pytest.mark.parametrize(
    "keys",
    ["", "m", "space space up enter", "space space up enter enter", "A c"],
    ids=["runs", "metrics", "overlay", "chart", "differences"],
)
def test_page_of_a_sweep(keys, show, sweep, snapshot):
    assert painted(show(sweep), keys) == snapshot


def test_waiting(show, tmp_path, snapshot):
    text = painted(show(tmp_path / "later"), "")
    assert re.match(r"\s*later\s+waiting for later\s", text)
    assert text.splitlines()[23] == snapshot
