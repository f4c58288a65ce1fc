"""Lines that follow a pass through the data: which draws of a bar are points, and what a pass's result is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuimon.formats.console.points.families import as_split, is_evaluation, measures, split_of
from tuimon.formats.console.shapes import (
    BATCH,
    BATCHES,
    ELAPSED,
    EPOCH,
    REMAINING,
    STEP,
    TOTAL_OF,
    Key,
    Kind,
    Lines,
    changes,
    last_of_each,
    share,
)
from tuimon.formats.console.vocabulary import names_loss
from tuimon.model.arrays import Floats, Ints, Mask
from tuimon.schema import TEST, TRAIN_AVG, VAL

_SETTLING = 0.25  # a running mean moves by less than this at a pass's end, against its start
_FEWEST_TO_SETTLE = 8
_FEWEST_WITHOUT = 3  # draws
_SELDOM = 1 / 3  # of the lines


def pass_starts(lines: Lines, counter: Key = BATCH) -> Mask:
    count = lines.columns.get(counter, np.zeros(len(lines)))
    starts = np.append(True, count[1:] < count[:-1])[: len(lines)]
    for key in (EPOCH, TOTAL_OF[counter]):
        if key in lines.columns:
            starts |= changes(np.floor(lines.columns[key]))
    return starts


def has_values(lines: Lines) -> Mask:
    present = np.zeros(len(lines), np.bool_)
    for key in measures(lines) or lines.metrics:
        present |= ~np.isnan(lines.columns[key])
    return present


def split_off_evaluation(lines: Lines) -> list[Lines]:
    """One statement may print both passes of an epoch. The one that is shorter and comes second evaluates."""
    if lines.shape.split:
        return [lines]
    if counter := next((key for key in (BATCH, STEP) if TOTAL_OF[key] in lines.columns), None):
        return _split_by_total(lines, counter)
    counter = lines.first_of(BATCH, STEP)
    return _split_by_length(lines, counter) if counter and EPOCH in lines.columns else [lines]


def _split_by_total(lines: Lines, counter: Key) -> list[Lines]:
    total, starts = lines.columns[TOTAL_OF[counter]], pass_starts(lines, counter)
    is_short = total[starts] < total[0]
    if EPOCH in lines.columns:
        is_second = is_short & ~changes(lines.columns[EPOCH][starts])
    else:
        is_second = is_short & ~np.roll(is_short, 1)
        is_second &= is_second.sum() == is_short.sum()
    is_second &= ~_restarts(lines, counter, starts)
    if not is_second.any():
        return [lines]
    second = is_second[starts.cumsum() - 1]
    split = VAL if is_second.sum() > 1 or len(is_second) == 2 else TEST
    return [lines.take(~second), as_split(lines.take(second), split)]


def _restarts(lines: Lines, counter: Key, starts: Mask) -> Mask:
    """The pass with which training starts again on a larger batch: the first length never comes back, and
    its last pass broke off, or later epochs have the new length."""
    count, totals = lines.columns[counter], lines.columns[TOTAL_OF[counter]][starts]
    restarts = np.zeros(len(totals), np.bool_)
    last = len(totals) - 1 - (totals == totals[0])[::-1].argmax()
    if last + 1 < len(totals):
        done = count[starts.cumsum() - 1 == last]
        broke_off = len(done) > 1 and done[-1] + 2 * np.diff(done).max() < totals[0]
        epochs = lines.columns.get(EPOCH, np.zeros(len(lines)))[starts]
        restarts[last + 1] = broke_off or (totals[epochs > epochs[last + 1]] == totals[last + 1]).any()
    return restarts


def _split_by_length(lines: Lines, counter: Key) -> list[Lines]:
    """With no totals, such a pass is told from a restart only if nearly every epoch has one."""
    starts = pass_starts(lines, counter)
    last_counts = lines.columns[counter][last_of_each(starts)]
    opens_epoch = changes(lines.columns[EPOCH][starts])
    is_second = ~opens_epoch & (2 * last_counts < np.roll(last_counts, 1))
    if is_second.sum() < max(opens_epoch.sum() - 1, 2):
        return [lines]
    second = is_second[starts.cumsum() - 1]
    return [lines.take(~second), pass_results(as_split(lines.take(second), VAL), counter)]


def steps_of_bar(bar: Lines) -> Lines:
    """One draw for each step. A bar is drawn when its count moves, and again when its values are set."""
    valued = has_values(bar)
    starts = pass_starts(bar)
    moved = starts | changes(bar.columns[BATCH])
    stepwise = [key for key in bar.metrics if not _is_stale(bar, key)]
    fresh = valued & bar.changes_in(stepwise)
    count, total = bar.columns[BATCH], bar.columns.get(BATCHES, np.nan)
    if known := [key for key in measures(bar) if key in stepwise]:
        # Once a pass is over, a new learning rate is no new step.
        fresh &= moved | (count != total) | bar.changes_in(known)
    visit = moved.cumsum() - 1  # the draws at one count
    is_last = last_of_each(moved)
    # A second draw at a count, with the same values, is a step whose values round to the same.
    ends_pass = last_of_each(starts) | (count == total)
    steady = is_last & ~moved & valued & ~ends_pass & (np.bincount(visit, fresh) == 0)[visit]
    kept = fresh | steady if share(~moved[fresh]) > 1 / 2 else fresh
    # A quick loop sets values several times between two moves of the count.
    nth = kept.cumsum() - (kept.cumsum() - kept)[moved][visit] - 1
    room = np.append(np.diff(count[moved]), np.inf)[visit]
    in_visit = np.bincount(visit, kept)[visit]
    surplus = np.where(room > 0, in_visit - room, 0).clip(0)
    kept &= nth >= surplus
    count = np.fmin(count + nth - surplus, total)
    return bar.with_columns({BATCH: count}).without(*set(bar.metrics) - set(stepwise)).take(kept)


def _is_stale(bar: Lines, key: Key) -> bool:
    """A bar of training goes on showing the results of the last evaluation or epoch."""
    if split_of(bar, key) in (VAL, TEST) or key.name.endswith("_epoch"):
        return True
    # A value that is set between passes is missing until the first ends, then changes once a pass at most.
    column = bar.columns[key]
    if BATCHES not in bar.columns or not np.isnan(column[:_FEWEST_WITHOUT]).all():
        return False
    first, starts = np.isnan(column).argmin(), pass_starts(bar)
    is_late = starts[1 : first + 1].any() or bar.columns[BATCH][first] == bar.columns[BATCHES][first]
    return bool(is_late and changes(column)[first:].sum() <= starts.sum())


def stale_results(bar: Lines) -> Iterator[Lines]:
    """Those results, each once, as a family for each split."""
    by_split: dict[str, dict[Key, Floats]] = {}
    for key in bar.metrics:
        if _is_stale(bar, key):
            split = key.split if key.split in (VAL, TEST) else TRAIN_AVG
            by_split.setdefault(split, {})[Key(key.name.removesuffix("_epoch"), split)] = bar.columns[key]
    for columns in by_split.values():
        shown = Lines(bar.shape._replace(kind=Kind.MEAN_BAR), bar.example, bar.position, columns)
        shown = shown.take(has_values(shown))
        yield shown.take(shown.changes_in(columns))


def split_off_stale_results(lines: Lines) -> list[Lines]:
    """A step's line too may go on giving the last validation loss, which is a point only where it is new."""
    losses = [key for key in lines.metrics if names_loss(key.name)]
    moving = [key for key in losses if share(changes(lines.columns[key])) > _SELDOM]
    if not moving or not any(key.split == VAL and key not in moving for key in losses):
        return [lines]
    return [lines.without(*(key for key in lines.metrics if _is_stale(lines, key))), *stale_results(lines)]


