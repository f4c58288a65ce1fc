"""Turns the lines of one run into batches for the store."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuimon.formats.console.points.families import as_split, has_counter, is_evaluation, measures, split_of
from tuimon.formats.console.runs import clocks, followers
from tuimon.formats.console.runs.stages import Stage
from tuimon.formats.console.runs.steps import Axis
from tuimon.formats.console.shapes import (
    BATCH,
    DAYTIME,
    ELAPSED,
    EPOCH,
    PRINTED_NAN,
    STEP,
    Key,
    Kind,
    Lines,
    changes,
)
from tuimon.formats.console.vocabulary import FILLERS, names_measure, split_in, words_of
from tuimon.formats.items import Batch, Facts
from tuimon.formats.parsing.limits import MAX_STEP
from tuimon.model.arrays import Floats, Ints, Mask
from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL

_LAST_STEPS = 3  # that other ranks may still print after one has failed
_NO_PRECISION = -1  # COCO's way to write "no value"
_REPEATS = "other lines give the same curves"


class Note(NamedTuple):
    """What became of a family of lines."""

    example: str
    lines: int
    how: str
    is_read: bool = True

    @classmethod
    def unread(cls, family: Lines, why: str) -> "Note":
        return cls(family.example, len(family), f"not read: {why}", is_read=False)


@dataclass
class PrintedRun:
    """The curves of one of a file's runs."""

    facts: Facts
    batches: list[Batch]
    first_position: int
    last_positions: Ints  # of its last few steps


