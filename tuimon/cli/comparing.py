"""The flags for the x axis and the groups, which `compare` and `export` share, and their checking."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuimon.analysis.sweep.comparison import Grouper
    from tuimon.model.run import Run

_MOST_CHOICES = 8


def add_comparing(parser: ArgumentParser) -> None:
    parser.add_argument("--x", metavar="KEY", help="step, epoch, time, or a rising metric such as tokens")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--group-by", action="append", metavar="KEY", help="a config key; may be repeated")
    how.add_argument("--seeds", action="store_true", help="group the runs that differ only in their seed")


def x_axis_of(args: Namespace, runs: Sequence[Run]) -> str:
    from tuimon.analysis.curves.axes import axis_metric, usable_axes
    from tuimon.analysis.sweep.keys import metrics_named

    if args.x in (None, "step") or (args.x == "epoch" and all(run.steps_are_epochs for run in runs)):
        return "step"
    for word in (args.x, *metrics_named(args.x, runs)):
        if any(axis_metric(run, word) for run in runs):
            return str(word)
    usable = dict.fromkeys(axis for run in runs for axis in usable_axes(run))
    if args.x not in usable:
        why = "does not rise" if metrics_named(args.x, runs) else "is in none of these runs"
        raise _usage_error(f"--x {args.x} {why}", args.x, usable)
    return str(args.x)


def grouper_of(args: Namespace, runs: Sequence[Run]) -> Grouper:
    from tuimon.analysis.sweep.groups import grouped, settings_of, telling_keys
    from tuimon.analysis.sweep.keys import settings_named

    telling = telling_keys(runs)
    known = dict.fromkeys([*telling, *(key for run in runs for key in settings_of(run))])
    keys = [only("--group-by", word, settings_named(word, known), known) for word in args.group_by or ()]
    return partial(grouped, keys=keys, seeds=args.seeds, telling=telling)


def only(flag: str, word: str, found: Sequence[str], known: Collection[str]) -> str:
    """The one key that was found for the user's word."""
    if len(found) > 1:
        raise _usage_error(f"{flag} {word} could mean more than one", word, found)
    if not found:
        raise _usage_error(f"{flag} {word} is in none of these runs", word, known)
    return found[0]


def _usage_error(problem: str, word: str, known: Collection[str]) -> Exception:
    from difflib import get_close_matches

    from tuimon.sources.paths import UsageError

    choices = list(dict.fromkeys([*get_close_matches(word, known), *known]))
    more = f" and {len(choices) - _MOST_CHOICES:,} more" if len(choices) > _MOST_CHOICES else ""
    listed = f"choose from {', '.join(choices[:_MOST_CHOICES])}{more}" if choices else "they have none"
    return UsageError(f"{problem}; {listed}")
