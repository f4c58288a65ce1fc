"""From all the lines that say something to curves: which family leads, and where the others stand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tuimon.formats.console import clocks, families, passes, steps
from tuimon.formats.console.families import has_counter, has_loss, is_evaluation, measures, split_of
from tuimon.formats.console.runs import Stage, facts_of, stages_of
from tuimon.formats.console.shapes import (
    BATCH,
    DAYTIME,
    ELAPSED,
    EPOCH,
    PRINTED_NAN,
    STEP,
    SUMMARY_MARK,
    TOTAL_OF,
    Key,
    Kind,
    Lines,
    changes,
    merge,
    share,
)
from tuimon.formats.console.steps import Axis
from tuimon.formats.console.vocabulary import names_measure, names_reward
from tuimon.formats.items import Batch, Facts
from tuimon.formats.parsing.limits import MAX_STEP
from tuimon.model.arrays import Floats, Ints, Mask
from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL

_FEWEST_IN_A_STAGE = 5
_MOST_FOLLOWERS = 200
_MANY_AT_A_STEP = 2  # lines; with more, they follow batches or classes


@dataclass
class PrintedRun:
    """The curves of one of a file's runs."""

    stage: Stage
    facts: Facts
    batches: list[Batch] = field(default_factory=list)
    last_positions: Ints = field(default_factory=lambda: np.zeros(0, np.intp))  # of its last few steps


@dataclass
class Reading:
    """A file's runs, and for `--explain` what became of each family of lines."""

    runs: list[PrintedRun] = field(default_factory=list)
    notes: list[tuple[Lines, str]] = field(default_factory=list)


def read_curves(found: Sequence[Lines], *, trusted: bool = False) -> Reading:
    """`trusted` lines were chosen by the user, and need not prove that they hold metrics."""
    reading = Reading()
    everything = families.gather(found)
    accepted: list[Lines] = []
    trained = [family.position for family in everything if measures(family) and not is_evaluation(family)]
    training = np.sort(np.concatenate(trained), kind="stable") if trained else np.zeros(0, np.intp)
    for family in everything:
        if why := None if trusted else families.objection(family):
            reading.notes += [(family, f"not read: {why}")] if family.metrics else []
        else:
            accepted += [
                part for part in _points_of(family, everything, training) if len(part) and part.metrics
            ]
    leaders = _leaders(accepted if trusted else list(filter(families.can_lead, accepted)), everything)
    followers = [family for family in accepted if not any(family is leader for leader in leaders)]
    followers = sorted(followers, key=len, reverse=True)[:_MOST_FOLLOWERS]
    if not leaders:
        reading.notes += [
            (family, "not read: it has no step or epoch, and does not recur") for family in followers
        ]
        return reading
    axes = [steps.axis_of(leader, everything) for leader in leaders]
    stages = [stage for axis in axes for stage in stages_of(axis, found)]
    evaluating = [lines for lines in found if lines.shape.kind == Kind.EVALUATING]
    evaluating += [
        family for family in everything if family.shape.split in (VAL, TEST) and BATCH in family.columns
    ]
    openings = [0, *(_opening(*pair, followers) for pair in pairwise(stages)), np.inf]
    for stage, start, stop in zip(stages, openings, openings[1:], strict=False):
        own = [family.take((start <= family.position) & (family.position < stop)) for family in followers]
        builder = _RunBuilder(stage, facts_of(stage, found), reading.notes)
        reading.runs.append(builder.build([family for family in own if len(family)], evaluating))
    return reading


def _points_of(family: Lines, everything: Sequence[Lines], training: Ints) -> Iterator[Lines]:
    """One row for each point, with a bar's many draws and an evaluation's batches boiled down."""
    kind = family.shape.kind
    if TOTAL_OF[BATCH] in family.columns or kind == Kind.MEAN_BAR:
        dated = steps.with_epochs(family, everything)
        family = dated if kind == Kind.MEAN_BAR or len(passes.part_evaluation(dated)) > 1 else family
    for part in passes.part_evaluation(family):
        if counter := passes.batch_counter(part, training if part is family else training[:0]):
            results = passes.pass_results(families.without_repeats(part), counter)
            yield replace(results, shape=results.shape._replace(kind=Kind.MEAN_BAR))
        elif kind == Kind.MEAN_BAR:
            yield passes.epochs_of_bar(part, ended_only=EPOCH not in part.shape.keys)
        elif kind == Kind.BAR:
            yield passes.steps_of_bar(part)
            yield from passes.lingering_results(part)
        else:
            yield families.without_repeats(part)


