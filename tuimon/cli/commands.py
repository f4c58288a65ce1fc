"""Each command gives its exit status, and imports what it needs as it runs, to start quickly."""

import codecs
import json
import os
import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from tuimon.cli import fault_log
from tuimon.model.snapshot import Snapshot
from tuimon.report.streams import complain
from tuimon.sources.paths import UsageError
from tuimon.store.catalog import Options
from tuimon.store.loader import Loader


def run(args: Namespace) -> int:
    commands = {"watch": _watch, "status": _status, "export": _export, "wait": _wait, "demo": _demo}
    try:
        with fault_log.recording():
            return commands[args.command](args)
    except UsageError as error:
        complain(str(error))
        return 2


def _open(args: Namespace, *, live: bool = False, preview: bool = False) -> Loader:
    return Loader(
        args.paths, Options(args.step_key, args.total_steps, args.ssh, tuple(args.metrics), live, preview)
    )


def _watch(args: Namespace) -> int:
    args.paths = args.paths or ["."]
    on_screen = sys.stdout.isatty() and sys.stdin.isatty() and os.environ.get("TERM") != "dumb"
    if on_screen and codecs.lookup(sys.stdout.encoding).name != "utf-8":
        raise UsageError(f"the screen needs UTF-8, not {sys.stdout.encoding}: set LC_ALL=C.UTF-8")
    with _open(args, live=True, preview=on_screen) as loader:
        if on_screen:
            from tuimon.ui.launch import watch_on_screen

            return watch_on_screen(loader, args.paths, args.on_alert, fault_log.path())
        from tuimon.report.follow import watch_plainly

        return watch_plainly(loader, args.on_alert)


def _status(args: Namespace) -> int:
    from tuimon.analysis.health.monitor import look_once

    with _open(args) as loader:
        snapshot, assessments = look_once(loader)
    if args.json and snapshot.runs:
        from tuimon.report.status_json import status_json

        print(json.dumps(status_json(snapshot.runs, assessments), indent=2))
    elif snapshot.runs:
        from tuimon.report.status_table import status_lines

        print(*status_lines(snapshot.runs, assessments), sep="\n")
    return _tell_problems(snapshot)


def _export(args: Namespace) -> int:
    from tuimon.report.export.points import warn_of_gaps

    with _open(args) as loader:
        snapshot = loader.catch_up()
        if args.output and loader.reads(Path(args.output)):
            raise FileExistsError(f"{args.output} is one of the logs; choose another file to write to")
        if snapshot.runs:
            _write(loader, args)
    warn_of_gaps(snapshot.runs)
    return _tell_problems(snapshot)


def _write(loader: Loader, args: Namespace) -> None:
    from tuimon.report.export.points import write_csv, write_jsonl

    runs = loader.snapshot.runs
    if args.to == "tensorboard":
        from tuimon.report.export.tensorboard import write_events

        write_events(loader, runs, Path(args.output))
        return
    with (
        open(args.output, "w", encoding="utf-8", newline="")
        if args.output
        else nullcontext(sys.stdout) as out
    ):
        if args.to == "svg":
            from tuimon.ui.launch import picture

            out.write(picture(loader, args.paths))
        else:
            (write_csv if args.to == "csv" else write_jsonl)(runs, out, all_attempts=args.all_attempts)


def _wait(args: Namespace) -> int:
    from tuimon.report.follow import wait

    with _open(args, live=True) as loader:
        return wait(loader, args.alert)


def _demo(args: Namespace) -> int:
    from tuimon.cli.demo import training

    with training(args.seconds) as run_dir:
        args.paths = [run_dir]
        return _watch(args)


def _tell_problems(snapshot: Snapshot) -> int:
    sys.stdout.flush()
    for problem in snapshot.problems:
        complain(problem.text)
    return int(any(problem.kind != "limit" for problem in snapshot.problems))
