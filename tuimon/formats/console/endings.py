"""How a job ended, by the text that it printed last. `finished` needs a line that says so."""

import re

from tuimon.formats.console.grammar.counters import ends_of_bars
from tuimon.formats.console.grammar.prefixes import clean
from tuimon.formats.console.torchrun import failed_rank
from tuimon.formats.console.vocabulary import says_closing
from tuimon.model.ending import Ending
from tuimon.model.state import State

# A quick test, which every sign below passes.
_MAY_END = re.compile(
    rb"error|traceback|\*\*\*|kill|term_|timeout|fault|memory|dumped|interrupt|return code|can't open"
    rb"|complet|finish|done|end|over|stop|runtime|training time|terminating|aborting|exiting|sigterm|sigint"
)
_OF_A_PART = re.compile(
    r"(?i)\b(?:epoch|fold|round|stage|phase|task|client|trial|tokenizer|seed|warm-?up)\b"
    r"|\b(?:not|if|when|until|will)\b|print\("
)
_PROGRESS = re.compile(
    r"""(?:loss|acc|reward|ppl|auc|rmse)[\w@/'"-]{0,30}[\s:=|]{1,20}["']?(?:-?\d+\.\d|nan\b)
    | \b(?:step|iter|iteration|epoch)\b[\s:=\[]{1,9}\d+.{0,80}?\d\.\d""",
    re.VERBOSE | re.IGNORECASE,
)
_BAR_COUNT = re.compile(r"\| *(\d+/\d+) \[")
_STRAGGLERS = 3  # lines of progress that other ranks may print after one has failed
_TRACEBACK = "Traceback (most recent call last)"
_RANK = re.compile(r"(?:\[(?:rank|default)\d+\]: ?|\(\w[\w.]* pid=\d+[^)]*\) |^ *\d+: |\[1,\d+\]<std\w+>:)+")
_RANK_NUMBER = re.compile(r"(?:^ *|rank|\[1,)(\d{1,9})[]:]")
_HARMLESS = re.compile(
    r"Exception ignored|Logging error|Exception in thread|Error in atexit|WARN|[Ww]arning\b.*:\s*$|[Rr]etry"
    r"|\bW\d{4} \d\d:"
)
_CLOSES_RANKS = re.compile(r"(?:Terminating|Sending) process \d+")  # a launcher's warning, before it raises
_CHAINED = re.compile(r"During handling of the above|The above exception was the direct")
_EXCEPTION = re.compile(r"[A-Za-z_][\w.]*(?::.*|(?<=[a-z])\s*)$")
# What a rank or a launcher raises because another process has failed.
_SECOND_HAND = re.compile(
    r"ChildFailedError|CalledProcessError|ProcessExitedException|SignalException|DistBackendError|DistNetworkError"
    r"|NCCL (?:error|communicator)|Connection (?:reset|closed) by peer|BrokenPipeError|EOFError|[Tt]imed out"
)
_END_OF_A_START = re.compile(rb"ChildFailedError|CANCELLED AT")
_BUFFERED_BYTES = 32_768  # Python's buffer of standard output, and a traceback before it
_OUT_OF_MEMORY = re.compile(
    r"(?i)out of memory|OutOfMemory|\bMemoryError|ResourceExhausted|RESOURCE_EXHAUSTED|_ALLOC_FAILED"
)
_MOST_TRACEBACK_LINES = 400
_LONGEST_ERROR = 500
_TIMED_OUT = "NCCL time-out"
_DIGITS = b"0123456789"
_TELLING_LETTERS = 8


# A line by which the system, a launcher or a library tells of the end: its pattern, the state and the reason.
_Sign = tuple[str, State, str]