def epochs_of_bar(bar: Lines, *, ended_only: bool) -> Lines:
    """The last draw of each pass, for a bar whose values are the means of the pass so far."""
    bar = bar.take(has_values(bar))
    ends = last_of_each(pass_starts(bar))
    if ended_only and BATCHES in bar.columns:
        whole = ends & ~(bar.columns[BATCH] < bar.columns[BATCHES])
        ends = whole if whole.any() else ends
    return bar.take(ends).without(BATCH, BATCHES, ELAPSED, REMAINING)


def batch_counter(lines: Lines, training: Ints) -> Key | None:
    """The counter by which a family follows evaluations batch by batch. `training` is where the rest are."""
    if not is_evaluation(lines):
        return None
    if lines.shape.kind != Kind.PAIRS:
        return BATCH
    in_a_row = np.diff(training.searchsorted(lines.position)) == 0
    for key in (BATCH, STEP):
        if key in lines.columns:
            count = lines.columns[key]
            has_total = TOTAL_OF[key] in lines.columns
            goes_on = share(in_a_row & (np.diff(count) > 0)) > 1 / 3
            is_alone = not len(training) and key == STEP and (np.diff(count) >= 0).all()
            is_pass = goes_on and not is_alone and (has_total or not in_a_row.all())
            if is_pass or (has_total and key == BATCH and count.max() <= 1):
                return key
    return None


def pass_results(lines: Lines, counter: Key) -> Lines:
    """The mean on the last batch's line. A value of one batch is no result."""
    lines = lines.take(has_values(lines))
    starts = pass_starts(lines, counter)
    ends = last_of_each(starts)
    columns = {key: column for key, column in lines.columns.items() if key.name.startswith("@")}
    for key in measures(lines):
        mean = lines.columns.get(key._replace(is_mean=True))
        if mean is not None or lines.shape.kind == Kind.MEAN_BAR or _settles(lines.columns[key], starts):
            columns[key] = lines.columns[key] if mean is None else mean
    if TOTAL_OF[counter] in lines.columns:
        ends &= lines.columns[counter] + 1 >= lines.columns[TOTAL_OF[counter]]
    results = replace(lines, columns=columns).take(ends)
    return results.without(counter, TOTAL_OF[counter], ELAPSED, REMAINING)


def _settles(values: Floats, starts: Mask) -> bool:
    """Whether the first pass looks like a running mean."""
    first = values[: np.append(np.flatnonzero(starts), len(starts))[1]]
    moves = np.abs(np.diff(first[changes(first)]))
    if len(moves) < _FEWEST_TO_SETTLE:
        return False
    quarter = len(moves) // 4
    return bool(moves[-quarter:].mean() < _SETTLING * moves[:quarter].mean())
