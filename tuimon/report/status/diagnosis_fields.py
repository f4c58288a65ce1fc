"""The fields of `status --json` that say why a run is not well, and how its earlier attempts ended."""

from typing import Any

from tuimon.analysis.diagnosis.blow_up import Symptom
from tuimon.analysis.diagnosis.diagnosis import Diagnosis, diagnose
from tuimon.analysis.diagnosis.endings import Cause, cause_of, earlier_attempts
from tuimon.analysis.hang import Hang, StackGroup
from tuimon.analysis.health.assessment import Assessment
from tuimon.model.run import Run
from tuimon.model.stacks import StackFrame
from tuimon.report.values import whole
from tuimon.report.wording.diagnosis import account


def diagnosis_fields(run: Run, assessment: Assessment) -> dict[str, Any]:
    diagnosis = diagnose(run, assessment)
    return {
        "ended_on_nan": assessment.ends_on_nan,
        "silent_seconds": assessment.silence,
        "diagnosis": _diagnosis(run, assessment, diagnosis) if diagnosis else None,
        "earlier_attempts": [
            {"number": number, "last_step": whole(step), "ending": _ending(cause) if cause else None}
            for number, step, cause in earlier_attempts(run)
        ],
        "checkpoints": [saved._asdict() for saved in run.checkpoints],
    }


def _diagnosis(run: Run, assessment: Assessment, diagnosis: Diagnosis) -> dict[str, Any]:
    told, cause, blow_up = account(run, assessment, diagnosis), diagnosis.cause, diagnosis.blow_up
    last, intact = diagnosis.checkpoint, diagnosis.intact_checkpoint
    return {
        "kind": diagnosis.kind,
        "headline": told.headline,
        "lines": told.lines,
        "last_good_step": whole(diagnosis.last_good_step),
        "checkpoint": last._asdict() if last else None,
        "intact_checkpoint": intact._asdict() if intact else None,
        "ending": _ending(cause) if cause else None,
        "failed_ranks": [_ending(cause_of(failure)) for failure in run.failures],
        "hang": _hang(diagnosis.hang) if diagnosis.hang else None,
        "blow_up": [_event(event) for event in blow_up.events] if blow_up else None,
    }


def _ending(cause: Cause) -> dict[str, Any]:
    ending = cause.ending
    return {
        "state": ending.state,
        "reason": ending.reason or None,
        "signal": cause.signal,
        "rank": ending.rank,
        "error": cause.error or None,
        "frame": _frame(cause.frame),
        "traceback": ending.traceback or None,
    }


def _event(event: Symptom) -> dict[str, Any]:
    return {"step": whole(event.step), "metric": event.metric, "kind": event.kind}


def _hang(hang: Hang) -> dict[str, Any]:
    return {
        "frame": _frame(hang.frame),
        "odd_ranks": hang.odd.ranks if hang.odd else [],
        "missed_collective": hang.missed_collective,
        "ranks_without_stack": hang.unheard,
        "stacks": [_fold(fold) for fold in hang.folds],
    }


def _fold(fold: StackGroup) -> dict[str, Any]:
    return {
        "ranks": fold.ranks,
        "frames": [_frame(frame) for frame in fold.frames],
        "collectives": [
            {"rank": member.rank, **counts._asdict()}
            for member in fold.members
            for counts in member.collectives
        ],
    }


def _frame(frame: StackFrame | None) -> dict[str, Any] | None:
    return frame._asdict() if frame else None
