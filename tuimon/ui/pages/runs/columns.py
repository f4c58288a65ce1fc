"""What the table of runs can say of a run or a group, and how each column sorts."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tuimon.analysis import humanize
from tuimon.analysis.metrics import figures
from tuimon.analysis.metrics.configs import spell
from tuimon.analysis.metrics.importance import main_metric
from tuimon.analysis.sweep.groups import RunGroup, settings_of
from tuimon.analysis.sweep.ranking import Standing
from tuimon.model.run import Run
from tuimon.model.state import State
from tuimon.report.wording import phrases
from tuimon.report.wording.comparison import mean_and_spread
from tuimon.report.wording.jobs import job_cell
from tuimon.text import in_natural_order
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap, join, shorten, words
from tuimon.ui.drawing.palette import BAD, BOLD, MUTED, PLAIN, WARNING, ink
from tuimon.ui.drawing.shapes import bar
from tuimon.ui.pages.runs.listing import BEHIND, Listing
from tuimon.ui.parts.health.header import Badge, badge
from tuimon.ui.parts.health.notices import alert_style
from tuimon.ui.state.session import ViewerSession

_WORST_FIRST = (
    *(State.FAILED, State.DEAD, State.STALLED, State.DISCONNECTED, State.RUNNING, State.STOPPED),
    *(State.QUEUED, State.FINISHED, State.UNKNOWN),
)
_MISSING = [Span("–", MUTED)]
_LONGEST_NOTE = 30


class RunColumn(NamedTuple):
    """One thing that the table says of each row."""

    id: str
    title: str
    cell: Callable[[RunGroup], Line]
    order: Callable[[RunGroup], Any] | None = None  # what it gives for a row is None, or comparable
    right: bool = False


class RunColumns:
    """Makes the columns for a table of some width. A `brief` one has no room for states' words and bars."""

    def __init__(self, session: ViewerSession, listing: Listing, width: int, *, brief: bool) -> None:
        self._session, self._listing, self._standings = session, listing, listing.standings
        self._assess = session.assessment
        self._width, self._brief = width, brief

    def name(self, labels: Mapping[str, str], colours: Mapping[str, str]) -> RunColumn:
        """`labels` are by name, and `colours` by run id."""
        prefs = self._session.prefs

        def cell(row: RunGroup) -> Line:
            label = labels[row.name]
            slot = min((prefs.picked[run.id] for run in row.runs if run.id in prefs.picked), default=None)
            noted = words(" ✎" if any(run.id in prefs.notes for run in row.runs) else "")
            if slot is not None:
                letter, colour = palette.of_run(slot)
                return [Span(f"{letter} {label}", ink(colour, bold=True)), *noted]
            style = ink(colours[row.runs[0].id]) if row.runs[0].id in colours else PLAIN
            is_selected = any(run.id == self._session.focus for run in row.runs)
            return [gap(2), Span(label, style + BOLD if is_selected else style), *noted]

        places = self._listing.settings.places
        return RunColumn(
            "run", "  group" if prefs.is_grouped else "  run", cell, lambda row: places[row.runs[0].id]
        )

    def state(self) -> RunColumn:
        def gravity(row: RunGroup) -> int:
            return min(_WORST_FIRST.index(self._assess(run).state) for run in row.runs)

        title = "runs" if self._session.prefs.is_grouped else " " if self._brief else "state"
        return RunColumn("state", title, self._state, gravity)

    def progress(self) -> RunColumn:
        title = "done" if self._brief else "progress"
        return RunColumn(
            "progress", title, self._progress, lambda row: min(map(_advance, row.runs)), self._brief
        )

    def eta(self) -> RunColumn:
        def seconds(row: RunGroup) -> float | None:
            return max((eta.seconds for run in row.runs if (eta := self._assess(run).eta)), default=None)

        def cell(row: RunGroup) -> Line:
            return [] if (left := seconds(row)) is None else [Span(humanize.duration(left))]

        return RunColumn("eta", "ETA", cell, seconds, right=True)

    def job(self) -> RunColumn:
        now = self._session.frame.now
        return RunColumn("job", "job", lambda row: words(shorten(job_cell(row.runs[0], now), 16)))

    def alerts(self) -> RunColumn:
        def cell(row: RunGroup) -> Line:
            if not (kinds := self._listing.troubles_of(row)):
                return []
            first, *more = sorted(kinds, key=lambda kind: kind == BEHIND)
            styles = {
                str(alert.kind): alert_style(alert) for run in row.runs for alert in self._assess(run).alerts
            }
            style = styles.get(first, WARNING if first in (BEHIND, State.STALLED) else BAD)
            return [Span(f"{first} +{len(more)}" if more else first, style)]

        return RunColumn("alerts", "alerts", cell, lambda row: -len(self._listing.troubles_of(row)))

    def metric(self, key: str) -> RunColumn:
        """In that which ranks the table, a run that lacks it shows its own main metric."""
        comparison = self._standings.comparison

        def order(row: RunGroup) -> float | None:
            found = self._standings.standing(row, key)
            if found is None or found.mean is None:
                return None
            series = next(run.series[key] for run in row.runs if key in run.series)
            return -found.mean if figures.direction_of(series) == "max" else found.mean

        def cell(row: RunGroup) -> Line:
            if found := self._standings.standing(row, key):
                leads = comparison and key == comparison.metric and row is self._standings.leader
                is_ranked = not comparison or row.runs[0] in comparison.values
                return [*words("★ " if leads else "", WARNING), *_value(found, is_ranked=is_ranked)]
            return self._own_metric(row, 10) if key == self._listing.metrics[0] else _MISSING

        return RunColumn(f"metric {key}", shorten(key, 20), cell, order, right=True)

    def own_metric(self) -> RunColumn:
        return RunColumn(
            "own", "main metric", lambda row: self._own_metric(row, self._width // 4), right=True
        )

    def difference(self, key: str, baseline: RunGroup) -> RunColumn:
        """Only between values at the same point."""
        comparison = self._standings.comparison
        reached = tuple(run for run in baseline.runs if comparison and run in comparison.values)
        level = self._standings.standing(baseline._replace(runs=reached), key) if reached else None

        def cell(row: RunGroup) -> Line:
            if row.runs[0] in baseline.runs:
                return words("baseline")
            found = self._standings.standing(row, key)
            if not (comparison and row.runs[0] in comparison.values and found and level):
                return _MISSING
            if found.mean is None or level.mean is None:
                return _MISSING
            change = found.mean - level.mean
            is_better = comparison.better == ("max" if change > 0 else "min")
            style = PLAIN if not (change and comparison.better) else palette.GOOD if is_better else BAD
            return [Span(f"{'+' if change > 0 else ''}{humanize.number(change)}", style)]

        return RunColumn("difference", "Δ", cell, right=True)

    def note(self) -> RunColumn:
        return RunColumn("note", "note", lambda row: words(note_of(self._session, row)[:_LONGEST_NOTE]))

    def setting(self, key: str) -> RunColumn:
        def order(row: RunGroup) -> tuple[float, list[Any]] | None:
            value = settings_of(row.runs[0]).get(key)
            if isinstance(value, int | float) and abs(value) < 1e300:
                return value, []
            return None if value is None else (math.inf, in_natural_order(spell(value)))

        def cell(row: RunGroup) -> Line:
            config = settings_of(row.runs[0])
            return [Span(shorten(spell(config[key]), 18), ink(palette.TEAL))] if key in config else _MISSING

        return RunColumn(f"config {key}", shorten(key, 16), cell, order, right=True)

    def _state(self, row: RunGroup) -> Line:
        badges = Counter(map(self._badge, row.runs))
        if self._session.prefs.is_grouped:
            counts = (
                [Span(f"{sign.glyph}{count}", ink(sign.colour))] for sign, count in sorted(badges.items())
            )
            return join(counts, gap(1))
        [only] = badges
        return [Span(only.glyph, ink(only.colour, bold=True))] if self._brief else only.line

    def _badge(self, run: Run) -> Badge:
        if run.id not in self._session.frame.assessments or (run.loaded < 1 and not run.series):
            return Badge("○", "loading", palette.GREY)
        return badge(self._assess(run))

    def _progress(self, row: RunGroup) -> Line:
        run = min(row.runs, key=_advance)
        share = phrases.share_done(run, self._assess(run).state)
        if share is None:
            return words(
                "" if run.step is None else humanize.step(run.step) if self._brief else phrases.steps(run)
            )
        if self._brief:
            return [Span(phrases.percent(share))]
        size = min(max((self._width - 60) // 7, 4), 20)
        return [*bar(share, size, *badge(self._assess(run)).tones), Span(phrases.percent(share).rjust(5))]

    def _own_metric(self, row: RunGroup, width: int) -> Line:
        series = main_metric(row.runs[0])
        found = series and self._standings.standing(row, series.key)
        if not (series and found):
            return _MISSING
        value = _value(found, is_ranked=not self._listing.metrics)
        return [Span(shorten(series.key, width), MUTED), gap(1), *value]


def note_of(session: ViewerSession, row: RunGroup) -> str:
    notes = session.prefs.notes
    return "; ".join(dict.fromkeys(notes[run.id] for run in row.runs if run.id in notes))


def _advance(run: Run) -> tuple[float, int]:
    return phrases.share_done(run) or 0, run.step or 0


def _value(found: Standing, *, is_ranked: bool) -> Line:
    """With the number of runs in the mean, if some of the group have no finite value."""
    mean, sign, spread = mean_and_spread(found).partition(" ± ")
    style = BAD if found.mean is None else BOLD if is_ranked else MUTED
    fewer = [Span(f" n={found.n}", BAD)] if 0 < found.n < len(found.group.runs) else []
    return [Span(mean, style), *words(sign + spread), *fewer]