# These are the cause of whatever else is printed with them.
_FROM_OUTSIDE = [
    (r"\*\*\* .* DUE TO TIME LIMIT|PBS: job killed: walltime|^TERM_RUNLIMIT", State.STOPPED, "time limit"),
    (r"\*\*\* .* DUE TO PREEMPTION", State.STOPPED, "pre-empted"),
    (r"\*\*\* .* DUE TO JOB REQUEUE", State.STOPPED, "requeued"),
    (r"\*\*\* .* DUE TO NODE FAILURE|srun: error: Node failure", State.FAILED, "node failure"),
    (
        r"Detected \d+ oom[-_]kill|srun: error: .*Out Of Memory|Exceeded job memory",
        State.FAILED,
        "out of memory",
    ),
]
_CANCELLED = [(r"\*\*\* (?:JOB|STEP) .* CANCELLED AT", State.STOPPED, "cancelled")]
_FROM_INSIDE = [
    (r"Watchdog caught collective operation timeout", State.FAILED, _TIMED_OUT),
    (r"(?:^|\] ?|line \d+: +\d+ |: tasks? [\d,-]+: )Killed(?:\s*$|\s\s)", State.FAILED, "killed"),
    (r"(?:^|\d |error: |: tasks? [\d,-]+: )Segmentation fault", State.FAILED, "segmentation fault"),
    (r"^(?:[\w.]+Error: )?CUDA out of memory\. Tried", State.FAILED, "out of memory"),
    (
        r"(?:Aborted|Bus error|Illegal instruction) +\(core dumped\)|^Fatal Python error",
        State.FAILED,
        "crashed",
    ),
    (
        r"(?i)^(?=.*loss)(?=.*\b(?:nan|inf|invalid)\b).{0,160}"
        r"[,.!] (?:stopping|terminating|aborting|exiting)\b",
        State.FAILED,
        "NaN loss",
    ),
    (r"Detected KeyboardInterrupt|^(?:\^C)*KeyboardInterrupt\s*$", State.STOPPED, "interrupted"),
]
# A script that catches its trouble, or a wrapper round it, may go on to say that training has finished.
_OWN_WORDS = [
    (
        r"(?i)\btraining (?:was )?interrupted\b|\b(?:received|caught) (?:signal )?SIG(?:TERM|INT)\b",
        State.STOPPED,
        "interrupted",
    ),
    (
        r"(?i)\b(?:training|job) (?:finished|completed|ended)\b.{0,40}?"
        r"(?:\b(?:exit|return) (?:code|status)[:= ]+-?[1-9]|\b(?:with|due to) (?:an )?errors?\b(?![:= ]+\d))",
        State.FAILED,
        "",
    ),
]
_EXIT_STATUS = [
    (r"srun: error: .*Exited with exit code|exits with return code = -?[1-9]", State.FAILED, ""),
    (r"^(?:Syntax|Indentation)Error: |python[\d.]*: can't open file|^[\w-]+\.py: error: ", State.FAILED, ""),
]


def ending_of(tail: bytes) -> Ending | None:
    """The ending in the last part of a job's output. There is none if training went on after it."""
    if not _MAY_END.search(tail.lower()):
        return None
    lines = tail.splitlines(keepends=True)
    progress = _progress(lines)
    near, last = (progress[-1], progress[0]) if progress else (0, 0)
    return ending_after(b"".join(lines[:last]), b"".join(lines[near:last]), b"".join(lines[last:]))


def ending_after(training: bytes, last_steps: bytes, rest: bytes, opening: bytes = b"") -> Ending | None:
    """The ending in `rest`, which begins with the last step. `last_steps` is the end of `training`.

    `opening` came before the first step.
    """
    if not _MAY_END.search(rest.lower()):
        return None
    lines = _clean_lines(rest)
    if _failure(lines):
        # Other ranks may print a step or two after the first has failed.
        ending = _failure(_clean_lines(last_steps) + lines)
        return _raised_earlier(opening + training, ending) or ending if ending else None
    for line in lines:
        said = says_closing(line[max(ends_of_bars(line), default=0) :])
        # What was said before, with more training after it, only ends an epoch or a fold.
        if said and (said["early"] or not _is_of_a_part(said)) and said[0].strip().encode() not in training:
            return Ending(State.FINISHED, "early stopping" if said["early"] else "")
    return None


def _raised_earlier(earlier: bytes, ending: Ending) -> Ending | None:
    """What a rank that lost its peer held in its buffer comes after the peer's traceback."""
    if ending.rank is None or not _SECOND_HAND.search(ending.error or ""):
        return None
    this_start = _END_OF_A_START.split(earlier[-_BUFFERED_BYTES:])[-1]
    last = next(reversed(_tracebacks(_clean_lines(this_start))), None)
    is_a_peers = last and last.rank not in (None, ending.rank) and not _SECOND_HAND.search(last.error or "")
    return last if is_a_peers else None


def since_last_start(head: bytes, text: bytes) -> bytes:
    """What follows the last place where the file's opening lines come again, as they do after a requeue."""
    whole_lines = dict.fromkeys(re.split(rb"[\r\n]", head.translate(None, _DIGITS))[:-1])
    opening = [line for line in whole_lines if len(re.findall(rb"[A-Za-z]", line)) >= _TELLING_LETTERS]
    if not opening:
        return text
    lines = text.splitlines(keepends=True)
    plain = [line.translate(None, _DIGITS).rstrip(b"\r\n") for line in lines]
    for number in reversed(range(len(lines))):
        if plain[number] == opening[0] and set(opening[:2]).issubset(plain[number:]):
            return b"".join(lines[number:])
    return text


def _clean_lines(text: bytes) -> list[str]:
    return [clean(line.decode(errors="replace")) for line in text.splitlines()]


def _progress(lines: list[bytes]) -> list[int]:
    """The last few lines that show training going on, newest first. A bar drawn again is no progress."""
    found: list[int] = []
    newer_count = None
    for number in reversed(range(len(lines))):
        line = clean(lines[number][: _LONGEST_ERROR * 4].decode(errors="replace"))
        bar = _BAR_COUNT.search(line)
        if bar and bar[1] == newer_count:
            found.pop()
        elif not (bar or _PROGRESS.search(line)) or says_closing(line) or "Error" in line:
            continue
        elif len(found) >= _STRAGGLERS:
            break
        newer_count = bar and bar[1]
        found.append(number)
    return found


