"""`tuimon status`."""

import json
from argparse import ArgumentParser, Namespace

from tuimon.cli.reading import add_reading, open_loader, tell_problems
from tuimon.report.streams import say

SUMMARY = "take one look at runs"
DETAILS = ""
EXAMPLES = (
    "status runs",
    "status gpu3:runs/a --json | jq '.runs[0].eta_seconds'",
    "status slurm-123.out --explain",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_reading(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON in place of a table")
    form.add_argument("--explain", action="store_true", help="also show how each log's lines were read")


def run(args: Namespace) -> int:
    from tuimon.analysis.health.monitor import look_once

    with open_loader(args) as loader:
        snapshot, assessments = look_once(loader)
        explanation = loader.explain() if args.explain else []
    if args.json and snapshot.runs:
        from tuimon.report.status.fields import status_json

        print(json.dumps(status_json(snapshot.runs, assessments), indent=2))
    elif snapshot.runs:
        from tuimon.report.status.table import status_lines

        print(*status_lines(snapshot.runs, assessments), sep="\n")
    for line in ["", *explanation] if explanation and snapshot.runs else explanation:
        say(line)
    return tell_problems(snapshot)
