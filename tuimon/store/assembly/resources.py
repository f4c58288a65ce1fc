"""How a run was started and what it takes of its machine, where no Writer has recorded that."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace

from tuimon.formats.parsing.process_records import read_resources
from tuimon.model.run import Run
from tuimon.store.assembly.native.writer_folder import WriterFolder
from tuimon.store.grouping.files import RunFiles
from tuimon.store.host_answers import Ask
from tuimon.store.tables.log_file import LogFile


def with_resources(run: Run, files: RunFiles, read: Mapping[str, LogFile], ask: Ask) -> Run:
    """From `tuimon run`, whose job includes every rank, or from the host while the log is held."""
    if files.command:
        folder = WriterFolder(max(map(posixpath.dirname, files.command)), 0, 0)
        folder.files = {
            posixpath.basename(name): read[name]
            for name in files.command
            if name.startswith(f"{folder.path}/")
        }
        folder.notice_heartbeat()
        launch, slurm = folder.launch or run.launch, run.slurm or folder.facts.slurm
        run = replace(run, launch=launch, slurm=slurm, resources=folder.resources or run.resources)
    if run.resources or not (run.vitals.holder and run.vitals.process_alive):
        return run
    key = (*files.logs, *files.command)[0]
    answer = ask("resources", key, {"pid": run.vitals.holder, "folder": files.folder})
    return replace(run, resources=read_resources(answer)) if answer else run
