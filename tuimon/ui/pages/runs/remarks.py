"""The lines round the table of runs: its title, the verdict, and trouble that is out of view."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial

from tuimon.analysis.sweep.comparison import laggard
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.analysis.sweep.ranking import lead
from tuimon.model.state import State
from tuimon.report.wording import phrases
from tuimon.report.wording.comparison import verdict
from tuimon.report.wording.jobs import how_to_stop
from tuimon.ui.drawing.line import Action, Line, Span, clickable, gap, join, shorten, spread, words
from tuimon.ui.drawing.palette import ACCENT, BOLD, FAINT, MUTED, PLAIN, WARNING, ink
from tuimon.ui.pages.runs.columns import note_of
from tuimon.ui.pages.runs.listing import BEHIND, Listing
from tuimon.ui.pages.runs.standings import Standings
from tuimon.ui.parts.health.header import badge
from tuimon.ui.state.session import ViewerSession


def title(session: ViewerSession, hidden: int, width: int) -> Line:
    assessed = session.frame.assessments
    badges = Counter(
        badge(assessed[run.id]) for run in session.runs if run.loaded == 1 and run.id in assessed
    )
    left = [gap(1), Span(_typed_paths(session.paths, width // 4), BOLD)]
    for (glyph, word, colour), count in badges.most_common():
        left += [gap(2), Span(f"{glyph} {count} {word}", ink(colour))]
    loading = len(session.runs) - badges.total()
    total = [
        words(f"loading {loading}" if loading else ""),
        words(f"{hidden} hidden (H)" if hidden else ""),
        words(phrases.count(len(session.runs), "run")),
    ]
    return spread(left, [*join(total), gap(1)], width)


def divider(text: str, width: int) -> Line:
    return [Span("── ", FAINT), Span(text, MUTED), Span(" " + "─" * (width - len(text) - 4), FAINT)]


def verdict_lines(standings: Standings, session: ViewerSession, width: int) -> list[Line]:
    """Who leads and whether that is more than chance, or else why it cannot be said."""
    comparison, judged = standings.comparison, standings.judged
    if comparison is None or judged is None or len(comparison.values) < 2:
        return []
    if any(run.loaded < 1 for run in session.runs):
        return [words("no verdict until all runs are loaded")]
    if comparison.better is None:
        return [words(f"to rank by {shorten(comparison.metric, width // 3)}, say --lower or --higher")]
    if not comparison.is_fair:
        return [
            [*words("these runs are not equally long: "), Span("=", ACCENT), *words(" ranks them fairly")]
        ]
    found, prefix = lead(judged.rows), "" if judged is comparison else "over seeds: "
    room = max(width - len(verdict(judged, lambda name: "")) - len(prefix), 12)
    told = verdict(judged, partial(shorten, width=room if found and found.margin else room // 2))
    line = [*words(prefix), Span(told, WARNING if found and found.is_within_spread else PLAIN)]
    return [*([line] if told else []), *_held_back(standings, session, width)]


def _held_back(standings: Standings, session: ViewerSession, width: int) -> list[Line]:
    """A run that has ended early keeps the point where it is for good."""
    found = standings.comparison and laggard(standings.comparison, lambda run: session.assessment(run).state)
    if not found or not found.state.has_ended:
        return []
    # In a group, `h` would hide the other runs too.
    keys = "ungroup (G) and hide it (h)" if session.prefs.is_grouped else "hide it (h)"
    text = f"{'failed' if found.state is State.FAILED else 'ended'} there; {keys} to go further"
    return [words(f"{shorten(found.run.name, max(width - len(text) - 1, 12))} {text}")]


def out_of_view(listing: Listing, rows: Sequence[RunGroup], go_to: Action) -> Line:
    """The troubles of rows that are scrolled away. Being behind is none: half of a sweep may be."""
    kinds = Counter(kind for row in rows for kind in listing.troubles_of(row) if kind != BEHIND)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    line = [Span("N", ACCENT), Span(" next", MUTED), Span(f"  out of view: {counts}", WARNING)]
    return clickable(line, go_to) if kinds else []


def of_selected(session: ViewerSession, row: RunGroup | None) -> list[Line]:
    """Its note, and how to stop its job. Each line is there if any run has one, so that nothing jumps."""
    lines = []
    if any(run.id in session.prefs.notes for run in session.runs):
        note = note_of(session, row) if row else ""
        lines.append([Span(" ✎ ", MUTED), Span(note)] if note else [])
    if session.lists_jobs or any(run.job for run in session.runs):
        alone = row.runs if row and len(row.runs) == 1 else ()
        lines.append([Span(f" {how_to_stop(run, session.assessment(run))}", MUTED) for run in alone])
    return lines


def _typed_paths(paths: Sequence[str], width: int) -> str:
    """The many that a shell has made of `runs/*` go by their folder."""
    typed, folders = " ".join(paths), {os.path.dirname(path.rstrip("/")) for path in paths}
    is_expanded = len(paths) > 1 and len(folders) == 1 and len(typed) > width
    return shorten(os.path.join(*folders, "…") if is_expanded else typed, width)
