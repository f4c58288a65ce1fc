"""The `tuimon` command as a process: its settings, its signals and its end."""

import gc
import os
import signal
import sys

_LAST_SECONDS = 3


def main() -> int:
    if sys.platform == "win32":
        sys.exit("tuimon: the command does not run on Windows itself; install and run it inside WSL")
    environment = dict(os.environ)  # as the user has it, for a job
    _tune()
    from tuimon.cli import fault_log
    from tuimon.cli.arguments import parse
    from tuimon.report.streams import complain
    from tuimon.sources.paths import UsageError

    _fill_closed_streams()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, _end)
    args = parse(sys.argv[1:])
    args.environment = environment
    try:
        with fault_log.recording():
            return int(args.run(args))
    except UsageError as error:
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the last flush would fail again, aloud
        return 128 + signal.SIGPIPE
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    finally:
        gc.freeze()  # spares Python a search of all its objects on the way out


def _end(number: int, _frame: object) -> None:
    # With its terminal gone, Textual may fail to stop its threads, and one of them would spin for ever.
    signal.alarm(_LAST_SECONDS)
    sys.exit(128 + number)


def _fill_closed_streams() -> None:
    """Or the next file to be opened would be taken for one of them."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _tune() -> None:
    # Imports make many objects and no garbage.
    gc.set_threshold(200_000)
    # numpy's BLAS threads cost start-up time, and nothing here needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # tensorboardX would import torch, which takes seconds, and `export` has no use for it.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    # Once glibc has freed a block this large, it keeps smaller ones instead of mapping fresh pages for each.
    # That saves `status` about a fifth of its CPU time on a million steps.
    bytes(31 << 20)


if __name__ == "__main__":
    sys.exit(main())
