"""The lines that do not lead a log, such as validation and epoch summaries: their split and their steps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuimon.formats.console.points.families import has_counter, has_loss, is_evaluation, measures, split_of
from tuimon.formats.console.runs.stages import Stage
from tuimon.formats.console.runs.steps import rows_beside
from tuimon.formats.console.shapes import (
    BATCH,
    EPOCH,
    MOSTLY,
    RECORD,
    STEP,
    SUMMARY_MARK,
    Lines,
    changes,
    share,
)
from tuimon.formats.console.vocabulary import (
    FILLERS,
    OVERALL,
    names_loss,
    names_rate_or_norm,
    names_reward,
    split_in,
)
from tuimon.model.arrays import Floats, Ints
from tuimon.schema import TEST, TRAIN, VAL

_MOST_AT_A_STEP = 2  # lines; with more, they follow batches or classes
_FEWEST_PAIRS = 2
_LINE_BYTES = 80
_STRIDE_ROWS = 50
_ROUNDING = 1e-2


def is_unmarked_evaluation(family: Lines, stage: Stage, others: Sequence[Lines], evaluating: Ints) -> bool:
    """Whether a family that names no split evaluates. `evaluating` is where other lines say that one runs."""
    lead, known = stage.lines, measures(family)
    if not known or family.shape.split or any(key.split for key in known):
        return False
    if family.shape.label.endswith(SUMMARY_MARK):
        return True
    if not 1 < len(family) <= _MOST_AT_A_STEP * (len(lead) + 1):
        return False
    if not (EPOCH in family.columns and has_loss(family)):
        marked = np.append(evaluating, -1)[evaluating.searchsorted(family.position) - 1]
        if share(marked > lead.latest_position(family.position)) > MOSTLY:
            return True
    names = {key.name.lower() for key in known}
    if len(family) > len(lead) + 1 or names & names_in((VAL, TEST), lead, *others):
        return False
    if RECORD in family.columns and names - {key.name.lower() for key in lead.metrics}:
        return True
    is_coarse = stage.axis.counter in (EPOCH, None)
    has_score = any(not names_loss(key.name) for key in measures(lead))
    only_scores = has_loss(lead) and not has_loss(family) and not any(map(names_reward, names))
    # A summary of several lines may give the mean of a score that the steps show.
    only_scores &= not (has_score and _follows_a_loss(family, others))
    is_twin = is_coarse and bool(names & names_in((TRAIN,), lead))  # "loss" beside "train loss"
    return is_twin or (only_scores and (is_coarse or 2 * len(family) <= len(lead)))


def _follows_a_loss(family: Lines, others: Sequence[Lines]) -> bool:
    """Whether each of its lines comes straight after a line with a loss of training."""
    losses = (other for other in others if len(other) == len(family) and has_loss(other))
    gaps = (family.position - other.position for other in losses if not is_evaluation(other))
    return not has_counter(family) and any(((gap > 0) & (gap < _LINE_BYTES)).all() for gap in gaps)


def names_in(splits: tuple[str, ...], *families: Lines) -> set[str]:
    return {key.name.lower() for each in families for key in measures(each) if split_of(each, key) in splits}


def why_unread(family: Lines, lead: Lines) -> str | None:
    """Why a family that might have led is no follower."""
    if len(family) == 1 and not has_counter(family) and not is_evaluation(family):
        return "it comes once, with no step"
    is_placed = has_counter(family) or abs(len(family) - len(lead)) <= 1
    is_known = measures(family) or (is_placed and any(names_rate_or_norm(key.name) for key in family.metrics))
    if not is_known and not is_evaluation(family) and (STEP not in family.columns or BATCH in family.columns):
        return "it has no step, and no name of a loss or a score"
    return None


def own_steps(family: Lines, stage: Stage) -> Floats | None:
    """A follower's own counter, if it is in the leader's unit."""
    axis, step = stage.axis, stage.step
    if axis.counter is None or axis.epoch_start is not None:
        return None
    if axis.draws is not None and not axis.is_buffered and STEP not in family.columns:
        return axis.draws.columns[BATCH].take(rows_beside(axis.draws, family.position), mode="clip")
    own = family.columns.get(EPOCH if axis.by_epoch else STEP)
    if own is None or np.isnan(own).any():
        return None
    before = stage.lines.latest(family.position)
    stride = max(float(np.abs(np.diff(step[:_STRIDE_ROWS])).max(initial=0)), 1)
    low = np.where(before < 0, 0, step[before] - stride)
    high = np.maximum(np.append(step, np.inf)[before + 1] + stride, low + 2 * stride)
    return own if share((low <= own) & (own <= high)) >= 1 / 2 else None


def in_pairs(family: Lines, stage: Stage) -> list[Lines]:
    """An evaluation that always prints two such lines, as for a model and its EMA, has two sets of curves."""
    if STEP in family.columns or not is_evaluation(family):
        return [family]
    first = changes(stage.lines.latest(family.position))
    if len(family) < 2 * _FEWEST_PAIRS or not first[::2].all() or first[1::2].any():
        return [family]
    second = _renamed(family.take(~first), "{} #2")
    return [family.take(first), replace(second, example=f"the line after {family.example}")]


def own_words(family: Lines, rivals: Sequence[Lines]) -> list[str]:
    """The words before its first value that tell its lines from some rival's."""
    labels = [rival.shape.label.split() for rival in rivals]
    words = (word for word in family.shape.label.split() if not all(word in label for label in labels))
    return [word for word in words if word.isalpha() and word not in FILLERS and not split_in(word)]


