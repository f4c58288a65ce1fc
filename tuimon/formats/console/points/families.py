"""Gathers the shapes that one print statement makes, and tells those with metrics from junk."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuimon.formats.console.points.blocks import read_boxes, read_tables
from tuimon.formats.console.shapes import (
    BATCH,
    COUNT,
    COUNTS,
    EPOCH,
    FOLD,
    MOSTLY,
    PROBE_ROWS,
    RANK,
    STEP,
    STEPS,
    Key,
    Kind,
    Lines,
    all_positions,
    changes,
    last_of_each,
    merge,
    of_kind,
    share,
)
from tuimon.formats.console.vocabulary import (
    names_loss,
    names_measure,
    names_rate_or_norm,
    names_result,
    names_time,
)
from tuimon.model.arrays import Floats, Ints
from tuimon.schema import TEST, TRAIN, VAL

COUNTERS = (STEP, BATCH, EPOCH)
_FEWEST_TO_RECUR = 3
_FEWEST_UNKNOWN = 5  # lines, where no name is a known loss or score
_FEWEST_IN_A_RERUN = 5  # lines of training
_MOST_MODELS = 50  # whose results one file gives
_TREND = 0.6  # the rank correlation of a curve with time


def gather(found: Sequence[Lines]) -> list[Lines]:
    """Families, by first appearance. Optional values and trailing remarks make no new family."""
    plain = of_kind(found, Kind.PAIRS, Kind.BAR, Kind.MEAN_BAR)
    repeated = _after_recaps(all_positions(of_kind(found, Kind.RECAP)), plain)
    alike: dict[object, list[Lines]] = {}
    for lines in (*plain, *read_tables(found), *read_boxes(found)):
        kept = lines.take(~np.isin(lines.position, repeated)) if len(repeated) else lines
        if len(kept):
            alike.setdefault(_identity(kept), []).append(kept)
    families = [_with_count_as_step(_of_one_rank(merge(parts))) for parts in alike.values()]
    phases = of_kind(found, Kind.PHASE)
    families = [part for family in families for part in _by_phase(family, phases)]
    return sorted(families, key=lambda family: family.position[0])


def _by_phase(family: Lines, phases: Sequence[Lines]) -> list[Lines]:
    """One statement may print each split's result, under a line that names the split."""
    known = measures(family)
    is_unmarked = known and not family.shape.split and not any(key.split for key in known)
    if len(phases) < 2 or not is_unmarked or STEP in family.columns or BATCH in family.columns:
        return [family]
    marks = np.array([phase.latest_position(family.position) for phase in phases])
    nearest = marks.argmax(axis=0)
    is_headed = marks.max(axis=0) > np.append(-1, family.position[:-1])
    if share(is_headed) < MOSTLY or share(nearest[1:] != nearest[:-1]) < 1 / 2:
        return [family]
    parts = (as_split(family.take(nearest == n), phase.shape.split) for n, phase in enumerate(phases))
    return list(filter(len, parts))


def _after_recaps(recaps: Ints, plain: Sequence[Lines]) -> Ints:
    """The positions of the lines in which a booster prints its best step again."""
    positions = all_positions(plain if len(recaps) else ())
    following = positions.searchsorted(recaps)
    return positions[following[following < len(positions)]]


def _identity(lines: Lines) -> object:
    shape = lines.shape
    counters = tuple(key for key in (*COUNTERS, COUNT) if key in lines.columns)
    if shape.kind != Kind.PAIRS:  # a bar is first drawn with no values
        return shape.kind, shape.label, shape.split, EPOCH in counters
    known = measures(lines)
    of_training = [key for key in known if key.split in ("", TRAIN)]
    losses = [key for key in of_training if names_loss(key.name)]
    return shape.label, shape.split, counters, tuple((losses or of_training or known or lines.metrics)[:1])


def measures(lines: Lines) -> list[Key]:
    return [key for key in lines.metrics if names_measure(key.name)]


def split_of(lines: Lines, key: Key) -> str:
    return key.split or lines.shape.split


def is_evaluation(lines: Lines) -> bool:
    return all(split_of(lines, key) in (VAL, TEST) for key in measures(lines) or lines.metrics)


def evaluates_at_a_step(lines: Lines) -> bool:
    return STEP in lines.columns and is_evaluation(lines)


def has_counter(lines: Lines) -> bool:
    return any(key in lines.columns for key in COUNTERS)


def _of_one_rank(lines: Lines) -> Lines:
    """The lowest rank whose measure moves. In a pipeline, all but the last print a constant."""
    ranks = lines.columns.get(RANK)
    if ranks is None or not (ranks != ranks[0]).any():
        return lines
    ranks = np.nan_to_num(ranks, nan=-1)
    known, counts = np.unique(ranks, return_counts=True)
    known = known[2 * counts >= counts.max()]
    for key in measures(lines)[:1]:
        column = lines.columns[key]
        moving = (rank for rank in known if changes(column[ranks == rank])[1:].any())
        positive = (rank for rank in known if column[ranks == rank][0] > 0)
        return lines.take(ranks == next(moving, next(positive, known[0])))
    return lines.take(ranks == known[0])


