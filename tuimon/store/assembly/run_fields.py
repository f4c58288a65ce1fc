"""The fields of a Run that follow from its points and its files, whichever tool wrote them."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tuimon.formats.items import Facts
from tuimon.model.media import Media
from tuimon.model.run import Run
from tuimon.store.assembly.attempts import Joined
from tuimon.store.tables.log_file import LogFile
from tuimon.store.tables.table import MAX_METRICS

CLOCK_SKEW = 300  # seconds between the clocks of two machines
_ZONES_APART = 26 * 3600


def fill(blank: Run, joined: Joined, facts: Facts, files: Sequence[LogFile], **more: Any) -> Run:
    """The run with its points, its totals, how much has been read, and `more` of its fields."""
    read, left = sum(file.read for file in files), sum(file.left for file in files)
    warnings = [
        f"{posixpath.basename(file.name)}: {text}" for file in files for text in file.contents.warnings
    ]
    if joined.full:
        warnings.append(f"more than {MAX_METRICS:,} metrics: the rest are left out")
    return replace(
        blank,
        series=joined.series,
        attempts=tuple(attempt for attempt in joined.attempts if attempt.series),
        step=_steps_done(joined, facts),
        total_steps=_total_steps(facts),
        epoch=joined.epoch,
        epochs=facts.epochs,
        steps_are_epochs=bool(facts.steps_are_epochs),
        relative_clock=bool(facts.relative_clock),
        config=facts.config or {},
        slurm=facts.slurm,
        media=tuple(Media(pointer, file.name) for file in files for pointer in file.contents.pointers),
        skipped_lines=sum(file.contents.skipped for file in files),
        unfinished_lines=sum(file.caught_up and file.parsing.parser.unfinished for file in files),
        warnings=(*blank.warnings, *warnings),
        loaded=1.0 if all(file.caught_up for file in files) else read / (read + left + 1),
        preview=any(file.previewed for file in files),
        **more,
    )


def _steps_done(joined: Joined, facts: Facts) -> int | None:
    steps = [attempt.step for attempt in joined.attempts]
    if not (steps and len(steps[-1])):
        return facts.resume_step
    first = min(step[0] for step in steps if len(step))
    return int(steps[-1].max()) + bool(
        first == 0 if facts.counts_from_zero is None else facts.counts_from_zero
    )


def last_written(file: LogFile, *, skew: float = 0) -> float | None:
    """When a file's newest row was written, on the viewer's clock, where no heartbeat helps.

    A copy of an old log has a new date but old rows. Rows at most `skew` older only have another clock.
    """
    contents = file.contents
    if file.written_at is None or not contents.table.tracks:
        return None
    if contents.arrivals:
        return contents.arrivals[-1][1]
    is_rewritten = file.grew and file.format.framing == "whole"
    stamped = None if contents.facts.relative_clock or is_rewritten else contents.table.last_time
    skew = max(skew, _ZONES_APART) if contents.facts.clock_lacks_zone else skew
    return stamped if stamped is not None and stamped < file.written_at - skew else file.written_at


def _total_steps(facts: Facts) -> int | None:
    if facts.total_steps or not facts.epochs:
        return facts.total_steps or None
    if facts.steps_are_epochs:
        return facts.epochs
    return facts.epochs * facts.steps_per_epoch if facts.steps_per_epoch else None
