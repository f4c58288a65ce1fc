"""The parser of printed output.

What a line means hangs on the lines after it. So all lines so far are read afresh whenever more have come,
which makes the result the same wherever the input was cut. Only what is new is given to the store.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tuimon.formats.console.endings import ending_after, ending_of, since_last_start
from tuimon.formats.console.lone_bar import Redraws
from tuimon.formats.console.runs.batches import Note, PrintedRun, select
from tuimon.formats.console.runs.reading import Reading, read_curves
from tuimon.formats.console.scanning.pattern import PatternScanner
from tuimon.formats.console.scanning.scanner import Scanner
from tuimon.formats.console.vocabulary import names_loss, names_measure
from tuimon.formats.items import Batch, Facts, Item, LoneBar, Retraction, Section
from tuimon.model.arrays import Floats
from tuimon.model.ending import Ending
from tuimon.model.state import State
from tuimon.schema import TRAIN, TRAIN_AVG

_BLOCK_BYTES = 512 * 1024  # its arrays fit the processor's cache
_LONGEST_LINE_BYTES = 1 << 20
_TAIL_BYTES = 2 << 20  # in which the ending is looked for
_HEAD_BYTES = 4096  # by which a new start of the job is known
_SMALL_BYTES = 64 * 1024  # a piece this small is a live file's
_GROWTH = 8  # while a big file loads, it is read afresh each time that it has grown by this factor
_PATIENCE_BYTES = 8 << 20  # text with no points so far in, and no sign of a job, is not scanned further
_MOST_UNREAD = 40  # shapes that are explained
_FEWEST_POINTS = 3
_MOST_RESTARTS = 100  # whose causes are looked for
_UNPROVEN = "not read: a file of this name needs a curve of a loss or a score"
_NO_PAIR = "not read: it is a remark, or has no name of a loss or a score, and no step"
_JOB = re.compile(
    rb"slurmstepd|srun: |torch[./]distributed|ProcessGroupNCCL|CUDA out of memory|Running training"
    rb'|File "[^"\n]*(?:train|fine_?tun)[^"/\n]*\.py", line'
    rb"|site-packages/(?:torch|tensorflow|keras|jax|transformers|(?:pytorch_)?lightning)/[^\n]*\", line"
)


@dataclass
class _Sent:
    """What the store has been sent of one run."""

    facts: Facts = field(default_factory=Facts)
    batches: dict[tuple[str, ...], Batch] = field(default_factory=dict)  # by split and names
    ending: Ending | None = None


class ConsoleParser:
    """A growing file of printed output: its lines by shape, its last bytes, and what has been sent of it."""

    def __init__(
        self, pattern: str | None = None, *, is_job: bool = False, needs_proof: bool = False
    ) -> None:
        """`needs_proof`: the file may be any text, so a stray line or two must not make it a run."""
        self._needs_proof = needs_proof
        self._scanner = Scanner() if pattern is None else PatternScanner(pattern)
        self._is_job = is_job
        self._size = self._size_when_read = 0
        self._head = self._open_line = b""
        self._is_too_long = False  # the line under way is being passed over
        self._tail = bytearray()
        self._reading = Reading()
        self._redraws = Redraws()
        self._bar: LoneBar | None = None
        self._sent: list[_Sent] = []
        self._has_given_up = False
        self._gaps: dict[tuple[int, int], Ending | None] = {}  # between attempts; kept as the tail moves on

    @property
    def unfinished(self) -> bool:
        return False  # a bar's line is never finished, and that is no fault

    def feed(self, data: bytes) -> list[Item]:
        self._head += data[: _HEAD_BYTES - len(self._head)]
        self._tail += data[-_TAIL_BYTES:]
        del self._tail[:-_TAIL_BYTES]
        items: list[Item] = []
        for start in range(0, len(data), _BLOCK_BYTES):
            piece = data[start : start + _BLOCK_BYTES]
            if self._size < _PATIENCE_BYTES <= self._size + len(piece):
                self._has_given_up = not (self._is_job or self._redraws or self._read_curves().runs)
            if not self._has_given_up:
                self._scan(piece)
                self._redraws.scan(piece, self._size)
            self._size += len(piece)
        if len(data) < _SMALL_BYTES or self._size >= _GROWTH * self._size_when_read:
            items += self.finish()
        return items

    def finish(self) -> list[Item]:
        if self._size == self._size_when_read:
            return []
        self._size_when_read = self._size
        had_bar, self._reading = self._bar is not None, self._read_curves()
        tail = bytes(self._tail)
        runs = self._reading.runs
        if runs:
            endings = [self._earlier_ending(*pair, tail) for pair in pairwise(runs)]
            endings.append(self._ending(runs[-1], tail))
            now = [
                _Sent(self._facts(run, tail), _by_names(run.batches), end)
                for run, end in zip(runs, endings, strict=True)
            ]
        else:
            # With no step taken, nothing shows that training has finished.
            ending = ending_of(since_last_start(self._head, tail))
            is_job = self._is_job or (ending is not None and bool(_JOB.search(tail)))
            has_failed = ending is not None and ending.state != State.FINISHED
            now = [_Sent(Facts(is_job=is_job or None), {}, ending if has_failed else None)]
        sent, self._sent = self._sent, now
        if had_bar and self._bar is None:
            return [Retraction(), *_updates([], now)]
        return [*_updates(sent, now), *([self._bar] if self._bar else [])]

    def explain(self) -> list[str]:
        counts: Counter[Note] = Counter()
        for note in self._reading.notes:  # each run of the file has its own
            counts[note._replace(lines=0)] += note.lines
        if isinstance(self._scanner, Scanner):
            counts.update(
                {Note(line, 0, _NO_PAIR, False): n for line, n in self._scanner.unread.items() if n > 1}
            )
        notes = sorted(counts, key=lambda note: (not note.is_read, -counts[note]))
        shown = sum(note.is_read for note in notes) + _MOST_UNREAD
        text = []
        for note in notes[:shown]:
            text += [f"{counts[note]:,} like: {note.example}", f"  {note.how}"]
        if len(notes) > shown:
            text.append(f"and {len(notes) - shown:,} rarer shapes that give no curve")
        if self._has_given_up:
            text.append(f"no metrics in the first {_PATIENCE_BYTES >> 20} MiB, so the rest was not searched")
        if isinstance(self._scanner, PatternScanner):
            return text or ["--pattern finds a number in no line"]
        return text or ["no line has a name with a value beside a step, an epoch, a loss or a score"]

    def _scan(self, piece: bytes) -> None:
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r")) + 1
        if end:
            start = len(re.split(rb"[\r\n]", piece, maxsplit=1)[0]) if self._is_too_long else 0
            self._scanner.scan(self._open_line + piece[start:end], self._size + start - len(self._open_line))
            self._open_line, self._is_too_long = b"", False
        if not self._is_too_long:
            self._open_line += piece[end:]
        if len(self._open_line) > _LONGEST_LINE_BYTES:
            self._open_line, self._is_too_long = b"", True

    def _read_curves(self) -> Reading:
        if self._has_given_up:
            return self._reading
        found = self._scanner.lines(self._open_line, self._size - len(self._open_line))
        with np.errstate(all="ignore"):  # a printed number may be anything
            reading = read_curves(found, trusted=isinstance(self._scanner, PatternScanner))
            self._bar = None if reading.runs else self._redraws.bar(found)
        if not self._needs_proof or any(_is_a_curve(batch) for run in reading.runs for batch in run.batches):
            return reading
        doubted = (note._replace(how=_UNPROVEN) if note.is_read else note for note in reading.notes)
        return Reading([], list(doubted))

    def _earlier_ending(self, run: PrintedRun, following: PrintedRun, tail: bytes) -> Ending | None:
        """It has reached its total or given way to the next model, unless a failure lies between the two."""
        offset = self._size - len(tail)
        last, next_first = (
            max(int(at) - offset, 0) for at in (run.last_positions[-1], following.first_position)
        )
        has_total = run.facts.total_steps or run.facts.epochs
        ending = None if has_total else ending_after(b"", b"", tail[last:next_first])
        return ending if ending and ending.state != State.FINISHED else Ending(State.FINISHED)

    def _facts(self, run: PrintedRun, tail: bytes) -> Facts:
        """With the troubles that were printed where the steps go back."""
        offset, found = self._size - len(tail), []
        for start, stop in _restarts(run):
            if (start, stop) not in self._gaps and start >= offset:
                before, gap = tail[: start - offset], tail[start - offset : stop - offset]
                self._gaps[start, stop] = ending_after(before, b"", gap)
            if (ending := self._gaps.get((start, stop))) and ending.state is not State.FINISHED:
                found.append((start, ending))
        return run.facts._replace(earlier_endings=tuple(found) or None)

    def _ending(self, run: PrintedRun, tail: bytes) -> Ending | None:
        offset = self._size - len(tail)
        began, near, last = (
            max(int(position) - offset, 0)
            for position in (run.first_position, run.last_positions[0], run.last_positions[-1])
        )
        ending = ending_after(tail[began:last], tail[near:last], tail[last:], tail[:began])
        if ending and ending.state != State.FINISHED:
            restarted = since_last_start(self._head[: run.first_position], tail[last:])
            if len(restarted) < len(tail) - last:
                return ending_after(b"", b"", restarted)
        return ending


def _restarts(run: PrintedRun) -> list[tuple[int, int]]:
    """The positions of the rows on either side of each fall in the step."""
    trained = [batch for batch in run.batches if batch.split in (TRAIN, TRAIN_AVG)]
    batch = max(trained, key=lambda batch: len(batch.step), default=None)
    if batch is None or batch.position is None:
        return []
    falls = np.flatnonzero(batch.step[1:] < batch.step[:-1])[-_MOST_RESTARTS:]
    return [(int(batch.position[row]), int(batch.position[row + 1])) for row in falls]


def _by_names(batches: list[Batch]) -> dict[tuple[str, ...], Batch]:
    return {(batch.split, *batch.values): batch for batch in batches}


def _updates(sent: list[_Sent], now: list[_Sent]) -> list[Item]:
    """The items that bring the store from what it was sent to what is known now."""
    items: list[Item] = []
    is_named_alike = (len(sent) > 1) == (len(now) > 1) and len(sent) <= len(now)
    if sent and not (is_named_alike and all(map(_only_adds, sent, now))):
        items, sent = [Retraction()], []
    for number, run in enumerate(now):
        old = sent[number] if number < len(sent) else _Sent()
        added: list[Item] = [run.facts] if run.facts != old.facts else []
        for names, batch in run.batches.items():
            done = len(old.batches[names].step) if names in old.batches else 0
            added += [select(batch, slice(done, None))] if len(batch.step) > done else []
        added += [run.ending or Ending(None)] if run.ending != old.ending else []
        items += [Section(str(number + 1), str(number + 1)), *added] if added and len(now) > 1 else added
    return items


def _only_adds(old: _Sent, new: _Sent) -> bool:
    """A fact or a point cannot be taken back by itself."""
    if any(now is None and before is not None for now, before in zip(new.facts, old.facts, strict=True)):
        return False
    return all(
        names in new.batches and _begins_with(new.batches[names], batch)
        for names, batch in old.batches.items()
    )


def _columns(batch: Batch) -> list[Floats | None]:
    return [batch.step, batch.time, batch.epoch, batch.position, *batch.values.values()]


def _begins_with(batch: Batch, start: Batch) -> bool:
    return all(
        whole is part
        if whole is None or part is None
        else np.array_equal(whole[: len(part)], part, equal_nan=True)
        for whole, part in zip(_columns(batch), _columns(start), strict=True)
    )


def shows_training(head: bytes) -> bool:
    """Whether the start of a file, whose name tells nothing, has a curve of a loss or a score."""
    return any(isinstance(item, Batch) for item in ConsoleParser(needs_proof=True).feed(head))


def _is_a_curve(batch: Batch) -> bool:
    has_steps = batch.epoch is not None or not np.array_equal(batch.step, np.arange(1, len(batch.step) + 1))
    is_telling = any(map(names_measure if has_steps else names_loss, batch.values))
    return len(batch.step) >= _FEWEST_POINTS and is_telling
