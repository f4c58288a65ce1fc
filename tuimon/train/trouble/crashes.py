"""What an end record says of an exception."""

import re
import traceback
from time import time
from typing import Any

from tuimon.host.signals import tolerate
from tuimon.train.notices import error_text
from tuimon.train.trouble.frames import frame_fields, is_user_code

_LONGEST_ERROR = 4000
_LONGEST_TRACEBACK = 32_000
_MOST_FRAMES = 200  # of each exception in a chain, the innermost
_PRINTED_FRAME = re.compile(r'^ +File "(.+)", line ([0-9]{1,9}), in (.+)$', re.MULTILINE)


def describe(error: BaseException) -> dict[str, Any]:
    if isinstance(error, SystemExit) and isinstance(error.__context__, Exception):
        error = error.__context__  # torch's `spawn`, like many scripts, catches it and exits with 1
    fields: dict[str, Any] = {"failed_at": time(), "error": _shortened(error_text(error), _LONGEST_ERROR)}
    with tolerate(Exception):  # little memory or stack may be left
        report = traceback.TracebackException.from_exception(error, limit=-_MOST_FRAMES)
        # Inside a `with` block, the traceback has yet to reach the block's callers.
        if error.__traceback__ and (caller := error.__traceback__.tb_frame.f_back):
            report.stack[:0] = traceback.extract_stack(caller, _MOST_FRAMES)
        if report.stack:
            fields["traceback"] = _shortened("".join(report.format()), _LONGEST_TRACEBACK)
            fields["frame"] = _user_frame(report)
    return {key: value for key, value in fields.items() if value is not None}


def _user_frame(report: traceback.TracebackException) -> dict[str, Any] | None:
    """The innermost call in the user's code. A worker's come as text, in the error or in its cause."""
    calls = [(call.filename, call.lineno, call.name) for call in report.stack]
    for text in (str(report.__cause__ or ""), str(report)):
        calls += [(file, int(line), function) for file, line, function in _PRINTED_FRAME.findall(text)]
    return next((frame_fields(*call) for call in reversed(calls) if is_user_code(call[0])), None)


def _shortened(text: str, longest: int) -> str:
    """A long text without its middle, since it begins with the kind of error and may end with its cause."""
    half = (longest - 3) // 2
    return text if len(text) <= longest else f"{text[:half]}\n…\n{text[-half:]}"
