"""Sorts the writers' folders of a run in format 1 by rank, and parts the jobs that wrote there at once."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tuimon.model.run import Rank, Run
from tuimon.schema import RANKS_FOLDER
from tuimon.store.assembly.attempts import AttemptJoiner
from tuimon.store.assembly.native import rank_trouble
from tuimon.store.assembly.native.rank_trouble import RankLife
from tuimon.store.assembly.native.run import build_run, with_noted_starts
from tuimon.store.assembly.native.writer_folder import WriterFolder
from tuimon.store.probe_answers import Ask
from tuimon.store.tables.log_file import LogFile


class NativeAssembler:
    """Builds the runs in one folder of format 1, and keeps what it has seen of each writer."""

    def __init__(self) -> None:
        self._folders: dict[str, WriterFolder] = {}
        self._joiners: defaultdict[tuple[int, int], AttemptJoiner] = defaultdict(AttemptJoiner)

    def build(self, blank: Run, logs: Sequence[LogFile], ask: Ask, rank: int | None) -> list[Run]:
        """One run, or one for each of the jobs that wrote to the folder at once."""
        by_rank: dict[int, list[WriterFolder]] = {}
        for folder in self._sort_into_folders([file for file in logs if not _is_note(file)]):
            by_rank.setdefault(folder.rank, []).append(folder)
        notes = [rank_trouble.noted_life(file) for file in logs if _is_note(file)]
        if not by_rank:
            _, starts = rank_trouble.sort_into_starts([], _troubled(notes))
            return [with_noted_starts(blank, starts, 0, ask)] if starts else []
        chosen = rank if rank in by_rank and rank is not None else min(by_rank)
        beside = [folder for folder in self._folders.values() if folder.rank != chosen and folder.trains]
        troubled = _troubled([*(folder.life for folder in beside), *notes])
        launches = {
            number: self._launches(blank, folders, troubled if number == chosen else [], ask)
            for number, folders in by_rank.items()
        }
        if len(launches) == 1:
            return launches[chosen]
        ranks = tuple(_as_rank(runs[0]) for runs in launches.values())
        first, *others = launches[chosen]
        # Under pipeline parallelism only the last rank has the loss.
        every = {key: series for other in reversed(ranks) for key, series in other.series.items()}
        if rank is None and every.keys() - first.series.keys():
            first = replace(
                first, series={key: first.series.get(key) or every[key] for key in (*first.series, *every)}
            )
        return [replace(run, ranks=ranks) for run in (first, *others)]

    def _sort_into_folders(self, logs: Sequence[LogFile]) -> list[WriterFolder]:
        files = defaultdict(list)
        for file in logs:
            files[posixpath.dirname(file.name)].append(file)
        self._folders = {path: self._folders.get(path) or WriterFolder(path) for path in files}
        for path, folder in self._folders.items():
            folder.take_files(files[path])
        return sorted(self._folders.values(), key=lambda folder: (folder.rank, folder.number))

    def _launches(
        self, blank: Run, folders: list[WriterFolder], troubled: list[RankLife], ask: Ask
    ) -> list[Run]:
        chains = _part_double_launches(folders)
        if len(chains) > 1:
            warning = f"{len(chains)} jobs wrote to this folder at the same time; each is shown as a run"
            blank = replace(blank, warnings=(*blank.warnings, warning))
        runs = []
        for index, chain in enumerate(chains):
            run = build_run(blank, chain, troubled, self._joiners[chain[0].rank, index], ask)
            first = posixpath.basename(chain[0].path)
            runs.append(replace(run, name=f"{run.name} ({first})", id=f"{run.id}#{first}") if index else run)
        return runs


def _is_note(file: LogFile) -> bool:
    return posixpath.basename(posixpath.dirname(file.name)) == RANKS_FOLDER


def _troubled(lives: Iterable[RankLife]) -> list[RankLife]:
    return [life for life in lives if life.failure or life.stacks]


def _part_double_launches(folders: list[WriterFolder]) -> list[list[WriterFolder]]:
    """Chains of folders, in each of which no two trained at the same time."""
    chains: list[list[WriterFolder]] = [[]]
    for folder in folders:
        for chain in chains:
            before = next((other for other in reversed(chain) if other.is_attempt), None)
            if not (before and folder.is_attempt and folder.overlaps(before)):
                chain.append(folder)
                break
        else:
            chains.append([folder])
    return chains


def _as_rank(run: Run) -> Rank:
    return Rank(
        run.rank, run.host, run.step, run.vitals, run.series, run.attempts[-1] if run.attempts else None
    )
