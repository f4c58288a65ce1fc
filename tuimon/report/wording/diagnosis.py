"""The words for why a run is not well, shared by the card, its page and `status`."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.diagnosis.blow_up import BlowUp
from tuimon.analysis.diagnosis.diagnosis import Diagnosis
from tuimon.analysis.diagnosis.endings import OUT_OF_MEMORY, Cause, EarlierAttempt, Trouble
from tuimon.analysis.hang import Hang, StackGroup
from tuimon.analysis.health.assessment import Assessment
from tuimon.analysis.metrics import metric_names
from tuimon.analysis.metrics.figures import lowest
from tuimon.model.checkpoint import Checkpoint
from tuimon.model.job import CAUSES, NEVER_STARTED
from tuimon.model.run import Run
from tuimon.model.stacks import RankStacks
from tuimon.model.state import State
from tuimon.report.wording.phrases import joined
from tuimon.schema import TRAIN

_MOST_FOLDS = 3
_OF_GRADIENTS = {AlertKind.NONFINITE: "overflowed at", AlertKind.DIVERGING: "grew from"}
_LIBRARY_FOLDER = re.compile(r"^.*/(?:(?:site|dist)-packages|lib/python[0-9.]+)/")


class Account(NamedTuple):
    """A diagnosis in words. Any part but the first may be empty."""

    headline: str  # what happened, and where
    error: str
    source: str
    details: list[str]  # the most telling first
    rescue: str  # the last good step and checkpoint
    story: str  # of a blow-up; it is among the details too

    @property
    def summary(self) -> str:
        """In one line."""
        gist = joined([self.error, self.story]) or next(iter(self.details), "")
        return f"{self.headline}: {gist}" if gist else self.headline

    @property
    def lines(self) -> list[str]:
        """All but the headline."""
        source = self.source and f"> {self.source}"
        return [line for line in (self.error, source, *self.details, self.rescue) if line]


def account(run: Run, assessment: Assessment, diagnosis: Diagnosis) -> Account:
    cause, hang, blow_up = diagnosis.cause, diagnosis.hang, diagnosis.blow_up
    details: list[str] = []
    if cause and cause.lost_peer and hang and hang.odd and hang.frame:
        headline = f"{ranks(hang.odd.ranks)} hung in {hang.frame}"
        details += [f"then {what_happened(cause)}", _fold_line(hang, hang.odd)]
    elif cause:
        headline = what_happened(cause)
        if hang and (cause.lost_peer or cause.kind is not Trouble.CRASH):
            details += [f"before that it had {_stalled(hang)}", *_who_waits(hang)]
        details += _circumstances(run, assessment, cause, hang)
    elif diagnosis.kind is Trouble.HANG:
        headline = _stalled(hang)
        details += _who_waits(hang) if hang else [assessment.reason]
    else:
        is_finite = blow_up and math.isfinite(blow_up.loss.value[-1])
        headline = "ended on NaN" if assessment.ends_on_nan else "diverged" if is_finite else "blew up"
    if told := story(run, blow_up) if blow_up else "":
        details.insert(0 if cause else len(details), told)
    error = cause.error if cause else ""
    source = cause.source if cause and not (cause.lost_peer or cause.source.startswith("raise ")) else ""
    return Account(headline, error, source, details, _rescue(run, diagnosis), told)


def what_happened(cause: Cause) -> str:
    reason, rank = cause.ending.reason, cause.ending.rank
    where = f" in {cause.frame}" if cause.frame else ""
    if cause.kind is Trouble.KILL:
        if reason in CAUSES:
            by_memory = reason == OUT_OF_MEMORY
            return "killed by the out-of-memory killer" if by_memory else f"ended by the scheduler: {reason}"
        what = f"killed by {cause.signal}"
    elif cause.kind is Trouble.CRASH:
        if cause.lost_peer:
            what = f"gave up waiting for another rank{where}"
        elif reason == OUT_OF_MEMORY:
            what = f"ran out of memory{where}"
        else:
            what = f"crashed{where}" if where else ": ".join(filter(None, ("failed", reason)))
    elif cause.kind is Trouble.DEATH:
        what = f"died: {reason}" if reason else "died without a word"
    elif reason == NEVER_STARTED:
        what = reason
    elif reason == "interrupted":
        what = f"interrupted{where}"
    else:
        what = f"{cause.ending.state}{where}" + (f": {reason}" if reason else "")
    return what if rank is None else f"rank {rank} {what}"


def earlier_attempt(run: Run, attempt: EarlierAttempt) -> str:
    number, last_step, cause = attempt
    which = "a start with no step" if last_step is None else f"attempt {number}, to {place(run, last_step)}"
    if cause is None:
        return f"{which}: its log does not say how it ended"
    return ": ".join(filter(None, (which, what_happened(cause), cause.error)))


def story(run: Run, blow_up: BlowUp) -> str:
    """`gradients leapt at step 158, the loss diverged from 160, NaN from 183`."""
    loss = blow_up.loss
    is_the_loss = loss.split == TRAIN and metric_names.is_main_loss(loss.name)
    subject: str | None = "the loss" if is_the_loss else loss.key
    clauses: list[str] = []
    for event in blow_up.events:
        when = humanize.step(event.step) if clauses else place(run, event.step)
        if event.is_gradient:
            clauses.append(f"gradients {_OF_GRADIENTS.get(event.kind, 'leapt at')} {when}")
        elif event.kind is AlertKind.NONFINITE:
            value = humanize.number(event.value)
            clauses.append(f"{subject} was {value} from {when}" if subject else f"{value} from {when}")
        else:
            verb = "spiked at" if event.kind is AlertKind.SPIKE else "diverged from"
            clauses.append(f"{subject or 'it'} {verb} {when}")
        subject = subject if event.is_gradient else None
    if math.isfinite(last := loss.value[-1]) and (best := lowest(loss)):
        clauses.append(
            f"the last value is {humanize.number(last)} after a low of {humanize.number(best.value)}"
        )
    return ", ".join(clauses)


def ranks(numbers: Sequence[int]) -> str:
    """Some ranks in words, with neighbours as a range."""
    runs = [
        [rank for _, rank in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    spans = (f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"rank{'s' if len(numbers) > 1 else ''} {', '.join(spans)}"


def collectives(rank: RankStacks) -> list[str]:
    return [
        f"process group {counts.group}: {counts.enqueued:,} collectives begun, {counts.completed:,} done"
        for counts in rank.collectives
    ]


def short_path(run: Run, path: str) -> str:
    """A library's file from its package on, and any other from the folder where the run was started."""
    folder = run.launch and run.launch.folder
    return _LIBRARY_FOLDER.sub("", path.removeprefix(f"{folder}/") if folder else path)


