"""The list of pages. A line here gives a page its key, its tab, and its place in the help and the palette."""

from collections.abc import Callable
from typing import NamedTuple

from tuimon.analysis.metrics.epochs import is_result
from tuimon.model.run import Run
from tuimon.ui.state.session import ViewerSession

HasContent = Callable[[ViewerSession, Run], object]


class PageSpec(NamedTuple):
    """Where a page's screen is, below `tuimon.ui.pages`. It is imported when it is first opened."""

    screen: str
    key: str = ""  # makes it a tab, which opens from any page and in place of another tab
    help: str = ""
    has_content: HasContent = lambda session, run: False  # then the tab is shown in the lower border


def _has_media(kind: str) -> HasContent:
    return lambda session, run: kind in run.media_kinds


def _has_results(session: ViewerSession, run: Run) -> bool:
    return any(is_result(series, run) for series in run.shown.values())


def _has_hardware(session: ViewerSession, run: Run) -> bool:
    return bool(session.gpus(run) or run.ranks or run.resources)


def _has_diagnosis(session: ViewerSession, run: Run) -> bool:
    return bool(session.diagnosis(run) or len(run.attempts) > 1 or run.failed_starts)


def _has_alerts(session: ViewerSession, run: Run) -> bool:
    return bool(session.assessment(run).alerts)


PAGES = {
    "overview": PageSpec("overview.page:OverviewScreen"),
    "chart": PageSpec("chart.page:ChartScreen"),
    "runs": PageSpec("runs.page:RunsScreen"),
    "chooser": PageSpec("runs.chooser:ChooserScreen"),
    "grouping": PageSpec("runs.chooser:GroupingScreen"),
    "config": PageSpec(
        "config:ConfigScreen",
        "c",
        "config, or its differences",
        lambda _, run: run.config or run.launch or run.slurm,
    ),
    "epochs": PageSpec("epochs:EpochsScreen", "e", "table of epochs", _has_results),
    "layers": PageSpec("layers:LayersScreen", "y", "layers and histograms", _has_media("histogram")),
    "images": PageSpec("media.images:ImagesScreen", "i", "images and figures", _has_media("image")),
    "audio": PageSpec("media.audio:AudioScreen", "a", "audio", _has_media("audio")),
    "text": PageSpec("media.text:TextScreen", "t", "text", _has_media("text")),
    "hardware": PageSpec("hardware:HardwareScreen", "g", "CPU, memory, GPUs and ranks", _has_hardware),
    "output": PageSpec("output.page:OutputScreen", "u", "what the run printed", lambda _, run: run.outputs),
    "why": PageSpec("diagnosis:DiagnosisScreen", "W", "why it ended or hangs", _has_diagnosis),
    "alerts": PageSpec("alerts:AlertsScreen", "!", "alerts and notes", _has_alerts),
    "keys": PageSpec("help:HelpScreen"),
}
