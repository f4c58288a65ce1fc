"""From all the lines that say something to runs: which families hold points, and which of them lead."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tuimon.formats.console.points import families, passes
from tuimon.formats.console.points.families import has_counter, has_loss, is_evaluation, measures, split_of
from tuimon.formats.console.runs import steps
from tuimon.formats.console.runs.batches import BatchBuilder, Note, PrintedRun
from tuimon.formats.console.runs.followers import own_words
from tuimon.formats.console.runs.stages import Stage, facts_of, stages_of
from tuimon.formats.console.shapes import (
    BATCH,
    BATCHES,
    EPOCH,
    FOLD,
    STEP,
    Kind,
    Lines,
    all_positions,
    of_kind,
)
from tuimon.formats.console.vocabulary import OVERALL, names_reward
from tuimon.model.arrays import Ints
from tuimon.schema import TEST, TRAIN, VAL

_FEWEST_IN_A_STAGE = 5  # lines
_MANY_STEPS = 50
_MOST_FOLLOWERS = 200
_MOST_WITH_ONE_NAME = 2  # families with no counter that share a measure; more are classes or tasks
_MOST_SETS = 12  # the same, of those that say that they evaluate


@dataclass
class Reading:
    """A file's runs, and for `--explain` what became of each family of lines."""

    runs: list[PrintedRun] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def read_curves(found: Sequence[Lines], *, trusted: bool = False) -> Reading:
    """`trusted` lines were chosen by the user, and need not prove that they hold metrics."""
    everything = families.gather(found)
    reading = Reading(notes=list(_notes_on_the_rest(found, everything)))
    accepted = list(_accepted(everything, reading.notes, trusted=trusted))
    is_counted = any(map(has_counter, everything))
    leaders = _leaders(
        [family for family in accepted if trusted or families.can_lead(family, has_counters_near=is_counted)]
    )
    others = [family for family in accepted if not any(family is leader for leader in leaders)]
    if not leaders:
        reading.notes += [
            Note.unread(family, "it has no step or epoch, and does not recur as a curve") for family in others
        ]
        return reading
    followers = _without_classes(sorted(others, key=len, reverse=True)[:_MOST_FOLLOWERS], reading.notes)
    stages = [stage for leader in leaders for stage in stages_of(steps.axis_of(leader, everything), found)]
    evaluating = all_positions(
        lines
        for lines in (*found, *everything)
        if lines.shape.split in (VAL, TEST) and (BATCH in lines.columns or not lines.metrics)
    )
    openings = [0, *(_opening(before, after, followers) for before, after in pairwise(stages)), np.inf]
    for stage, (start, stop) in zip(stages, pairwise(openings), strict=True):
        own = [family.take((start <= family.position) & (family.position < stop)) for family in followers]
        builder = BatchBuilder(stage, facts_of(stage, found), reading.notes)
        reading.runs.append(builder.build(list(filter(len, own)), evaluating))
    return reading


def _notes_on_the_rest(found: Sequence[Lines], everything: Sequence[Lines]) -> Iterator[Note]:
    """For the lines that are in no family with values."""
    for family in everything:
        if not family.metrics and (has_counter(family) or FOLD in family.columns):
            yield Note.unread(family, "it has no values, but may lend its count to other lines")
    has_boxes = any(
        family.example == lines.example for lines in of_kind(found, Kind.BOXED)[:1] for family in everything
    )
    for lines in of_kind(found, Kind.SETTING):
        yield Note.unread(lines, "it has no values, but may state the total")
    for lines in of_kind(found, Kind.CELLS):
        if not any((family.latest_position(lines.position) == lines.position).any() for family in everything):
            yield Note.unread(lines, "it is a row of one class, or has no header that names a measure")
    for lines in () if has_boxes else of_kind(found, Kind.BOXED):
        yield Note.unread(lines, "it is in no box with a step")


def _accepted(everything: Sequence[Lines], notes: list[Note], *, trusted: bool) -> Iterator[Lines]:
    training = all_positions(filter(_shows_training, everything))
    for family in everything:
        if not family.metrics:
            continue
        if why := None if trusted else families.why_unread(family):
            notes.append(Note.unread(family, why))
        elif parts := [
            part for part in _points_of(family, everything, training) if len(part) and part.metrics
        ]:
            yield from parts
        else:
            notes.append(Note.unread(family, "it follows the batches of a pass, and gives no result of it"))


def _shows_training(family: Lines) -> bool:
    """A score with no counter does not: a booster's script prints those between its models."""
    is_counted = (measures(family) and has_counter(family)) or (family.metrics and STEP in family.columns)
    return bool(is_counted or has_loss(family)) and not (
        is_evaluation(family) or families.sums_up_folds(family)
    )


