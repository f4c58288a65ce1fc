"""One folder's entries, sorted into what is worth a look."""

from __future__ import annotations

import os
from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from tuimon import schema
from tuimon.sources.agent import limits
from tuimon.sources.agent.search import names

_DATA_FILES = 20


class Listing(NamedTuple):
    files: list[str]
    folders: list[str]
    links: set[str]  # those of both that are symbolic links
    entries: int
    cut: str = ""  # why a log may have been missed
    is_data: bool = False  # many files, but no log and no checkpoint, as in one class of an image dataset


def list_folder(path: str, patterns: names.FilePatterns, *, named: bool) -> Listing:
    """`named` is for a folder that the user asked for, which is never taken for a dataset in silence."""
    with os.scandir(path) as found:
        entries = list(islice(found, limits.MAX_ENTRIES + 1))
    if not named and any(entry.name in names.ENVIRONMENT_MARKS for entry in entries):
        return Listing([], [], set(), len(entries))

    folder = os.path.basename(path)
    files, folders, links = _by_kind(entries)
    folders = sorted(name for name in folders if not patterns.is_passed_over(name, folder))
    candidates = patterns.candidates(path, files)
    expects_logs = named or names.sounds_like_log(folder) or schema.parse_log_folder(folder) is not None
    crowd = limits.NAMED_CROWD if expects_logs else limits.CROWD
    kept = _without_crowds(candidates, patterns.matching(path, candidates), crowd)

    cut = ""
    if len(entries) > limits.MAX_ENTRIES and (expects_logs or kept or folders):
        cut = f"only the first {limits.MAX_ENTRIES:,} entries were looked at"
    elif len(kept) < len(candidates) and expects_logs:
        cut = f"{len(candidates) - len(kept):,} files were taken for a dataset"
    if len(folders) > limits.NAMED_CROWD and not expects_logs:
        likely = list(filter(names.sounds_like_log, folders))
        if len(likely) < len(folders):
            folders, cut = likely, f"{len(folders) - len(likely):,} folders were taken for a dataset"
    is_data = len(files) >= _DATA_FILES and not (kept or folders or any(map(names.is_checkpoint, files)))
    return Listing(kept, folders, links, len(entries), cut, is_data)


def _by_kind(entries: list[os.DirEntry[str]]) -> tuple[list[str], list[str], set[str]]:
    """Pipes, devices and links that lead nowhere are neither files nor folders."""
    files, folders, links = [], [], set()
    for entry in entries:
        try:
            if entry.is_file():
                files.append(entry.name)
            elif entry.is_dir():
                folders.append(entry.name)
            if entry.is_symlink():
                links.add(entry.name)
        except OSError:
            continue
    return files, folders, links


def _without_crowds(files: list[str], of_tools: set[str], crowd: int) -> list[str]:
    if len(files) <= crowd:
        return files
    groups = defaultdict(list)
    for name in files:
        telling = name in of_tools or names.sounds_like_log(name) or names.is_config(name)
        groups["" if name in of_tools else names.suffix(name), telling].append(name)
    return sorted(
        name
        for (_, telling), group in groups.items()
        if len(group) <= (limits.NAMED_CROWD if telling else crowd)
        for name in group
    )
