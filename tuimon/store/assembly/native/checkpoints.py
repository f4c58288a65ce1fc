"""The checkpoints of a run in format 1, and what has become of each."""

import math
from collections.abc import Mapping, Sequence

from tuimon.formats.parsing import values
from tuimon.model.checkpoint import Checkpoint
from tuimon.store.assembly.native.writer_folder import WriterFolder
from tuimon.store.probe_answers import Ask

_MOST_ASKED = 32  # the host is asked about the newest only


def checkpoints_of(
    folders: Sequence[WriterFolder], cuts: Mapping[str, float], ask: Ask
) -> tuple[Checkpoint, ...]:
    """`cuts` gives the step at which each folder was superseded, by its run.jsonl."""
    saves = [
        (step, path, record, cuts.get(folder.run_file, math.inf))
        for folder in folders
        for record in folder.records("checkpoint")
        if (step := values.whole(record.get("step"))) is not None
        and (path := values.text(record.get("path")))
    ]
    newest = {path: record for _, path, record, _ in saves}
    question = [
        [path, inode, values.instant(record.get("modified"))]
        for _, path, record, _ in saves[-_MOST_ASKED:]
        if newest[path] is record and (inode := values.text(record.get("folder_inode")))
    ]
    fates = (question and ask("checkpoints", folders[0].run_file, question)) or {}
    return tuple(
        Checkpoint(
            step,
            path,
            values.instant(record.get("timestamp")),
            overwritten=newest[path] is not record or fates.get(path) == "overwritten",
            removed=fates.get(path) == "removed",
            superseded=step >= cut,
        )
        for step, path, record, cut in saves
    )