def with_name_of_set(family: Lines, others: Sequence[Lines]) -> Lines:
    """Where each evaluation gives one measure for several sets, a set's own words go before its names."""
    if len(family) < _FEWEST_PAIRS or not (known := measures(family)) or not is_evaluation(family):
        return family
    rivals = [
        other
        for other in others
        if (other.shape.kind, other.shape.split) == (family.shape.kind, family.shape.split)
        and known[0] in other.columns
        and abs(len(other) - len(family)) <= 1 < len(other)
        and not are_alike(other.columns[known[0]][: len(family)], family.columns[known[0]][: len(other)])
    ]
    words = own_words(family, rivals)
    return family if OVERALL.issuperset(words) else _renamed(family, "_".join(words[-3:]) + "/{}")


def are_alike(values: Floats, others: Floats) -> bool:
    """Whether two lines may print the same numbers, rounded differently."""
    return len(values) == len(others) and np.allclose(values, others, rtol=_ROUNDING)


def _renamed(family: Lines, form: str) -> Lines:
    columns = {
        key if key.name.startswith("@") else key._replace(name=form.format(key.name)): column
        for key, column in family.columns.items()
    }
    return replace(family, columns=columns)


def one_a_step(family: Lines, stage: Stage) -> Lines:
    """Of the lines between two steps, the first: a later one tests the best model, or another."""
    before = stage.lines.latest(family.position)
    first = changes(before) | family.changes_in([EPOCH])
    is_crowded = np.median(np.diff(np.flatnonzero(first), append=len(first))) > _MOST_AT_A_STEP
    if is_crowded and not family.shape.label.endswith(SUMMARY_MARK):
        first[:] = False
    if not is_evaluation(family) and len(family) != len(stage.lines):
        first &= before >= 0
    return family.take(first)


def steps_by_place(family: Lines, stage: Stage, *, counts_from_zero: bool) -> Floats:
    """Each line stands at the step printed before it, or at the epoch's end if that step was its last."""
    axis, step = stage.axis, stage.step
    before = stage.lines.latest(family.position)
    may_come_first = axis.counter in (EPOCH, None) or not is_evaluation(family)
    if may_come_first and before[0] < 0 and len(before) == len(step) > before[-1] + 1:
        return step[before + 1]  # each is printed ahead of its leading line
    epochs, own = stage.lines.columns.get(EPOCH), family.columns.get(EPOCH)
    if epochs is not None and own is not None and len(before) > 1 and before[0] == len(step) - 1:
        before = (epochs.searchsorted(own, "right") - 1).clip(
            0
        )  # each epoch's model is tested after training
    placed = step[before]
    if axis.epoch_length is not None and axis.epoch_start is not None:
        rows = before.clip(0) + stage.rows.start
        end = axis.epoch_start[rows] + axis.epoch_length[rows] - counts_from_zero
        stride = placed - step[(before - 1).clip(0)]
        placed = np.where((placed < end) & (end <= placed + stride), end, placed)
    return np.where(before < 0, max(step[0] - 1, 0), placed)
