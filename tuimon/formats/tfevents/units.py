"""Tells the tags that count the run's steps from those that count epochs, samples or seconds."""

import numpy as np

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.items import Facts, RereadError
from tuimon.model.arrays import Floats, Ints, Mask
from tuimon.schema import TRAIN

_NEARBY = 256  # points, among which to look for the step that the run is at
_YOUNG = 64  # points, within which a tag may yet turn out to run ahead
_RECENT = 8192  # points, against which it is held
_AHEAD, _FAR_AHEAD = 1.05, 10  # times the usual tag's step
_MOST_FALLS = 0.1  # a share of its points; a tag whose step falls more often is no measure of others
_ESTABLISHED = 8  # points of the usual tag


class StepUnits:
    """Which of one file's tags set the pace of the run, and the step that they have reached.

    A tag that runs ahead shows it only once others have followed. If its points have gone out by then,
    it is noted in `keys_ahead` and the file is read again.
    """

    def __init__(self, dialect: Dialect, own_keys: set[str], keys_ahead: set[str]) -> None:
        self._dialect = dialect
        self._own_keys = own_keys
        self._keys_ahead = keys_ahead
        self._counts = np.empty(0, np.intp)  # of each tag's points
        self._recent: tuple[Ints, Floats] = np.empty(0, np.intp), np.empty(0)  # tags and steps
        self._may_lead = np.empty(0, np.bool_)  # by tag: it may be the one that the others are held against
        self._sets_pace = np.empty(0, np.bool_)  # by tag: its steps are the run's
        self._lead: float | None = None  # the newest such step

    def judge(
        self, keys: list[str], tags: Ints, steps: Floats, by_tag: list[tuple[int, Ints]]
    ) -> list[Facts]:
        """Add to `own_keys` each new tag whose first steps are far behind or ahead of the others'."""
        facts = []
        known = len(self._sets_pace)
        if len(keys) > known:
            self._sets_pace = np.append(self._sets_pace, [self._may_set_pace(key) for key in keys[known:]])
            self._may_lead = np.append(self._may_lead, [self._is_trained(key) for key in keys[known:]])
            self._counts = np.append(self._counts, np.zeros(len(keys) - known, np.intp))
        self._note_tags_ahead(keys, tags, steps, known)
        self._own_keys |= self._keys_ahead
        self._sets_pace[known:] &= np.array([key not in self._keys_ahead for key in keys[known:]], np.bool_)
        for tag, at in by_tag:  # they are numbered in the order in which they first came
            if tag < known or keys[tag] in self._keys_ahead:
                continue
            lead = self._newest_pace(tags[: at[0]], steps[: at[0]])
            if _far_behind(steps[at[0]], lead) or self._falls_behind(tags, steps, at):
                self._own_keys.add(keys[tag])
                self._sets_pace[tag] = False
            elif lead is None and self._dialect.meaning(keys[tag])[2].counts_epochs:
                facts.append(Facts(total_steps=0, steps_are_epochs=True, counts_from_zero=True))
        self._lead = self._newest_pace(tags, steps)
        return facts

    def _note_tags_ahead(self, keys: list[str], tags: Ints, steps: Floats, known: int) -> None:
        counts = np.bincount(tags, minlength=len(keys))
        is_young = (counts > 0) & (self._counts < _YOUNG) & self._sets_pace
        self._counts += counts
        if not is_young.any():
            tags, steps = tags[-_RECENT:], steps[-_RECENT:]
        tags, steps = np.append(self._recent[0], tags), np.append(self._recent[1], steps)
        self._recent = tags[-_RECENT:], steps[-_RECENT:]
        if is_young.any():
            ahead = [tag for tag in _tags_ahead(tags, steps, self._may_lead) if is_young[tag]]
            self._keys_ahead.update(keys[tag] for tag in ahead)
            if any(tag < known for tag in ahead):
                raise RereadError

    def _is_trained(self, key: str) -> bool:
        return self._may_set_pace(key) and self._dialect.meaning(key)[0] in (None, TRAIN)

    def _may_set_pace(self, key: str) -> bool:
        return not self._dialect.meaning(key)[2].own_steps and canonical(key) not in self._dialect.hidden

    def _paced(self, tags: Ints, steps: Floats, points: slice) -> Floats:
        return steps[points][self._sets_pace[tags[points]]]

    def _newest_pace(self, tags: Ints, steps: Floats) -> float | None:
        paced = self._paced(tags, steps, slice(-_NEARBY, None))
        return float(paced[-1]) if len(paced) else self._lead

    def _falls_behind(self, tags: Ints, steps: Floats, at: Ints) -> bool:
        """By its second point, for a tag that is logged as each epoch begins, and so before all others."""
        if len(at) < 2 or steps[at[1]] <= steps[at[0]]:
            return False
        sides = slice(max(at[1] - _NEARBY, 0), at[1]), slice(at[1], at[1] + _NEARBY)
        return all(_far_behind(steps[at[1]], self._paced(tags, steps, side).max(initial=0)) for side in sides)


def _tags_ahead(tags: Ints, steps: Floats, may_lead: Mask) -> set[int]:
    """The tags with a step that the usual tag has not come near, although it was logged before and after."""
    may_lead = may_lead.copy()
    while _mixes_units(steps[at := _points_of_usual_tag(tags, steps, may_lead)]):
        may_lead[tags[at[0]]] = False
    strides = np.diff(steps[at])
    if len(at) < 2 or (strides < 0).mean() > _MOST_FALLS:
        return set()
    ceiling = _AHEAD * steps[at].max() + strides.max(initial=0) + 2
    between, after = slice(at[0], at[-1]), slice(at[-1], None)
    ahead = set(tags[between][steps[between] > ceiling].tolist())
    if len(at) >= _ESTABLISHED:  # a new tag that is far ahead needs no one to follow it
        far_ahead = set(tags[after][steps[after] > _FAR_AHEAD * ceiling].tolist())
        ahead |= {tag for tag in far_ahead if tag not in tags[: at[-1]]}
    return ahead


def _points_of_usual_tag(tags: Ints, steps: Floats, may_lead: Mask) -> Ints:
    """That is one of the frequent tags, in the unit that most of their points count."""
    counts = np.bincount(tags, minlength=len(may_lead)) * may_lead
    if not counts.any():
        return np.empty(0, np.intp)
    top_steps = np.zeros(len(counts))
    np.maximum.at(top_steps, tags, steps)
    frequent = np.flatnonzero(2 * counts >= counts.max())
    frequent = frequent[top_steps[frequent].argsort(kind="stable")]
    points = counts[frequent].cumsum()
    return np.flatnonzero(tags == frequent[points.searchsorted(points[-1] / 2)])


def _mixes_units(steps: Floats) -> bool:
    """Whether one tag's step leaps far ahead for a single point, and then goes on from where it was."""
    before, leap, after = steps[:-2], steps[1:-1], steps[2:]
    return bool(((before < after) & (leap > _FAR_AHEAD * (after + 1))).any())


def _far_behind(step: float, other: float | None) -> bool:
    return other is not None and 2 * step + 2 < other