def checkpoint(run: Run, saved: Checkpoint) -> str:
    return f"{short_path(run, saved.path)} ({place(run, saved.step)})"


def fate(saved: Checkpoint) -> str:
    return "removed" if saved.removed else "overwritten" if saved.overwritten else ""


def _stalled(hang: Hang | None) -> str:
    where = f"stalled in {hang.frame}" if hang and hang.frame else "stalled"
    return f"{where} on {ranks(hang.odd.ranks)}" if hang and hang.odd else where


def _who_waits(hang: Hang) -> list[str]:
    first = hang.folds[0]
    lines = []
    if hang.unheard:
        lines.append(f"no stack came from {ranks(hang.unheard)}, which may be dead or stuck outside Python")
    if hang.is_distributed:
        lines += [_fold_line(hang, fold) for fold in hang.folds[:_MOST_FOLDS]]
        if rest := sorted(rank for fold in hang.folds[_MOST_FOLDS:] for rank in fold.ranks):
            lines.append(f"{ranks(rest)}: elsewhere")
    if first.busy_worker:
        lines.append(f"that is in {first.busy_worker.name}, for which the training waits")
    elif first.awaits_data:
        lines.append("it waits for a batch from a DataLoader worker")
    elif first.frame and first.frame != first.frames[-1] and not hang.is_distributed:
        lines.append(f"inside {first.frames[-1]}")
    return lines


def _fold_line(hang: Hang, fold: StackGroup) -> str:
    who, one = ranks(fold.ranks), len(fold.members) == 1
    hosts = {member.host for other in hang.folds for member in other.members}
    if fold is hang.odd:
        host = f" on {fold.members[0].host}" if one and len(hosts) > 1 else ""
        what = f"{who}{host} {'is the odd one' if one else 'are the odd ones'} out"
        missed = hang.missed_collective
        return (
            f"{what}: {'it has' if one else 'they have'} not joined collective {missed:,}" if missed else what
        )
    verb = ("waits" if one else "wait") if hang.odd or fold.is_in_collective else "is" if one else "are"
    return f"{who} {verb} in {fold.frame or 'unknown code'}"


def _circumstances(run: Run, assessment: Assessment, cause: Cause, hang: Hang | None) -> Iterator[str]:
    if cause.kind is Trouble.KILL and cause.frame:
        yield f"raised in {cause.frame}"
    if cause.worker:
        yield f"raised in {cause.worker}"
    later = sorted(failure.rank or 0 for failure in run.failures if failure.rank != cause.ending.rank)
    if later and cause.kind is Trouble.CRASH:
        yield f"{ranks(later)} failed after it"
    if cause.kind is Trouble.CRASH and run.job and run.job.cause not in ("", OUT_OF_MEMORY):
        yield f"later its job was ended by the scheduler: {run.job.cause}"
    if cause.lost_peer and not hang:
        yield "the cause is elsewhere: that rank hung, died or could not be reached"
    if cause.kind is Trouble.DEATH or assessment.state in (State.QUEUED, State.UNKNOWN):
        yield assessment.reason
    if cause.kind is Trouble.DEATH:
        yield "kill -9, the out-of-memory killer and a lost machine all look like this"
    used = run.resources
    may_be_memory = (
        cause.ending.reason == OUT_OF_MEMORY or cause.kind is Trouble.DEATH or cause.signal == "SIGKILL"
    )
    if used and used.memory_limit and len(used.memory) and may_be_memory:
        memory, limit = used.memory[-1], humanize.size(used.memory_limit)
        if memory > 0 and "CUDA" not in cause.error:
            yield f"at the last reading it took {humanize.size(memory)} of the {used.limited_by}'s {limit}"


def _rescue(run: Run, diagnosis: Diagnosis) -> str:
    good, last, intact = diagnosis.last_good_step, diagnosis.checkpoint, diagnosis.intact_checkpoint
    if run.vitals.end_reason == NEVER_STARTED:
        return ""
    step = "no good step" if good is None else f"last good {place(run, good)}"
    if last is None:
        return joined([step, "no checkpoint from before it" if run.checkpoints else ""])
    if last is intact:
        return joined([step, f"checkpoint {checkpoint(run, last)}"])
    lost = f"checkpoint {checkpoint(run, last)} has been {fate(last)} since"
    return joined([step, lost, f"still there: {checkpoint(run, intact)}" if intact else ""])
