"""Puts the lines that lead a log on one step axis, with the help of the epochs and bars round them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tuimon.formats.console.points.families import is_evaluation, measures
from tuimon.formats.console.shapes import (
    BATCH,
    BATCHES,
    ELAPSED,
    EPOCH,
    EPOCHS,
    PROBE_ROWS,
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
from tuimon.model.arrays import Floats, Ints
from tuimon.schema import TEST, VAL

_AGREEMENT = 0.7
_MOST_SOURCES = 12  # of the families that might lend a counter, the largest so many are tried
_NEAR_THE_TOP = 0.8
_THOUSAND = 1000
_EPOCH_ROUNDING = 0.011
_DRAWS_A_SECOND = 2  # a bar with fewer steps than this draws each of them


@dataclass
class Axis:
    """Where each row of a leading family stands."""

    lines: Lines
    step: Floats
    counter: Key | None  # None: the rows are counted
    epoch_length: Floats | None = None  # where the counter starts again each epoch
    epoch_start: Floats | None = None  # and the steps before each row's epoch
    draws: Lines | None = None  # the bar that lent its count, and goes on between the rows
    is_buffered: bool = False  # the rows were printed long after their steps

    @property
    def by_epoch(self) -> bool:
        return self.counter == EPOCH


def with_epochs(lines: Lines, others: Sequence[Lines]) -> Lines:
    """A family with no epoch of its own takes that of the lines which change as its passes do."""
    if EPOCH in lines.columns:
        return lines
    counter = lines.first_of(BATCH, STEP)
    moves = np.diff(lines.columns[counter]) if counter else np.zeros(0)
    best, best_fit = None, (0.0, 0.0, False, False)
    for source in _largest([other for other in others if EPOCH in other.columns and other is not lines]):
        # A heading comes before its epoch's lines, and a summary after them.
        named = source.columns[EPOCH]
        comes_first = source.position[0] < lines.position[0] or (not source.metrics and named[0] > 1)
        rows = source.latest(lines.position) + (not comes_first)
        epoch = np.append(named, named[0] - 1 if comes_first else named[-1] + 1)[rows]
        if comes_first and share(changes(rows)) > _AGREEMENT:
            # With a heading for each line, one that has none before a new count from 2 is that count's first.
            following = named.take(rows + 1, mode="clip")
            epoch[~changes(rows) & last_of_each(changes(rows)) & (following == 2) & (epoch > 2)] = 1
        turns = np.diff(np.floor(epoch)) != 0
        if (moves < 0).any():
            falls = (moves < 0) | (turns & (moves == 0))  # a pass may have only one line
            explained = share(np.diff(epoch)[falls] > 0)
            agreement = min(share(falls[turns]), 2 * share(turns[falls]))
        else:
            agreement = explained = 1.0 if turns.any() or comes_first else 0.0
        fit = (round(agreement, 1), round(explained, 1), bool(comes_first), EPOCHS in source.columns)
        if agreement >= _AGREEMENT and fit > best_fit:
            totals = {EPOCHS: source.columns[EPOCHS].take(rows, mode="clip")} if fit[-1] else {}
            best, best_fit = {EPOCH: epoch, **totals}, fit
    return lines.with_columns(best) if best else lines


def _largest(families: list[Lines]) -> list[Lines]:
    return sorted(families, key=len, reverse=True)[:_MOST_SOURCES]


def axis_of(lines: Lines, others: Sequence[Lines]) -> Axis:
    if _starts_again_each_round(lines, others):
        lines = lines.without(*TOTAL_OF, *TOTAL_OF.values())
        return Axis(lines, _counted(lines), None)
    draws = None
    if _own_counter(lines) is None and not _has_an_epoch_a_row(with_epochs(lines, others)):
        lines, draws = _with_borrowed_counter(lines, others)
    if draws is None and _own_counter(lines) is None and (buffered := _buffered_beside_a_bar(lines, others)):
        return buffered
    lines = with_epochs(lines, others)
    counter = _own_counter(lines)
    if counter is None:
        epoch = lines.columns.get(EPOCH)
        if epoch is not None and (_has_an_epoch_a_row(lines) or share(changes(epoch)) > _AGREEMENT):
            return Axis(lines, epoch, EPOCH)
        return Axis(lines, _counted(lines), None)
    lines = lines.with_columns({counter: _unrounded(lines.columns[counter])})
    if EPOCH not in lines.columns:
        lines = _with_counted_epochs(lines, counter)
    if _starts_again(lines, counter):
        return _unrolled(lines, counter)
    return Axis(lines, lines.columns[counter], counter, draws=draws)


def _starts_again_each_round(lines: Lines, others: Sequence[Lines]) -> bool:
    """As a federated client's epochs do, under a heading such as "Round 2"."""
    has_rounds = any(
        other.shape.label == "round" and not other.metrics and len(other) > 1 for other in others
    )
    return has_rounds and EPOCH in lines.columns and bool((np.diff(lines.columns[EPOCH]) < 0).any())


