"""Reads a traceback as Python prints it, whichever machine it came from."""

import re

from tuimon.model.stacks import StackFrame, is_user_code

_FRAME = re.compile(r'^[ |]+File "(.+)", line ([0-9]{1,9})(?:, in (.+))?$', re.MULTILINE)
_END_OF_A_POOL_WORKERS = re.compile(r'"""\s+The above exception was the direct cause')
_LOADER_WORKER = re.compile(r"Caught \w+ in (DataLoader worker) process ([0-9]+)")


def innermost_frame(traceback: str) -> StackFrame | None:
    """The innermost frame in the user's code, or the very last where all are a library's."""
    frames = [
        StackFrame(file, int(line), function.strip() or "<module>", is_user_code(file))
        for file, line, function in _FRAME.findall(_END_OF_A_POOL_WORKERS.split(traceback)[0])
    ]
    # `<string>` may be a library's generated code.
    return max(reversed(frames), key=lambda frame: (frame.is_user_code, frame.file[0] != "<"), default=None)


def source_line(traceback: str, frame: StackFrame) -> str:
    """The code that is quoted under a frame, if any is."""
    place = re.escape(f'File "{frame.file}", line {frame.line}')
    quoted = re.findall(rf"{place}(?:, in .*)?\n[ |]{{4,}}(?!File \")([^\s|].*)", traceback)
    return str(quoted[-1]).strip() if quoted else ""


def exception_line(error: str) -> str:
    """The line that names the exception. An error from a worker ends with that worker's own traceback."""
    frames = list(_FRAME.finditer(error))
    lines = [line for line in error[frames[-1].end() if frames else 0 :].splitlines() if line.strip()]
    start = next((place for place, line in enumerate(lines) if not line[0].isspace()), 0)
    own = [line.strip() for line in lines[start : start + 2]]
    return " ".join(own if own and own[0].endswith(":") else own[:1])


def loader_worker(traceback: str) -> str:
    """`DataLoader worker 2`, if the exception was raised in one."""
    caught = _LOADER_WORKER.search(traceback)
    return f"{caught[1]} {caught[2]}" if caught else ""