def _leaders(candidates: list[Lines], everything: Sequence[Lines]) -> list[Lines]:
    """The family that follows training most closely, and those of stages before or after it."""

    def merit(family: Lines) -> tuple[bool | int, ...]:
        is_main = has_loss(family) or any(names_reward(key.name) for key in family.metrics)
        says_train = any(split_of(family, key) == TRAIN for key in family.metrics)
        # Debug prints may outnumber the lines that count steps, but not by their own counter.
        weight = len(family) * (4 if has_counter(family) else 1) * (2 if says_train else 1)
        return bool(measures(family)), not is_evaluation(family), is_main, weight

    ranked = sorted(candidates, key=merit, reverse=True)
    leaders = ranked[:1]
    for family in ranked[1:]:
        is_apart = all(
            family.position[-1] < other.position[0] or other.position[-1] < family.position[0]
            for other in leaders
        )
        if is_apart and has_counter(family) and len(family) >= _FEWEST_IN_A_STAGE and all(merit(family)[:3]):
            leaders.append(family)
    return sorted(leaders, key=lambda family: family.position[0])


def _opening(before: Stage, after: Stage, followers: Sequence[Lines]) -> float:
    """Where a run begins: at its first step, or at an evaluation that it ran before that."""
    start = after.first_position
    for family in followers:
        key = EPOCH if after.axis.by_epoch else STEP
        if key in family.columns:
            between = (before.last_position < family.position) & (family.position < start)
            early = family.position[between & (family.columns[key] <= after.step[0])]
            start = min([start, *early[:1].tolist()])
    return start