def _unrounded(count: Floats) -> Floats:
    """600, 800, 1K, 1K, 1K, 2K: the first steps give the stride, if all the others round to it."""
    if len(count) < 2 or not 0 < count[1] - count[0] < _THOUSAND or count[-1] % _THOUSAND:
        return count
    even: Floats = count[0] + (count[1] - count[0]) * np.arange(len(count))
    is_rounded = (count % _THOUSAND == 0) & (np.abs(even - count) <= _THOUSAND / 2)
    return even if np.where(even < _THOUSAND, even == count, is_rounded).all() else count


def _counted(lines: Lines) -> Floats:
    """From 1, and from 1 again where the epoch goes back to the first."""
    count = np.arange(1.0, len(lines) + 1)
    epoch = lines.columns.get(EPOCH)
    if epoch is None:
        return count
    anew = np.append(True, (epoch[1:] < epoch[:-1]) & (epoch[1:] <= epoch[0]))
    count -= np.maximum.accumulate(np.where(anew, count - 1, 0))
    return count


def _has_an_epoch_a_row(lines: Lines) -> bool:
    epoch = lines.columns.get(EPOCH)
    return epoch is not None and not (epoch % 1).any() and share(changes(epoch)) > _AGREEMENT


def _own_counter(lines: Lines) -> Key | None:
    """Of two, the one that falls less often. One that stands still as the epochs go by is their length."""
    usable = []
    for key in (STEP, BATCH):
        count = lines.columns.get(key)
        if count is not None and not np.isnan(count).any():
            moves = np.diff(count[:PROBE_ROWS])
            if not len(moves) or moves.any():
                usable.append((int(np.count_nonzero(moves < 0)), key == BATCH, key))
    return min(usable)[2] if usable else None


def _with_borrowed_counter(lines: Lines, others: Sequence[Lines]) -> tuple[Lines, Lines | None]:
    """Each row takes the count of the latest bar or line, from the family whose count moves with the rows."""
    best, best_fit = None, (0.0, False)
    lenders = [other for other in others if other.shape.split not in (VAL, TEST) and other is not lines]
    for source in _largest(list(filter(_own_counter, lenders))):
        counter = _own_counter(source)
        if counter is None or (measures(source) and is_evaluation(source)):
            continue
        source = _main_bar(source, lines.position) if BATCHES in source.columns else source
        rows = rows_beside(source, lines.position)
        if not len(source) or share(rows < 0) > 1 - _AGREEMENT:
            continue
        moves = np.diff(source.columns[counter][rows.clip(0)])
        fit = (round(share(moves > 0), 1) if len(moves) else 1.0, TOTAL_OF[counter] in source.columns)
        if fit[0] >= 1 / 2 and fit > best_fit:
            best, best_fit = (source, rows.clip(0), counter), fit
    if best is None:
        return lines, None
    source, rows, counter = best
    lent = {counter, TOTAL_OF[counter], EPOCH, EPOCHS, ELAPSED, REMAINING} - lines.columns.keys()
    columns = {key: column[rows] for key, column in source.columns.items() if key in lent}
    return lines.with_columns(columns), source if source.shape.kind == Kind.BAR else None


def _buffered_beside_a_bar(lines: Lines, others: Sequence[Lines]) -> Axis | None:
    """Standard output may come in bursts, long after the bar's steps. Lines that are printed at even
    intervals from the start, as their fractions of an epoch show, can still be put at their steps."""
    epoch = lines.columns.get(EPOCH)
    bars = [other for other in others if other.shape.kind == Kind.BAR and BATCHES in other.columns]
    if epoch is None or not (epoch % 1 > 0).any() or not bars:
        return None
    nth = np.arange(1.0, len(lines) + 1)
    draws = _main_bar(
        max(bars, key=lambda bar: bar.latest(lines.position[-1:])[0] >= 0 and len(bar)), lines.position
    )
    if not len(draws) or not (np.abs(epoch - nth * epoch[-1] / len(lines)) <= _EPOCH_ROUNDING).all():
        return None
    count = draws.columns[BATCH]
    shown = count[draws.latest(lines.position).clip(0)]
    interval = np.floor((shown / nth).min())
    ends = last_of_each(changes(shown))
    if not interval >= 1 or not (shown[ends] < (nth[ends] + 2) * interval).all():
        return None
    rows = np.maximum.accumulate(count).searchsorted(nth * interval).clip(max=len(draws) - 1)
    lent = {key: draws.columns[key][rows] for key in (BATCHES, ELAPSED) if key in draws.columns}
    return Axis(lines.with_columns(lent), nth * interval, BATCH, draws=draws, is_buffered=True)


