"""One run, from the folders of the writers of one rank that followed each other."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from tuimon.formats.items import Facts
from tuimon.model.ending import Ending
from tuimon.model.run import Run, Vitals
from tuimon.model.series import Series
from tuimon.model.state import State
from tuimon.schema import partial_evaluations
from tuimon.store.assembly.attempts import AttemptJoiner, AttemptRows
from tuimon.store.assembly.native import rank_trouble
from tuimon.store.assembly.native.checkpoints import checkpoints_of
from tuimon.store.assembly.native.rank_trouble import RankLife
from tuimon.store.assembly.native.writer_folder import WriterFolder
from tuimon.store.assembly.run_fields import fill
from tuimon.store.probe_answers import Ask
from tuimon.store.tables.contents import overlay


def build_run(
    blank: Run, folders: list[WriterFolder], troubled: list[RankLife], joiner: AttemptJoiner, ask: Ask
) -> Run:
    """`troubled` are the job's other ranks that have failed or hung."""
    trainers = [folder for folder in folders if folder.trains]
    leader = _leader(trainers, ask) if trainers else None
    together, noted = rank_trouble.sort_into_starts([folder.life for folder in trainers], troubled)
    lives = dict(zip(trainers, together, strict=True))
    files = [file for folder in folders for file in folder.files.values()]
    joined = joiner.join(_attempt_rows(folders, leader, lives, ask))
    attempts = zip((folder for folder in folders if folder.is_attempt), joined.attempts, strict=False)
    cuts = {folder.run_file: attempt.superseded_from for folder, attempt in attempts}
    run = fill(
        blank,
        joined,
        overlay(_lasting_facts(trainers or folders)),
        files,
        rank=folders[0].rank,
        outputs=tuple({output.file: output for folder in trainers for output in folder.outputs()}.values()),
        checkpoints=checkpoints_of(folders, cuts, ask),
        dropped_rows=sum(folder.dropped_rows for folder in folders),
    )
    if partial := partial_evaluations([record for file in files for record in file.contents.records]):
        run = replace(run, series={key: _marked(series, partial) for key, series in run.series.items()})
    if leader:
        run = _with_leader(run, leader, lives, ask)
        over_at = math.inf if run.vitals.process_alive else leader.life.last_sign
        run = with_noted_starts(run, noted, over_at, ask)
    return _without_superseded_media(run, cuts)


def _attempt_rows(
    folders: list[WriterFolder],
    leader: WriterFolder | None,
    lives: Mapping[WriterFolder, list[RankLife]],
    ask: Ask,
) -> list[AttemptRows]:
    starts = [AttemptRows([])]
    for folder in folders:
        if not folder.is_attempt:
            starts[-1].evaluations += folder.slices()
            continue
        evaluations = [] if starts[-1].slices else starts.pop().evaluations
        ending = folder.ending if folder is leader else folder.past_ending(ask)
        facts, failures = folder.facts, _failures_of_ranks(lives[folder])
        starts.append(
            AttemptRows(folder.slices(), evaluations, facts.config or {}, facts.slurm, ending, failures)
        )
    return starts


def _with_leader(
    run: Run, leader: WriterFolder, lives: Mapping[WriterFolder, list[RankLife]], ask: Ask
) -> Run:
    vitals, ranks = leader.vitals(ask), lives[leader]
    stepless = [lives[folder] for folder in lives if not folder.is_attempt and folder is not leader]
    return replace(
        run,
        host=leader.host,
        vitals=vitals,
        passes=leader.passes(run.step),
        gpus=() if leader.ending else leader.gpus,
        resources=leader.resources,
        failures=_failures_of_ranks(ranks),
        failed_starts=rank_trouble.first_failures(stepless),
        stacks=() if vitals.end_state is State.FINISHED else rank_trouble.stacks_by_rank(ranks),
        world_size=leader.facts.world_size,
        launch=leader.launch,
        slurm=leader.facts.slurm,
    )


def _failures_of_ranks(lives: list[RankLife]) -> tuple[Ending, ...]:
    """Nothing for a single process, whose ending says it all."""
    is_alone = (lives[0].facts.world_size or 1) == 1 and all(life.rank == 0 for life in lives)
    return () if is_alone else rank_trouble.failures(lives)


def with_noted_starts(run: Run, starts: list[list[RankLife]], after: float, ask: Ask) -> Run:
    """Starts that ended or hung before rank 0 had a folder. The last is the run's if it began `after`."""
    newest = starts[-1] if starts and starts[-1][0].began > after else None
    if failed := rank_trouble.first_failures(lives for lives in starts if lives is not newest):
        run = replace(run, failed_starts=(*run.failed_starts, *failed))
    if newest is None:
        return run
    first = min(newest, key=lambda life: life.rank)
    facts, note, failures = first.facts, first.note, rank_trouble.failures(newest)
    assert note is not None
    process = None if failures else facts.process
    vitals = Vitals(
        ending=failures[0] if failures else None,
        process_alive=ask("process", note.name, dict(process)) if process else None,
        last_activity_at=(note.written_at or note.seen_at) - (first.last_sign - first.began),
    )
    return replace(
        run,
        host=(facts.process or {}).get("host"),
        vitals=vitals,
        passes=(),
        gpus=(),
        resources=None,
        failures=failures,
        stacks=rank_trouble.stacks_by_rank(newest),
        world_size=facts.world_size,
        slurm=facts.slurm,
    )


def _marked(series: Series, partial: Iterable[tuple[str, float, float]]) -> Series:
    """The series with its rows that are evaluations cut short, each given by split, step and time."""
    rows = {
        row
        for split, step, time in partial
        if split == series.split and series.time is not None
        for row in np.flatnonzero((series.step == step) & (series.time == time)).tolist()
    }
    return replace(series, partial=tuple(sorted(rows))) if rows else series


def _without_superseded_media(run: Run, cuts: Mapping[str, float]) -> Run:
    if all(cut == math.inf for cut in cuts.values()):
        return run
    dated = (media._replace(superseded_from=cuts.get(media.log, math.inf)) for media in run.media)
    kept = (
        media
        for media in dated
        if media.pointer.kind == "histogram" or media.pointer.step < media.superseded_from
    )
    return replace(run, media=tuple(kept))


def _leader(trainers: list[WriterFolder], ask: Ask) -> WriterFolder:
    """The folder that sets the state: the newest, unless it came and went while an attempt trains on."""
    newest = trainers[-1]
    attempt = next((folder for folder in reversed(trainers) if folder.is_attempt), newest)
    over = newest.ending or newest.is_alive(ask) is False
    return attempt if over and attempt.is_alive(ask) else newest


def _lasting_facts(folders: list[WriterFolder]) -> list[Facts]:
    """A start with no config keeps the one before. A newer number of epochs outdates an older total."""
    facts = [folder.facts._replace(config=folder.facts.config or None) for folder in folders]
    newest = facts[-1].epochs
    return [each if newest in (None, each.epochs) else each._replace(total_steps=None) for each in facts]