def _points_of(family: Lines, everything: Sequence[Lines], training: Ints) -> Iterator[Lines]:
    """One row for each point, with a bar's many draws and an evaluation's batches boiled down."""
    kind = family.shape.kind
    parts = [family]
    if BATCHES in family.columns or kind == Kind.MEAN_BAR or _counter_falls(family):
        dated = passes.split_off_evaluation(steps.with_epochs(family, everything))
        parts = dated if kind == Kind.MEAN_BAR or len(dated) > 1 else parts
    elif EPOCH in family.columns:
        parts = passes.split_off_evaluation(family)
    for part in parts:
        if counter := passes.batch_counter(part, training if len(parts) == 1 else parts[0].position):
            results = passes.pass_results(families.without_repeats(part, training), counter)
            yield replace(results, shape=results.shape._replace(kind=Kind.MEAN_BAR))
        elif kind == Kind.MEAN_BAR:
            # Keras has its validation on an epoch's closing line. A table's row needs no such end.
            yield passes.epochs_of_bar(part, ended_only=EPOCH not in part.shape.keys)
        elif kind == Kind.BAR:
            yield passes.steps_of_bar(part)
            yield from passes.stale_results(part)
        else:
            yield from passes.split_off_stale_results(families.without_repeats(part, training))


def _counter_falls(family: Lines) -> bool:
    return any((np.diff(family.columns[key]) < 0).any() for key in (STEP, BATCH) if key in family.columns)


def _leaders(candidates: list[Lines]) -> list[Lines]:
    """The family that follows training most closely, and those of stages before or after it."""
    ranked = sorted(candidates, key=_fitness_to_lead, reverse=True)
    leaders = ranked[:1]
    for family in ranked[1:]:
        first, last = family.position[[0, -1]]
        is_apart = all(last < other.position[0] or other.position[-1] < first for other in leaders)
        if is_apart and has_counter(family) and len(family) >= _FEWEST_IN_A_STAGE and _is_a_stage(family):
            leaders.append(family)
    return sorted(leaders, key=lambda family: family.position[0])


def _trains(family: Lines) -> bool:
    has_reward = any(names_reward(key.name) for key in family.metrics)
    return (has_loss(family) or has_reward) and not is_evaluation(family)


def _is_a_stage(family: Lines) -> bool:
    """A booster may print nothing but its validation."""
    return _trains(family) or (has_loss(family) and STEP in family.columns and len(family) > _MANY_STEPS)


def _fitness_to_lead(family: Lines) -> tuple[bool, bool, bool, int]:
    """A counter, and the word "train", each outweigh a few more lines."""
    says_train = any(split_of(family, key) == TRAIN for key in family.metrics)
    weight = len(family) * (4 if has_counter(family) else 1) * (2 if says_train else 1)
    is_about_training = not is_evaluation(family) and (has_counter(family) or has_loss(family))
    return _trains(family), is_about_training, bool(measures(family)), weight


def _without_classes(followers: list[Lines], notes: list[Note]) -> list[Lines]:
    subjects = [
        (family.shape.split, *measures(family)[:1]) if not has_counter(family) else None
        for family in followers
    ]
    counts = Counter(subject for subject, family in zip(subjects, followers, strict=True) if len(family) > 1)
    kept = []
    for family, subject in zip(followers, subjects, strict=True):
        most = _MOST_SETS if is_evaluation(family) else _MOST_WITH_ONE_NAME
        if subject and counts[subject] > most and not _is_overall(family, followers):
            notes.append(Note.unread(family, "several kinds of line with no step give this measure"))
        else:
            kept.append(family)
    return kept


def _is_overall(family: Lines, others: Sequence[Lines]) -> bool:
    """Whether its line says so, or only lacks the word by which the others name their class."""
    rivals = [
        other for other in others if other is not family and measures(other)[:1] == measures(family)[:1]
    ]
    return OVERALL.issuperset(own_words(family, rivals))


def _opening(before: Stage, after: Stage, followers: Sequence[Lines]) -> float:
    """Where a run begins: at its first step, or at an evaluation that it ran before that."""
    start = int(after.lines.position[0])
    key = EPOCH if after.axis.by_epoch else STEP
    for family in followers:
        if key in family.columns:
            between = (before.lines.position[-1] < family.position) & (family.position < start)
            early = family.position[between & (family.columns[key] <= after.step[0])]
            start = min([start, *early[:1].tolist()])
    return start