def rows_beside(source: Lines, positions: Ints) -> Ints:
    """The row before each position. A quick bar lags, but is drawn afresh just after a line is printed."""
    rows = source.latest(positions)
    if source.shape.kind != Kind.BAR or ELAPSED not in source.columns or not len(source):
        return rows
    following = (rows + 1).clip(max=len(source) - 1)
    elapsed, count = source.columns[ELAPSED], source.columns[BATCH]
    is_fresh = (
        np.isin(elapsed[following] - elapsed[rows], (0, 1)) & (count[following] >= count[rows]) & (rows >= 0)
    )
    is_quick = count[following] > _DRAWS_A_SECOND * elapsed[following]
    return np.where(is_fresh & is_quick, following, rows)


def _main_bar(bars: Lines, positions: Ints) -> Lines:
    """Bars with no description are one family. Those for loading and evaluating have other totals."""
    rows = bars.latest(positions)
    totals, counts = np.unique(bars.columns[BATCHES][rows[rows >= 0]], return_counts=True)
    usual = totals[(counts >= counts.max(initial=0) / 4)]
    return bars.take(np.isin(bars.columns[BATCHES], usual))


def _with_counted_epochs(lines: Lines, counter: Key) -> Lines:
    """Where nothing names the epoch, a counter that keeps falling from the same height goes round epochs."""
    count = lines.columns[counter]
    falls = np.append(False, count[1:] < count[:-1])
    at = np.flatnonzero(falls)
    if not len(at) or share(count[at - 1] >= _NEAR_THE_TOP * count.max()) < _AGREEMENT:
        return lines
    # A new model's measure goes back to where the last one's began. Between epochs it carries on.
    values = next((lines.columns[key] for key in measures(lines)), np.zeros(len(lines)))
    from_start, from_end = (np.abs(values[at] - values[rows]) for rows in (np.append(0, at[:-1]), at - 1))
    if counter == BATCH:
        goes_on = share(2 * from_start < from_end) <= 1 / 2
    else:
        goes_on = len(at) > 1 and 2 * from_end[0] < from_start[0] and share(2 * from_start < from_end) < 1 / 2
    return lines.with_columns({EPOCH: falls.cumsum() + 1.0}) if goes_on else lines


def _starts_again(lines: Lines, counter: Key) -> bool:
    epoch = lines.columns.get(EPOCH)
    if epoch is None or np.isnan(epoch).any():
        return False
    count = lines.columns[counter]
    rises = np.flatnonzero(np.diff(np.floor(epoch)) > 0)
    if len(rises):
        moves = count[rises + 1] - count[rises]
        # Where only some lines are kept, one from late in an epoch may follow one from early in the last.
        return share(moves <= 0) > 1 / 2 or (TOTAL_OF[counter] in lines.columns and share(moves < 0) >= 1 / 4)
    # In the first epoch it is a guess. An epoch that is a fraction, or follows the step, is only a remark.
    keys = lines.shape.keys
    follows = EPOCH in keys and counter in keys and keys.index(EPOCH) > keys.index(counter)
    return TOTAL_OF[counter] in lines.columns and not (follows or (epoch % 1).any())


def _unrolled(lines: Lines, counter: Key) -> Axis:
    """Counts on through the epochs, each as long as it says, or else as the longest."""
    count, epoch = lines.columns[counter], np.floor(lines.columns[EPOCH])
    starts = changes(epoch)
    longest = count.max() + (count.min() == 0)
    stated = lines.columns.get(TOTAL_OF[counter], np.full(len(lines), np.nan))[last_of_each(starts)]
    reached = count[last_of_each(starts)]
    lengths = np.where(np.isnan(stated), longest, np.maximum(stated, reached))
    epochs = epoch[starts]
    offsets = [max(epochs[0] - min(epochs.min(), 1), 0) * lengths[0]]
    seen = {epochs[0]: offsets[0]}
    for (before, now), length in zip(pairwise(epochs.tolist()), lengths.tolist(), strict=False):
        ahead = max(offsets[-1] + (now - before) * length, 0)
        offsets.append(ahead if now > before else seen.get(now, ahead))
        seen[now] = offsets[-1]
    stretch = starts.cumsum() - 1
    start = np.array(offsets)[stretch]
    return Axis(lines, start + count, counter, lengths[stretch], start)
