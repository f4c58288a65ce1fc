"""`tuimon watch`."""

from __future__ import annotations

import codecs
import os
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tuimon.cli import fault_log
from tuimon.cli.reading import add_reading, options_of

if TYPE_CHECKING:
    from tuimon.store.options import Options

SUMMARY = "watch runs live"
DETAILS = "With no PATH, those in this folder. With no terminal, print lines until they end."
EXAMPLES = (
    "watch runs/a",
    "watch runs/a gpu3:runs/b --metrics '*loss*'",
    """watch runs/a --on-alert 'notify-send -- "$TUIMON_RUN" "$TUIMON_MESSAGE"'""",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_reading(parser, paths="*")
    add_on_alert(parser)


def add_on_alert(parser: ArgumentParser) -> None:
    when = "run this on each alert and at the end, with TUIMON_MESSAGE and more set"
    parser.add_argument("--on-alert", metavar="CMD", help=when)


def run(args: Namespace) -> int:
    return watch(args.paths or ["."], options_of(args), args.on_alert)


def has_terminal() -> bool:
    return sys.stdout.isatty() and sys.stdin.isatty() and os.environ.get("TERM") != "dumb"


def watch(paths: list[str], options: Options, on_alert: str | None = None, *, title: str = "") -> int:
    """The screen shows a `title` in place of the paths."""
    from tuimon.launcher.terminal import end_with_launcher
    from tuimon.sources.paths import UsageError
    from tuimon.store.loader import Loader

    shares_terminal = end_with_launcher()
    on_screen = has_terminal()
    if on_screen and codecs.lookup(sys.stdout.encoding).name != "utf-8":
        raise UsageError(f"the screen needs UTF-8, not {sys.stdout.encoding}: set LC_ALL=C.UTF-8")
    with Loader(paths, options._replace(live=True, preview=on_screen)) as loader:
        if on_screen:
            from tuimon.ui.launch import watch_on_screen

            shown = [title] if title else paths
            return watch_on_screen(loader, shown, on_alert, fault_log.path(), shares_terminal=shares_terminal)
        from tuimon.report.follow import watch_plainly

        return watch_plainly(loader, on_alert)
