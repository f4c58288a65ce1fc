"""All that is known of why a run is not well."""

import math
from typing import NamedTuple

from tuimon.analysis.alerts.alert import Alert
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.diagnosis.blow_up import BlowUp, find_blow_up
from tuimon.analysis.diagnosis.endings import Cause, Trouble, cause_of_end
from tuimon.analysis.hang import Hang, find_hang
from tuimon.analysis.health.assessment import Assessment
from tuimon.model.checkpoint import Checkpoint
from tuimon.model.run import Run
from tuimon.model.state import State


class Diagnosis(NamedTuple):
    """A run's troubles. One may lead to another, as when a hung job is cancelled; `kind` is the last's."""

    kind: Trouble
    cause: Cause | None
    hang: Hang | None  # None also for a stall of which no stacks are known
    blow_up: BlowUp | None
    last_good_step: float | None
    checkpoints: tuple[Checkpoint, ...]  # those from before the trouble, oldest first
    alerts: tuple[Alert, ...]  # those that it stands for

    @property
    def checkpoint(self) -> Checkpoint | None:
        return self.checkpoints[-1] if self.checkpoints else None

    @property
    def intact_checkpoint(self) -> Checkpoint | None:
        intact = (saved for saved in reversed(self.checkpoints) if not (saved.overwritten or saved.removed))
        return next(intact, None)


def diagnose(run: Run, assessment: Assessment) -> Diagnosis | None:
    """Why a run is not well. None if it is, or if its alerts say all that there is to say."""
    state = assessment.state
    cause = cause_of_end(run, state)
    blow_up = find_blow_up(run, assessment.alerts, has_ended=assessment.is_over)
    if cause and cause.kind:
        kind = cause.kind
    elif state is State.STALLED:
        kind = Trouble.HANG
    elif blow_up:
        kind = Trouble.BLOW_UP
    else:
        return None
    # A step's loss comes from the weights that the step before left.
    spoilt_from = blow_up.began - 1 if blow_up else math.inf
    stalls = [alert for alert in assessment.alerts if alert.kind is AlertKind.STALLED]
    return Diagnosis(
        kind,
        cause,
        None if kind is Trouble.BLOW_UP else find_hang(run.stacks, run.world_size),
        blow_up,
        blow_up.last_good_step if blow_up else run.step,
        tuple(saved for saved in run.checkpoints if saved.step < spoilt_from and not saved.superseded),
        (*(blow_up.alerts if blow_up else ()), *stalls),
    )
