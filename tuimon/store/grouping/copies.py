"""Finds the runs in a tracker's store, or in printed text, that are copies of runs in better logs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from tuimon.formats.tool import Precedence
from tuimon.model.run import Run
from tuimon.sources.messages import is_inside
from tuimon.store.grouping.files import RunFiles
from tuimon.store.grouping.fingerprints import SAME_MOMENT, Fingerprint

_MOST_PAIRS, _MOST_ECHO_PAIRS = 250_000, 2_500
_OWN_FILES = (".log", ".txt")  # as a script names what it writes itself
_HELD_BACK_SECONDS = 600

_Rank = tuple[int, str]  # of a format; the better is the lower


class BuiltRun(NamedTuple):
    """A run, with the files that it was built from."""

    files: RunFiles
    run: Run


def without_last_resorts(built: list[BuiltRun]) -> list[BuiltRun]:
    """Unless there are no other runs."""
    kept = [
        each for each in built if each.files.is_named or each.files.tool.precedence != Precedence.LAST_RESORT
    ]
    return kept or built


def without_copies(built: Sequence[BuiltRun]) -> list[Run]:
    """Each run once, from its best log, with what only a copy knows: its config, its output and its end."""
    built = _without_echoes(_without_passed_on(built))
    lesser = sum(files.tool.precedence >= Precedence.STORE for files, _ in built)
    if not lesser or len({each.files.format for each in built}) == 1:
        return [each.run for each in built]
    kept = {
        run.id: run
        for files, run in built
        if run.series or not _gives_way(files, built, has_better_log=lesser < len(built))
    }
    by_rank: defaultdict[_Rank, list[Fingerprint]] = defaultdict(list)
    for files, run in built if lesser * len(built) <= _MOST_PAIRS else ():
        # A job that `tuimon run` recorded is a run of its own, even if another has the same seed.
        if run.id in kept and not (files.command and files.tool.precedence > Precedence.STORE):
            by_rank[_rank(files)].append(Fingerprint(run))
    # The worst first, so that what a copy knows is handed on to the best log.
    for rank in sorted((rank for rank in by_rank if rank[0] >= Precedence.STORE), reverse=True):
        copies = set()
        for better in (other for other in by_rank if other < rank):
            for original, copy, is_sure in _pairs(by_rank[better], by_rank[rank]):
                copies.add(copy.id)
                if is_sure:
                    kept[original.id] = _completed(kept[original.id], kept[copy.id])
        kept = {id: run for id, run in kept.items() if id not in copies}
    return list(kept.values())


def _without_passed_on(built: Sequence[BuiltRun]) -> Sequence[BuiltRun]:
    """What `tuimon run` passes on in a batch job lands in a folder above, as `slurm-123.out`."""
    printed = [each for each in built if each.files.tool.precedence == Precedence.CONSOLE and each.run.series]
    recorded = [each for each in printed if each.files.command]
    texts = [each for each in printed if not (each.files.command or each.files.is_named)]
    pairs = product(texts, recorded) if len(texts) * len(recorded) <= _MOST_PAIRS else ()
    passed_on = {
        text.run.id
        for text, job in pairs
        if (apart := _seconds_apart((text, job))) <= SAME_MOMENT
        and text.files.folder != job.files.folder
        and is_inside(job.files.folder, text.files.folder)
        and _echoes(text.run, job.run, apart)
    }
    return [each for each in built if each.run.id not in passed_on]


def _without_echoes(built: Sequence[BuiltRun]) -> list[BuiltRun]:
    """A script may print its lines and also write them to a file, as to `nohup.out` and `train.log`."""
    by_folder: defaultdict[str, tuple[list[BuiltRun], list[BuiltRun]]] = defaultdict(lambda: ([], []))
    for each in built:
        files, run = each
        if files.tool.precedence == Precedence.CONSOLE and run.series and not files.is_named:
            is_captured = bool(files.command) or not all(name.endswith(_OWN_FILES) for name in files.logs)
            by_folder[files.folder][is_captured].append(each)
    kept = {each.run.id: each for each in built}
    for written, captured in by_folder.values():
        pairs = product(written, captured) if len(written) * len(captured) <= _MOST_ECHO_PAIRS else ()
        free = {each.run.id for each in (*written, *captured)}
        for pair in sorted(pairs, key=_seconds_apart):
            # The file is written at once, while what is printed may be held back.
            first, echo = sorted(pair, key=lambda each: (not each.files.command, -len(each.run.series)))
            if {first.run.id, echo.run.id} <= free and _echoes(echo.run, first.run, _seconds_apart(pair)):
                free -= {first.run.id, echo.run.id}
                run = replace(
                    _completed(first.run, echo.run), outputs=(*pair[0].run.outputs, *pair[1].run.outputs)
                )
                kept[first.run.id] = first._replace(run=run)
                del kept[echo.run.id]
    return list(kept.values())


def _seconds_apart(pair: tuple[BuiltRun, BuiltRun]) -> float:
    return abs((pair[0].run.vitals.last_activity_at or 0) - (pair[1].run.vitals.last_activity_at or 0))


def _echoes(echo: Run, run: Run, seconds_apart: float) -> bool:
    """Whether its curves are exactly the other's. An older start with the same seed has ended elsewhere."""
    if not echo.series.keys() <= run.series.keys() or (
        echo.step != run.step and seconds_apart > _HELD_BACK_SECONDS
    ):
        return False
    pairs = [(line.value, run.series[key].value) for key, line in echo.series.items()]
    shared = [(ours[: len(theirs)], theirs[: len(ours)]) for ours, theirs in pairs]
    moves = any((ours != ours[:1]).any() for ours, _ in shared)
    return moves and all(np.array_equal(*pair, equal_nan=True) for pair in shared)