class BatchBuilder:
    """The batches of one stage and of the families that follow it. No two of them give the same curve."""

    def __init__(self, stage: Stage, facts: Facts, notes: list[Note]) -> None:
        self._stage, self._facts, self._notes = stage, facts, notes
        self._lead = stage.lines
        self._times = clocks.times_of(stage)
        self._curves: dict[tuple[str, str], Floats] = {}  # by split and name in lower case
        self._spellings: dict[str, str] = {}  # "Loss" in one split and "loss" in another are one metric
        self._batches: list[Batch] = []
        self._test_split = TEST

    def build(self, others: list[Lines], evaluating: Ints) -> PrintedRun:
        lead, stage = self._lead, self._stage
        has_validation = _recurs(VAL, lead, *others)
        others = [
            as_split(family, VAL if has_validation else TEST)
            if followers.is_unmarked_evaluation(family, stage, others, evaluating)
            else family
            for family in others
        ]
        others = [followers.with_name_of_set(family, others) for family in others]
        others = [part for family in others for part in followers.in_pairs(family, stage)]
        # A test that recurs during training, with no validation beside it, is the validation.
        if not has_validation and _recurs(TEST, lead, *others):
            self._test_split = VAL
        split = TRAIN_AVG if self._leader_sums_up(others) else TRAIN
        rows = Batch(split, stage.step, {}, self._times and self._times.seconds, lead.columns.get(EPOCH))
        self._add(lead.without(*clocks.times_so_far(lead)), rows, _counter_in_words(stage.axis))
        # A line that states a result names its curve before one that is worked out from batches.
        for family in sorted(others, key=lambda family: (family.shape.kind == Kind.MEAN_BAR, -len(family))):
            if why := followers.why_unread(family, lead) or self._add_follower(family):
                self._notes.append(Note.unread(family, why))
        positions = np.append(lead.position[changes(stage.step)][-_LAST_STEPS:], self._add_progress(split))
        facts = self._facts._replace(relative_clock=self._times.is_relative if self._times else None)
        return PrintedRun(facts, self._batches, int(lead.position[0]), positions[-_LAST_STEPS:])

    def _leader_sums_up(self, others: list[Lines]) -> bool:
        """Whether each leading line is of an epoch. With no counter, as many evaluations show that."""
        lead, axis = self._lead, self._stage.axis
        if lead.shape.kind == Kind.MEAN_BAR or axis.by_epoch:
            return not (self._stage.step % 1).any()
        if axis.counter is not None or EPOCH in lead.columns:
            return False
        frequent = [family for family in (lead, *others) if 2 * len(family) > len(lead)]
        return _recurs(VAL, *frequent) or _recurs(TEST, *frequent)

    def _add_follower(self, family: Lines) -> str | None:
        """Says why, if it is not added."""
        lead, stage = self._lead, self._stage
        if len(family) > 2 and any(self._is_known(family.columns[key]) for key in measures(family)[:1]):
            return _REPEATS
        family = family.without(*clocks.times_so_far(family))
        if not has_counter(family):  # a remark that follows some of its lines is no metric
            sparse = [key for key in family.metrics if np.isnan(family.columns[key]).any()]
            family = family.without(*(key for key in sparse if not names_measure(key.name)))
        if len(family) == 1 and len(lead) > _LAST_STEPS and not is_evaluation(family) and measures(family):
            family = family.without(*set(family.metrics) - set(measures(family)))  # a closing summary
        step, how = followers.own_steps(family, stage), "at its own step"
        is_stepwise = (step is not None and STEP in family.columns) or len(family) > 0.9 * len(lead) > 1
        if step is not None and not (first := changes(step)).all():
            family, step = family.take(first), step[first]  # a later line tests the best model, or another
        if step is None:
            family, how = followers.one_a_step(family, stage), "at the step before it"
            if not len(family):
                return "it comes many times at one step, or before the first"
            from_zero = bool(self._facts.counts_from_zero)
            step = followers.steps_by_place(family, stage, counts_from_zero=from_zero)
        sums_up = (
            not is_stepwise
            or self._batches[0].split == TRAIN_AVG
            or any(split_of(family, key) in (VAL, TEST) for key in family.metrics)
            or any((TRAIN, key.name.lower()) in self._curves for key in measures(family))
        )
        near = lead.latest(family.position).clip(0)
        epoch = lead.columns[EPOCH][near] if EPOCH in lead.columns else None
        rows = Batch(TRAIN_AVG if sums_up else TRAIN, step, {}, self._times_near(family, near), epoch)
        self._add(_with_means(family) if sums_up else family, rows, how)
        return None

    def _is_known(self, values: Floats) -> bool:
        return any(np.array_equal(values, curve) for curve in self._curves.values())

    def _times_near(self, family: Lines, rows: Ints) -> Floats | None:
        """A follower's own dates, or else the times of these leading rows."""
        if self._times is None:
            return None
        if not self._times.is_relative and DAYTIME in family.columns:
            stamped = clocks.stamps(family)
            if not stamped.is_relative:
                return stamped.seconds
        return self._times.seconds[rows]

    def _add(self, family: Lines, rows: Batch, how: str) -> None:
        """`rows` has the axes, and the split for values that name none."""
        together: dict[tuple[str, bytes], tuple[Mask | None, dict[str, Floats]]] = {}
        for key in family.metrics:
            split, column = self._split(family, key, rows.split), family.columns[key]
            absent = np.isnan(column)
            if not {"map", "ap", "ar"}.isdisjoint(words_of(key.name)):
                absent |= column == _NO_PRECISION
            present = ~absent if absent.any() else None
            values = column if present is None else column[present]
            if len(values) and (name := self._claim(family, split, key.name, values)):
                if (is_nan := values == PRINTED_NAN).any():
                    values = np.where(is_nan, np.nan, values)
                pattern = b"" if present is None else present.tobytes()
                together.setdefault((split, pattern), (present, {}))[1][name] = values
        rows = rows._replace(step=rows.step.clip(-MAX_STEP, MAX_STEP), position=family.position.astype(float))
        for (split, _), (present, named) in together.items():
            part = rows if present is None else select(rows, present)
            self._batches.append(part._replace(split=split, values=named))
        names = ", ".join(f"{split}/{name}" for (split, _), (_, named) in together.items() for name in named)
        note = Note(family.example, len(family), f"{names}; {how}")
        self._notes.append(note if names else Note.unread(family, _REPEATS))

    def _split(self, family: Lines, key: Key, plain: str) -> str:
        split = split_of(family, key)
        if not split and measures(family) and is_evaluation(family):
            split = split_of(family, measures(family)[0])
        if split == TEST:
            return self._test_split
        return split if split in (VAL, TRAIN_AVG) else plain

    def _claim(self, family: Lines, split: str, name: str, values: Floats) -> str | None:
        """A name that is taken goes with the line's words before it, unless the curve says nothing new."""
        taken = self._curves.get((split, name.lower()))
        if taken is not None and self._batches:
            is_new = not followers.are_alike(taken, values)
            is_stated = family.shape.label and family.shape.kind != Kind.MEAN_BAR
            if not (is_new and is_stated and len(values) > 1 and names_measure(name)):
                return None
            words = family.shape.label.split()
            telling = [word for word in words if not (word in FILLERS or split_in(word))] or words
            name = f"{'_'.join(telling[-3:])}/{name}"
        if (split, name.lower()) in self._curves:
            return None
        self._curves[split, name.lower()] = values
        return self._spellings.setdefault(name.lower(), name)

    def _add_progress(self, split: str) -> Ints:
        """Adds the draws of a bar that goes on between the points. Gives where the closing ones are."""
        lead, stage, draws = self._lead, self._stage, self._stage.axis.draws
        if draws is None:
            return np.zeros(0, np.intp)
        count, before = draws.columns[BATCH], lead.latest(draws.position)
        is_timed = self._times is not None and DAYTIME not in lead.columns and ELAPSED in lead.columns
        # Lines may be lost or held back while the bar moves, and that was no pause in the training.
        next_steps = stage.step[1:] if is_timed else np.zeros(len(lead) - 1)
        limit = np.append(next_steps, np.inf if stage.rows.stop == len(stage.axis.step) else 0)
        kept = changes(count) & (before >= 0) & (stage.step[before] < count) & (count < limit[before])
        draws, before = draws.take(kept), before[kept]
        if len(draws):
            time = None
            if self._times and is_timed:
                time = draws.columns[ELAPSED] + (self._times.seconds - lead.columns[ELAPSED])[before]
            step = draws.columns[BATCH].clip(max=MAX_STEP)
            self._batches.append(Batch(split, step, {}, time, position=draws.position.astype(float)))
        return draws.take(before == len(lead) - 1).position


def select(batch: Batch, rows: Mask | slice) -> Batch:
    axes = (None if axis is None else axis[rows] for axis in (batch.time, batch.epoch, batch.position))
    time, epoch, position = axes
    values = {name: column[rows] for name, column in batch.values.items()}
    return Batch(batch.split, batch.step[rows], values, time, epoch, position)


def _recurs(split: str, *all_lines: Lines) -> bool:
    return bool(followers.names_in((split,), *(lines for lines in all_lines if len(lines) > 1)))


def _with_means(family: Lines) -> Lines:
    """In a summary, the mean of "current (mean)" counts."""
    means = {key._replace(is_mean=False): column for key, column in family.columns.items() if key.is_mean}
    return family.with_columns(means)


def _counter_in_words(axis: Axis) -> str:
    if axis.counter is None:
        return "the lines are counted, as they have no step"
    if axis.by_epoch:
        return "by epoch"
    if axis.epoch_start is not None:
        return "by step, counted on through the epochs"
    return "at the step of the bar before it" if axis.draws else "by step"