class _RunBuilder:
    """Turns one stage and the families that follow it into batches, and keeps each curve's name its own."""

    def __init__(self, stage: Stage, facts: Facts, notes: list[tuple[Lines, str]]) -> None:
        self._stage, self._facts, self._notes = stage, facts, notes
        self._axis = axis = stage.axis
        self._lead = (
            axis.lines.take(np.arange(len(axis.lines))[stage.rows])
            if len(stage.step) < len(axis.step)
            else axis.lines
        )
        self._step = stage.step.clip(-MAX_STEP, MAX_STEP)
        self._times = clocks.times_of(replace(axis, lines=self._lead, step=self._step))
        self._curves: dict[tuple[str, str], Floats] = {}
        self._batches: list[Batch] = []
        self._test_split = TEST

    def build(self, followers: list[Lines], evaluating: list[Lines]) -> PrintedRun:
        lead = self._lead
        has_validation = any(
            split_of(family, key) == VAL
            for family in (lead, *followers)
            if len(family) > 1
            for key in measures(family)
        )
        guess = VAL if has_validation else TEST
        followers = [
            families.as_split(family, guess) if self._evaluates(family, followers, evaluating) else family
            for family in followers
        ]
        splits = [
            (split_of(family, key), len(family)) for family in (lead, *followers) for key in measures(family)
        ]
        # A test that recurs during training, with no validation beside it, is the validation.
        if not has_validation and any(split == TEST and count > 1 for split, count in splits):
            self._test_split = VAL
        is_summary = self._axis.by_epoch and not (self._step % 1).any()
        if self._axis.counter is None and EPOCH not in lead.columns:
            is_summary = any(split in (VAL, TEST) and 2 * count > len(lead) > 1 for split, count in splits)
        is_summary |= lead.shape.kind == Kind.MEAN_BAR
        time = self._times and self._times.seconds
        shown = lead.without(self._times.key) if self._times and self._times.key else lead
        rows = Batch(TRAIN_AVG if is_summary else TRAIN, self._step, {}, time, lead.columns.get(EPOCH))
        self._add(shown, rows, f"the step is {_counter_in_words(self._axis)}")
        for family in sorted(followers, key=_precedence):
            self._add_follower(family)
        last_steps = self._add_progress(rows.split)
        facts = replace(self._facts, relative_clock=self._times.is_relative if self._times else None)
        return PrintedRun(self._stage, facts, self._batches, last_steps)

    def _evaluates(self, family: Lines, followers: list[Lines], evaluating: list[Lines]) -> bool:
        """Whether a family that names no split is an evaluation, by its place or its names."""
        lead = self._lead
        known = measures(family)
        if not known or family.shape.split or any(key.split for key in known) or len(family) > len(lead) + 1:
            return False
        if len(family) == 1 or family.shape.label.endswith(SUMMARY_MARK):
            return family.shape.label.endswith(SUMMARY_MARK)
        names = {key.name.lower() for key in known}
        evaluated = {
            key.name.lower()
            for other in (lead, *followers)
            for key in measures(other)
            if split_of(other, key) in (VAL, TEST)
        }
        trained = {key.name.lower() for key in measures(lead) if split_of(lead, key) == TRAIN}
        is_rare = self._axis.counter in (EPOCH, None) or 2 * len(family) <= len(lead)
        follows_evaluation = False
        if evaluating and not (EPOCH in family.columns and has_loss(family)):
            marks = merge([replace(lines, columns={}) for lines in evaluating])
            marked = np.append(marks.position, -1)[marks.latest(family.position)]
            follows_evaluation = (
                share(marked > np.append(lead.position, -1)[lead.latest(family.position)]) > 0.8
            )
        only_scores = has_loss(lead) and not has_loss(family) and not any(map(names_reward, names))
        is_twin = self._axis.counter in (EPOCH, None) and bool(names & trained)
        return follows_evaluation or (is_rare and not names & evaluated and (only_scores or is_twin))

    def _add_follower(self, family: Lines) -> None:
        lead = self._lead
        if len(family) == 1 and not has_counter(family) and not is_evaluation(family):
            return self._notes.append((family, "not read: it comes once, with no step"))
        if not measures(family) and STEP not in family.columns and BATCH in family.columns:
            return self._notes.append((family, "not read: it has no name of a loss or a score"))
        if (
            any(
                np.array_equal(family.columns[key], curve)
                for key in measures(family)[:1]
                for curve in self._curves.values()
            )
            and len(family) > 2
        ):
            return self._notes.append((family, "not read: other lines give the same curves"))
        if not has_counter(family):  # a remark that follows some of its lines is no metric
            family = family.without(
                *(
                    key
                    for key in family.metrics
                    if not names_measure(key.name) and np.isnan(family.columns[key]).any()
                )
            )
        before = lead.latest(family.position)
        step = self._own_steps(family)
        how = "at its own step"
        if step is None:
            family, before = self._one_a_step(family, before)
            if not len(family):
                return self._notes.append(
                    (family, "not read: it comes many times at one step, or before the first")
                )
            step, how = self._steps_after(before), "at the step before it"
        near = before.clip(0)
        time = self._times and self._times.seconds[near]
        if self._times and not self._times.is_relative and DAYTIME in family.columns:
            stamped = clocks.stamps(family)
            time = stamped.seconds if stamped and not stamped.is_relative else time
        epoch = lead.columns[EPOCH][near] if EPOCH in lead.columns else None
        is_stepwise = (how == "at its own step" and not self._axis.by_epoch) or len(family) > 0.9 * len(
            lead
        ) > 1
        sums_up = any(split_of(family, key) in (VAL, TEST) for key in family.metrics) or (
            self._axis.by_epoch
            or not is_stepwise
            or any((TRAIN, key.name) in self._curves for key in measures(family))
        )
        rows = Batch(TRAIN_AVG if sums_up else TRAIN, step.clip(-MAX_STEP, MAX_STEP), {}, time, epoch)
        return self._add(_with_means(family) if sums_up or is_evaluation(family) else family, rows, how)

    def _own_steps(self, family: Lines) -> Floats | None:
        """A follower's own counter, if it is in the leader's unit."""
        axis, lead = self._axis, self._lead
        if axis.counter is None or axis.epoch_start is not None:
            return None
        own = family.columns.get(EPOCH if axis.by_epoch else STEP)
        if own is None or np.isnan(own).any():
            return None
        before = lead.latest(family.position)
        stride = max(float(np.abs(np.diff(self._step[:50])).max(initial=0)), 1)
        low = np.where(before < 0, 0, self._step[before] - stride)
        high = np.append(self._step, np.inf)[before + 1] + stride
        return own if share((low <= own) & (own <= np.maximum(high, low + 2 * stride))) >= 1 / 2 else None

    def _one_a_step(self, family: Lines, before: Ints) -> tuple[Lines, Ints]:
        """Of the lines between two steps, the first: a later one tests the best model, or another."""
        first = changes(before.astype(np.float64))
        if np.median(np.diff(np.flatnonzero(first), append=len(first))) > _MANY_AT_A_STEP:
            first[:] = False
        if not is_evaluation(family):
            first &= (before >= 0) | (len(family) == len(self._lead))
        return family.take(first), before[first]

    def _steps_after(self, before: Ints) -> Floats:
        axis, step = self._axis, self._step
        if axis.counter in (EPOCH, None) and before[0] < 0 and len(before) == len(step) > before[-1] + 1:
            return step[before + 1]  # each is printed ahead of its epoch's line
        if axis.epoch_length is not None and axis.epoch_start is not None:
            # A line after an epoch's last logged step stands at the epoch's end.
            end = (axis.epoch_start + axis.epoch_length)[self._stage.rows] - bool(
                self._facts.counts_from_zero
            )
            stride = np.diff(step, prepend=step[0])[before]
            is_last = (end[before] > step[before]) & (end[before] - step[before] <= stride)
            placed: Floats = np.where(is_last, end[before], step[before])
        else:
            placed = step[before]
        return np.where(before < 0, max(step[0] - 1, 0), placed)

    def _add(self, family: Lines, rows: Batch, how: str) -> None:
        """`rows` has the axes, and the split for values that name none."""
        together: dict[tuple[str, bytes], tuple[Mask | None, dict[str, Floats]]] = {}
        for key in family.metrics:
            column = family.columns[key]
            absent = np.isnan(column)
            split = self._split(family, key, rows.split)
            if split == VAL and names_measure(key.name) and "map" in key.name.lower():
                absent |= column == -1  # COCO's way to write "no value"
            present = ~absent if absent.any() else None
            values = column if present is None else column[present]
            if len(values) and (name := self._claim(family, split, key.name, values)):
                pattern = b"" if present is None else present.tobytes()
                printed = (
                    np.where(values == PRINTED_NAN, np.nan, values) if values.min() == PRINTED_NAN else values
                )
                together.setdefault((split, pattern), (present, {}))[1][name] = printed
        for (split, _), (present, named) in together.items():
            axes = [rows.step, rows.time, rows.epoch, family.position.astype(np.float64)]
            step, time, epoch, position = (a if a is None or present is None else a[present] for a in axes)
            assert step is not None
            self._batches.append(Batch(split, step, named, time, epoch, position))
        names = ", ".join(f"{split}/{name}" for (split, _), (_, named) in together.items() for name in named)
        self._notes.append(
            (family, f"{names}; {how}" if names else "not read: other lines give the same curves")
        )

    def _split(self, family: Lines, key: Key, plain: str) -> str:
        split = split_of(family, key)
        if not split and is_evaluation(family) and measures(family):
            split = split_of(family, measures(family)[0])
        return self._test_split if split == TEST else split if split in (VAL, TRAIN_AVG) else plain

    def _claim(self, family: Lines, split: str, name: str, values: Floats) -> str | None:
        """A name that is taken goes with the line's words before it, unless the curve says nothing new."""
        taken = (
            next(
                (
                    curve
                    for (of, known), curve in self._curves.items()
                    if of == split and known.lower() == name.lower()
                ),
                None,
            )
            if family is not self._lead
            else None
        )
        if taken is not None:
            is_same = len(taken) == len(values) and np.allclose(taken, values, rtol=1e-2)
            if (
                is_same
                or len(values) < 2
                or not names_measure(name)
                or not family.shape.label
                or family.shape.kind == Kind.MEAN_BAR
            ):
                return None
            name = f"{'_'.join(family.shape.label.split()[-3:])}/{name}"
        if (split, name) in self._curves:
            return None
        self._curves[split, name] = values
        return name

    def _add_progress(self, split: str) -> Ints:
        """Adds the draws of a bar that goes on between the points. Gives the positions of the last steps."""
        lead, draws = self._lead, self._axis.draws
        positions = lead.position[changes(self._step)]
        if draws is not None and self._stage.rows.stop == len(self._axis.step):
            draws = draws.take(changes(draws.columns[BATCH]))
            later = draws.take((draws.position > lead.position[-1]) & (draws.columns[BATCH] > self._step[-1]))
            if len(later) and not (np.diff(later.columns[BATCH]) < 0).any():
                time = None
                if self._times and self._times.is_relative and ELAPSED in lead.columns:
                    time = later.columns[ELAPSED] + (self._times.seconds[-1] - lead.columns[ELAPSED][-1])
                self._batches.append(
                    Batch(split, later.columns[BATCH], {}, time, None, later.position.astype(np.float64))
                )
                positions = np.append(positions, later.position)
        return positions[-3:]


def _precedence(family: Lines) -> tuple[bool, int]:
    """A line that states a result names its curve before one that is worked out from batches."""
    return family.shape.kind == Kind.MEAN_BAR, -len(family)


def _with_means(family: Lines) -> Lines:
    """In a summary, the mean of "current (mean)" counts."""
    return family.with_columns(
        {key._replace(is_mean=False): column for key, column in family.columns.items() if key.is_mean}
    )


def _counter_in_words(axis: Axis) -> str:
    if axis.counter is None:
        return "the count of these lines"
    if axis.by_epoch:
        return "the epoch"
    if axis.epoch_start is not None:
        return "its counter, counted on through the epochs"
    return "that of the bar before it" if axis.draws else "its counter"
