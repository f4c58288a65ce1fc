"""The file that takes the traceback of each fault that tuimon outlives."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tuimon.report.streams import complain

_LARGEST_BYTES = 1 << 20  # a file past this is begun anew by the next command that meets a fault


def path() -> Path:
    from platformdirs import user_state_path

    return user_state_path("tuimon") / "faults.log"


class _FaultFile(logging.Handler):
    """Appends each traceback once, however often the fault recurs. It makes no file until there is one."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
        self.seen: set[tuple[str, str | None]] = set()
        self.unsaved: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        text, file = self.format(record), path()
        if (fault := (record.getMessage(), record.exc_text)) in self.seen:
            return
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            anew = not self.seen and file.exists() and file.stat().st_size > _LARGEST_BYTES
            with file.open("w" if anew else "a", encoding="utf-8", errors="backslashreplace") as out:
                print(text, file=out)
        except OSError:
            self.unsaved.append(text)
        self.seen.add(fault)


@contextmanager
def recording() -> Iterator[None]:
    """Send what tuimon logs, and what ends a thread, to the file. Afterwards name it, if it was needed."""
    logger, handler, thread_hook = logging.getLogger("tuimon"), _FaultFile(), threading.excepthook
    logger.addHandler(handler)
    threading.excepthook = lambda fault: logger.error("a thread has ended", exc_info=fault.exc_value)
    try:
        yield
    finally:
        threading.excepthook = thread_hook
        logger.removeHandler(handler)
        if handler.unsaved:
            print(*handler.unsaved, sep="\n", file=sys.stderr)
        elif handler.seen:
            complain(f"something went wrong inside tuimon; the traceback is in {path()}")
