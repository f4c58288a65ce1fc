"""`tuimon compare`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tuimon.cli import values
from tuimon.cli.comparing import add_comparing, grouper_of, only, x_axis_of
from tuimon.cli.reading import add_reading, open_loader, tell_problems
from tuimon.report.streams import complain

if TYPE_CHECKING:
    from tuimon.analysis.sweep.comparison import Comparison
    from tuimon.model.run import Run

SUMMARY = "rank runs at an equal point, best first"
DETAILS = "Without --at, at the furthest point that they have all reached."
EXAMPLES = (
    "compare runs",
    "compare runs --metric val/loss --group-by lr --to md",
    "compare runs --seeds --x tokens --at 1e9 --json",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--metric", metavar="M", help="such as val/loss; without it, the runs' main metric")
    parser.add_argument("--at", type=values.point, metavar="N", help="the point on the x axis")
    add_comparing(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--to", choices=["md", "csv"], help="print Markdown or CSV")
    form.add_argument("--json", action="store_true", help="print JSON")
    add_reading(parser, metrics=False)


def run(args: Namespace) -> int:
    from tuimon.analysis.health.monitor import Monitor
    from tuimon.analysis.sweep.comparison import laggard
    from tuimon.report import compare
    from tuimon.report.export.points import warn_of_gaps
    from tuimon.text import in_natural_order

    with open_loader(args) as loader:
        snapshot = loader.catch_up()
    runs = sorted(snapshot.runs, key=lambda run: in_natural_order(run.name))
    if not any(run.series for run in runs):
        if runs:
            complain("these runs have logged no metric yet")
        tell_problems(snapshot)
        return 1
    comparison = _compare(runs, args)
    if args.json:
        sys.stdout.write(compare.as_json(comparison, is_grouped=bool(args.group_by or args.seeds)))
    elif args.to == "csv":
        sys.stdout.write(compare.as_csv(comparison))
    else:
        write = compare.as_markdown if args.to else compare.as_text
        shortest = laggard(comparison, lambda run: Monitor().assess(run).state) if args.at is None else None
        sys.stdout.write(write(comparison, shortest))
    sys.stdout.flush()
    if comparison.better is None:
        complain(f"lowest first: if higher is better, add --higher {comparison.metric}")
    warn_of_gaps(runs)
    return tell_problems(snapshot)


def _compare(runs: Sequence[Run], args: Namespace) -> Comparison:
    from tuimon.analysis.sweep.comparison import compare, usual_metrics
    from tuimon.analysis.sweep.keys import metrics_named
    from tuimon.analysis.sweep.values import curve_of
    from tuimon.report.wording.comparison import heading, point
    from tuimon.sources.paths import UsageError

    word = usual_metrics(runs, 1)[0] if args.metric is None else args.metric
    known = dict.fromkeys(key for run in runs for key in run.series)
    metric, x = only("--metric", word, metrics_named(word, runs), known), x_axis_of(args, runs)
    curves = {run: curve_of(run, metric, x) for run in runs}
    comparison = compare(curves, metric, x, grouper_of(args, runs), args.at)
    if comparison.at is None:
        raise UsageError(f"no run has {metric} by {x}")
    if not comparison.rows:
        logged = [curve for curve in curves.values() if curve]
        first = min((float(curve.x[0]) for curve in logged), default=0)
        last = max((curve.end for curve in logged), default=0)
        which, nearest = ("first", first) if (args.at or 0) < first else ("last", last)
        raise UsageError(f"no run has {heading(comparison)}; the {which} is at {point(x, nearest)}")
    return comparison