def _with_count_as_step(lines: Lines) -> Lines:
    """A whole number that rises from line to line is the step, whatever the word for it."""
    count = lines.columns.get(COUNT)
    if count is None:
        return lines
    rest = lines.without(COUNT, COUNTS)
    if STEP in lines.columns or BATCH in lines.columns or np.isnan(count).any():
        return rest
    moves = np.diff(count[:PROBE_ROWS])
    if share(moves[moves != 0] > 0) < MOSTLY * 0.75 or share(moves != 0) < 1 / 8:
        return rest
    totals = {STEPS: lines.columns[COUNTS]} if COUNTS in lines.columns else {}
    return rest.with_columns({STEP: count, **totals})


def without_repeats(lines: Lines, training: Ints) -> Lines:
    """Two logging handlers print each line twice, and so do ranks that share their figures."""
    has_step = STEP in lines.columns or BATCH in lines.columns
    figures = (has_step and measures(lines)) or lines.metrics
    new = lines.changes_in((*COUNTERS, *figures))
    if evaluates_at_a_step(lines):  # with training between, it is the result of a rerun with the same seed
        new[1:] |= np.diff(training.searchsorted(lines.position)) >= _FEWEST_IN_A_RERUN
    # With no step, a value may well come twice; only doing so throughout shows a second handler.
    comes_once = last_of_each(new)[new][:-1]  # the newest value may yet come again
    return lines.take(new) if has_step or share(comes_once) < 1 - MOSTLY else lines


def why_unread(lines: Lines) -> str | None:
    """Why a family is taken to hold no metrics."""
    known = measures(lines)
    figures = known or [key for key in lines.metrics if not names_time(key.name)]
    if not figures:
        return "it has no values but times" if lines.metrics else "it has no values"
    if sums_up_folds(lines):
        return "it sums up a fold"
    moving = [key for key in figures if changes(lines.columns[key][:PROBE_ROWS])[1:].any()]
    counts = lines.changes_in(COUNTERS)[1:].any()
    if known:
        is_test = split_of(lines, known[0]) == TEST and not has_loss(lines)  # one seed gives one result
        may_repeat = (is_test and len(lines) < _FEWEST_TO_RECUR) or evaluates_at_a_step(lines)
        is_fixed = len(lines) > 1 and not (moving or counts or may_repeat)
        recurs = has_counter(lines) or (len(lines) >= _FEWEST_UNKNOWN and is_evaluation(lines))
        is_whole = not recurs and not any((lines.columns[key] % 1 > 0).any() for key in known)
        return "its values never change" if is_fixed else "it has only whole numbers" if is_whole else None
    # These belong to the step before them, and need no counter of their own.
    is_result = is_evaluation(lines) or all(names_rate_or_norm(key.name) for key in figures)
    if not (is_result or STEP in lines.columns or EPOCH in lines.columns or lines.shape.kind == Kind.BAR):
        return "it has no step or epoch, and no name of a loss or a score"
    if len(lines) < _FEWEST_UNKNOWN or not (counts or is_result):
        return "it has no name of a loss or a score, and does not recur as the step rises"
    if not any((lines.columns[key][:PROBE_ROWS] % 1 > 0).any() for key in moving):
        return "it has no name of a loss or a score, and no fraction that changes"
    return None


def sums_up_folds(lines: Lines) -> bool:
    is_unplaced = FOLD in lines.columns and not has_counter(lines) and not is_evaluation(lines)
    return is_unplaced and bool(changes(lines.columns[FOLD]).all())


def can_lead(lines: Lines, *, has_counters_near: bool) -> bool:
    """Whether a family alone is proof of training. Settings and results also look like `loss: 0.5`."""
    if has_counter(lines):
        return True
    known = measures(lines)
    if not has_counters_near and len(lines) <= _MOST_MODELS and all(names_result(key.name) for key in known):
        # They may be the results of several models, which come in no order.
        return len(lines) >= _FEWEST_UNKNOWN and any(_has_trend(lines.columns[key]) for key in known[:1])
    return (len(lines) >= _FEWEST_TO_RECUR and bool(known)) or (len(lines) > 1 and has_loss(lines))


def _has_trend(values: Floats) -> bool:
    ranks = np.unique(values, return_inverse=True)[1]
    return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _TREND)


def has_loss(lines: Lines) -> bool:
    return any(names_loss(key.name) for key in lines.metrics)


def as_split(lines: Lines, split: str) -> Lines:
    return replace(lines, shape=lines.shape._replace(split=split))
