"""`tuimon jobs`."""

import json
import time
from argparse import ArgumentParser, Namespace

from tuimon.cli.commands.watch import add_on_alert, has_terminal, watch
from tuimon.cli.reading import add_reading, options_of, tell_problems

SUMMARY = "watch all that you are training, with no path"
DETAILS = "Your SLURM jobs, and your processes that write a log. With no terminal, take one look."
EXAMPLES = ("jobs", "jobs login1 gpu3", "jobs login1 --json | jq '.runs[].job'")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("hosts", nargs="*", metavar="HOST", help="[user@]host; with none, this machine")
    parser.add_argument("--json", action="store_true", help="take one look, and print what status does")
    add_reading(parser, paths=None)
    add_on_alert(parser)


def run(args: Namespace) -> int:
    from tuimon.analysis.health.monitor import look_once
    from tuimon.report.status.fields import status_json
    from tuimon.report.status.table import status_lines
    from tuimon.report.wording.jobs import job_lines
    from tuimon.sources.messages import JOBS_PATH
    from tuimon.store.loader import Loader

    hosts = [_host(typed, args) for typed in args.hosts]
    paths = [f"{host}:{JOBS_PATH}" for host in hosts] or [JOBS_PATH]
    options = options_of(args)._replace(jobs=True)
    if has_terminal() and not args.json:
        return watch(paths, options, args.on_alert, title=f"jobs on {' '.join(hosts)}" if hosts else "jobs")
    with Loader(paths, options) as loader:
        snapshot, assessments = look_once(loader)
    if args.json:
        print(json.dumps(status_json(snapshot.runs, assessments), indent=2))
    elif snapshot.runs:
        notes = job_lines(snapshot.runs, assessments, time.time())
        print(*status_lines(snapshot.runs, assessments), *notes, sep="\n")
    tell_problems(snapshot)
    # To have no job is an answer, and no failure.
    return int(any(problem.kind != "missing" for problem in snapshot.problems))


def _host(typed: str, args: Namespace) -> str:
    host = typed.removesuffix(":")
    if not host or "/" in host or ":" in host.rpartition("]")[2]:
        args.usage_error(f"{typed!r} is no host; for a path, use tuimon watch")
    return host