def _pairs(
    originals: Sequence[Fingerprint], copies: Sequence[Fingerprint]
) -> Iterator[tuple[Run, Run, bool]]:
    """Originals and their copies in one other format, and whether the copy could be no other run's."""
    free, unmatched = dict.fromkeys(originals), dict.fromkeys(copies)
    # A rerun with the same seed has the same values, so the nearest in time come first.
    for copy, same in sorted(product(copies, originals), key=lambda pair: pair[0].seconds_from(pair[1])):
        if copy in unmatched and same in free and copy.has_same_values(same):
            del free[same], unmatched[copy]
            yield same.run, copy.run, True
    taken = set()
    for copy in unmatched:
        together = list(filter(copy.ran_with, free))
        if original := next((each for each in together if each not in taken), None):
            taken.add(original)
            yield original.run, copy.run, len(together) == 1


def _rank(files: RunFiles) -> _Rank:
    return files.tool.precedence, files.format


def _gives_way(files: RunFiles, built: Sequence[BuiltRun], *, has_better_log: bool) -> bool:
    """Whether a run with no points is only the trace of another."""
    if files.tool.precedence == Precedence.STORE:
        return has_better_log  # a tracker writes late, or never if the job is killed
    if files.tool.precedence > Precedence.STORE:
        return any(
            _rank(other) < _rank(files) and is_inside(other.folder, files.folder) for other, _ in built
        )
    return not files.tool.layout.self_contained and any(
        run.series and other.tool.precedence >= Precedence.STORE and is_inside(files.folder, other.folder)
        for other, run in built
    )


def _completed(run: Run, copy: Run) -> Run:
    vitals, said = run.vitals, copy.vitals
    is_current = (said.last_activity_at or 0) + SAME_MOMENT >= (vitals.last_activity_at or 0)
    if is_current and not (vitals.end_state or vitals.process_alive or vitals.heartbeat_seen):
        vitals = vitals.ended(said.ending)
    return replace(run, config=run.config or copy.config, outputs=run.outputs or copy.outputs, vitals=vitals)
