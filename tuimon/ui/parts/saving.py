"""The files that keys save in the current folder. The footer says where each has gone."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tuimon.analysis.sweep.groups import RunGroup
from tuimon.ui.state.session import Receipt, ViewerSession

if TYPE_CHECKING:
    from tuimon.report.figure.panels import FigureLook

_LONGEST_STEM = 36  # so that the footer of 80 columns can name the file


def save_figure(
    session: ViewerSession, groups: Sequence[RunGroup], metrics: Sequence[str], look: "FigureLook", kind: str
) -> None:
    """The figure of `export --to png` or `pdf`. It takes a second or so, in which the screen goes on."""
    from tuimon.report.figure.render import FigureError, render_figure

    def work() -> str:
        try:
            return save(metrics[0], kind, render_figure(groups, metrics, look, kind))
        except FigureError as error:
            return str(error)

    session.message = "drawing the figure…" if groups and metrics else "there is nothing to draw"
    if groups and metrics:
        session.in_background(work)


def save(stem: str, kind: str, content: bytes) -> str:
    """Write a new file, and give the words for the footer."""
    try:
        return Receipt(f"saved {save_new(stem, f'.{kind}', content)} in {Path.cwd()}")
    except OSError as error:
        return f"cannot save in the current folder: {error.strerror}"


def save_new(stem: str, suffix: str, content: bytes) -> Path:
    """As `tuimon-STEM-DATE-TIME` in the current folder, with a number after it if that is taken."""
    name = re.sub(r"[^\w.-]+", "-", f"tuimon-{stem[-_LONGEST_STEM:]}-{time.strftime('%Y%m%d-%H%M%S')}")
    file, number = Path(name + suffix), 1
    while True:
        with suppress(FileExistsError), file.open("xb") as out:
            out.write(content)
            return file
        number += 1
        file = Path(f"{name}-{number}{suffix}")
