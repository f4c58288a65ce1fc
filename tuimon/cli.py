"""The commands: arguments and wiring. Each imports what it needs when it runs, to start quickly."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from tuimon import __version__
from tuimon.report.text import complain

if TYPE_CHECKING:
    from tuimon.store.loader import Loader, Snapshot

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Target(str, Enum):
    csv = "csv"
    jsonl = "jsonl"
    tensorboard = "tensorboard"
    svg = "svg"


_PATH_HELP = "A run, a folder of runs, a log file, or [user@]host:path."
Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help=_PATH_HELP, show_default=False)]
TotalSteps = Annotated[
    int | None, typer.Option(min=1, max=10**18, metavar="N", help="The total, for a log without.")
]
StepKey = Annotated[
    str | None, typer.Option(metavar="KEY", help="The key that holds the step in another tool's log.")
]
Ssh = Annotated[
    str | None, typer.Option(metavar="CMD", envvar="TUIMON_SSH", help="Use this in place of ssh.")
]
Metrics = Annotated[
    list[str] | None, typer.Option("--metrics", metavar="GLOB", help="Only these metrics; may be repeated.")
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tuimon {__version__}")
        raise typer.Exit


@app.callback()
def tuimon(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """A live monitor for machine-learning training, in the terminal.

    \b
    Examples:
      tuimon demo                       train a small network and watch it
      tuimon watch runs/a               one run, live
      tuimon watch gpu3:runs            a folder of runs on another machine
      tuimon status runs/a --json       one look, for a script
      tuimon export runs/a --to csv     every point
      tuimon wait runs/a && ./eval.sh   go on once it has finished
    """


@app.command()
def watch(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help=f"{_PATH_HELP} Default: this folder.")
    ] = None,
    metrics: Metrics = None,
    on_alert: Annotated[
        str | None,
        typer.Option(
            metavar="CMD", help="Run on each alert and at the end, with TUIMON_MESSAGE and more set."
        ),
    ] = None,
    total_steps: TotalSteps = None,
    step_key: StepKey = None,
    ssh: Ssh = None,
) -> None:
    """Watch runs live. With no terminal, print progress lines until they end.

    \b
    Examples:
      tuimon watch runs/a
      tuimon watch runs/a gpu3:runs/b --metrics '*loss*'
      tuimon watch runs/a --on-alert 'notify-send "$TUIMON_RUN" "$TUIMON_MESSAGE"'
    """
    paths = paths or ["."]
    on_screen = sys.stdout.isatty() and sys.stdin.isatty() and os.environ.get("TERM") != "dumb"
    options = {"total_steps": total_steps, "step_key": step_key, "ssh": ssh, "metrics": tuple(metrics or ())}
    with _open(paths, live=True, preview=on_screen, **options) as loader:
        if on_screen:
            from tuimon.ui.launch import watch_on_screen

            raise typer.Exit(watch_on_screen(loader, paths, on_alert))
        from tuimon.report.follow import watch_plainly

        raise typer.Exit(watch_plainly(loader, on_alert))


@app.command()
def status(
    paths: Paths,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    metrics: Metrics = None,
    total_steps: TotalSteps = None,
    step_key: StepKey = None,
    ssh: Ssh = None,
) -> None:
    """Take one look at runs.

    \b
    Examples:
      tuimon status runs
      tuimon status gpu3:runs/a --json | jq '.runs[0].eta_seconds'
    """
    from tuimon.report.monitor import look_once

    with _open(
        paths, total_steps=total_steps, step_key=step_key, ssh=ssh, metrics=tuple(metrics or ())
    ) as loader:
        snapshot, assessments = look_once(loader)
    if as_json and snapshot.runs:
        import json

        from tuimon.report.status import status_json

        print(json.dumps(status_json(snapshot.runs, assessments), indent=2))
    elif snapshot.runs:
        from tuimon.report.status_table import status_lines

        print(*status_lines(snapshot.runs, assessments), sep="\n")
    _finish(snapshot)


@app.command()
def export(
    paths: Paths,
    to: Annotated[Target, typer.Option(help="What to write.", show_default=False)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="A file; for tensorboard, a folder.")
    ] = None,
    all_attempts: Annotated[
        bool, typer.Option("--all-attempts", help="Add superseded points and an attempt column.")
    ] = False,
    metrics: Metrics = None,
    total_steps: TotalSteps = None,
    step_key: StepKey = None,
    ssh: Ssh = None,
) -> None:
    """Write every point as CSV, JSON lines or TensorBoard events, or the screen as SVG.

    \b
    Examples:
      tuimon export runs/a --to csv > a.csv
      tuimon export runs/a --to tensorboard -o tb/a
      tuimon export runs/a --to svg -o a.svg
    """
    from tuimon.report.export import warn_of_gaps, write_csv, write_jsonl

    if to is Target.tensorboard and output is None:
        raise typer.BadParameter("--to tensorboard needs a folder to write to", param_hint="'-o'")
    if all_attempts and to not in (Target.csv, Target.jsonl):
        raise typer.BadParameter("it goes with --to csv and --to jsonl", param_hint="'--all-attempts'")
    with _open(
        paths, total_steps=total_steps, step_key=step_key, ssh=ssh, metrics=tuple(metrics or ())
    ) as loader:
        snapshot = loader.catch_up()
        if not snapshot.runs:
            _finish(snapshot)
        if output and loader.reads(output):
            _fail(f"{output} is one of the logs; choose another file to write to")
        if output and to is Target.tensorboard:
            from tuimon.report.tensorboard import write_events

            write_events(loader, snapshot.runs, output)
        else:
            with (
                open(output, "w", encoding="utf-8", newline="") if output else nullcontext(sys.stdout) as out
            ):
                if to is Target.svg:
                    from tuimon.ui.launch import picture

                    out.write(picture(loader, paths))
                else:
                    (write_csv if to is Target.csv else write_jsonl)(
                        snapshot.runs, out, all_attempts=all_attempts
                    )
    warn_of_gaps(snapshot.runs)
    _finish(snapshot)


@app.command()
def wait(
    paths: Paths,
    alert: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="Return on this kind of alert; may be repeated.")
    ] = None,
    total_steps: TotalSteps = None,
    step_key: StepKey = None,
    ssh: Ssh = None,
) -> None:
    """Block until runs end. Exit 0: finished; 1: stopped, failed or dead; 3: one of the alerts.

    \b
    Kinds: nonfinite, spike, diverging, overfit, slowdown, input-bound, straggler, stalled

    \b
    Examples:
      tuimon wait runs/a && python evaluate.py
      tuimon wait gpu3:runs/a --alert nonfinite --alert stalled
    """
    from tuimon.analysis.alerts import KINDS
    from tuimon.report import follow

    for kind in alert or ():
        if kind not in KINDS:
            raise typer.BadParameter(f"{kind!r} is not one of {', '.join(KINDS)}", param_hint="'--alert'")
    with _open(paths, live=True, total_steps=total_steps, step_key=step_key, ssh=ssh) as loader:
        raise typer.Exit(follow.wait(loader, alert or ()))


@app.command()
def demo(
    seconds: Annotated[
        float, typer.Option(min=0, metavar="N", help="About how long the training takes.")
    ] = 30,
) -> None:
    """Train a small numpy network in another process, and watch it."""
    from tuimon.demo import training

    with training(seconds) as run_dir:
        watch([run_dir])


@contextmanager
def _open(paths: list[str], **options: Any) -> Iterator["Loader"]:
    from tuimon.sources.paths import UsageError
    from tuimon.store.catalog import Options
    from tuimon.store.loader import Loader

    try:
        loader = Loader(paths, Options(**options))
    except UsageError as error:
        _fail(str(error), status=2)
    with loader:
        yield loader


def _finish(snapshot: "Snapshot") -> NoReturn:
    sys.stdout.flush()
    for problem in snapshot.problems:
        complain(problem.text)
    raise typer.Exit(int(any(problem.kind != "limit" for problem in snapshot.problems)))


def _fail(text: str, status: int = 1) -> NoReturn:
    complain(text)
    raise SystemExit(status)


def main() -> None:
    # numpy's BLAS threads cost start-up time, and nothing here needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