def _is_of_a_part(said: re.Match[str]) -> bool:
    return "train_runtime" not in said[0] and bool(_OF_A_PART.search(said.string))


def _failure(lines: list[str]) -> Ending | None:
    raised = _tracebacks(lines)
    first_hand = next((ending for ending in raised if not _SECOND_HAND.search(ending.error or "")), None)
    # A launcher cancels the other tasks when one fails, and a cancelled task may raise as it goes.
    first_raised = next((number for number, line in enumerate(lines) if _TRACEBACK in line), len(lines))
    inside = _first_sign(lines, _FROM_INSIDE)
    causes = (
        _first_sign(lines, _FROM_OUTSIDE),
        None if inside and inside.reason == _TIMED_OUT else _first_sign(lines[:first_raised], _CANCELLED),
        first_hand,
        inside,
        _first_sign(lines, _CANCELLED),
        failed_rank(lines, has_raised=any("ChildFailedError" not in (each.error or "") for each in raised)),
        *raised,
        _first_sign(lines, _OWN_WORDS),
        _first_sign(lines, _EXIT_STATUS),
    )
    return next(filter(None, causes), None)


def _first_sign(lines: list[str], signs: list[_Sign]) -> Ending | None:
    for pattern, state, reason in signs:
        if line := next(filter(re.compile(pattern).search, lines), None):
            error = _RANK.sub("", line).strip()[:_LONGEST_ERROR]
            return Ending(state, reason, error, rank=_rank_in(line))
    return None


def _rank_in(line: str) -> int | None:
    """srun's label is a task, which is a rank only if no launcher's stands after it."""
    ranks = _RANK_NUMBER.findall("".join(_RANK.findall(line)))
    return int(ranks[-1]) if ranks else None


def _tracebacks(lines: list[str]) -> list[Ending]:
    """Those that can end a job, in the order in which they began."""
    found: list[Ending] = []
    taken: set[int] = set()
    for start, line in enumerate(lines):
        if _TRACEBACK in line and start not in taken:
            text, error, numbers = _traceback(lines, start)
            taken.update(numbers)
            lead = [*lines[max(start - 1, 0) : start], line.partition(_TRACEBACK)[0]]
            if error and not any(_HARMLESS.search(said) and not _CLOSES_RANKS.search(said) for said in lead):
                found.append(_raised(error, text)._replace(rank=_rank_in(lead[-1])))
    return found


def _traceback(lines: list[str], start: int) -> tuple[str, str, list[int]]:
    """One rank's traceback with those chained to it, its last exception, and the lines that it takes up."""
    lead = lines[start].partition(_TRACEBACK)[0]
    rank = next(reversed(_RANK.findall(lead)), "").rstrip()
    text, numbers, error, length = [f"{_TRACEBACK}:"], [start], "", 0
    in_frames = True
    for number in range(start + 1, len(lines)):
        if rank not in lines[number]:
            continue
        line = lines[number].partition(rank)[2].removeprefix(" ") if rank else lines[number]
        if len(text) > _MOST_TRACEBACK_LINES:
            del text[_MOST_TRACEBACK_LINES // 2]
        if _CHAINED.search(line) or (_TRACEBACK in line and (in_frames or _leads_on(text))):
            in_frames = True
        elif in_frames and _is_exception(line):
            in_frames, error, length = False, line.strip(), len(text) + 1
        elif not in_frames and line.strip() and (_TRACEBACK in line or len(text) > length + 2):
            break
        text.append(line)
        numbers.append(number)
    return "\n".join(text[:length]), error, numbers


def _leads_on(text: list[str]) -> bool:
    """Whether the exception just read wraps one from a worker, whose traceback comes next."""
    return bool(re.search(r"Caught \w+ in|terminated with the following|RayTaskError", "".join(text[-3:])))


def _is_exception(line: str) -> bool:
    name = line.partition(":")[0].strip().rpartition(".")[2]
    is_class = re.search(r"Error|Exception|Interrupt|Exit|^[A-Z][a-z]+[A-Z]|^error$|^Empty$|^timeout$", name)
    return bool(_EXCEPTION.match(line) and is_class)


def _raised(error: str, traceback: str) -> Ending:
    error = error[:_LONGEST_ERROR]
    if error.startswith("KeyboardInterrupt") or error.endswith("got signal: 2"):
        return Ending(State.STOPPED, "interrupted", error, traceback)
    if error.endswith(("got signal: 1", "got signal: 15")):  # a launcher that was hung up on, or terminated
        return Ending(State.STOPPED, "terminated", error, traceback)
    return Ending(State.FAILED, "out of memory" if _OUT_OF_MEMORY.search(error) else "", error, traceback)
