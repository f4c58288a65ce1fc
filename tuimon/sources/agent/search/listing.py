"""Lists what a typed path stands for, and what in a folder is worth a look."""

from __future__ import annotations

import glob
import os
import stat
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from typing import Callable, NamedTuple

from tuimon import schema
from tuimon.sources.agent import limits
from tuimon.sources.agent.search import names
from tuimon.sources.messages import Root

_DATA_FILES = 20


class FolderListing(NamedTuple):
    """The names in one folder that are worth a look."""

    files: list[str]
    folders: list[str]
    links: set[str]  # those of both that are symbolic links
    entries: int
    cut: str = ""  # why a log may have been missed
    is_data: bool = False  # many files, but no log and no checkpoint, as in one class of an image dataset


def list_folder(path: str, patterns: names.FilePatterns, *, named: bool) -> FolderListing:
    """`named` is for a folder that the user asked for, which is never taken for a dataset in silence."""
    with os.scandir(path) as found:
        entries = list(islice(found, limits.MAX_ENTRIES + 1))
    if not named and any(entry.name in names.ENVIRONMENT_MARKS for entry in entries):
        return FolderListing([], [], set(), len(entries))

    folder = os.path.basename(path)
    files, folders, links = _by_kind(entries)
    folders = sorted(name for name in folders if not patterns.is_passed_over(name, folder))
    candidates = patterns.candidates(path, files)
    expects_logs = named or names.sounds_like_log(folder) or schema.parse_log_folder(folder) is not None
    crowd = limits.NAMED_CROWD if expects_logs else limits.CROWD
    kept = _without_crowds(candidates, lambda name: patterns.matches(f"{path}/{name}"), crowd)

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
    return FolderListing(kept, folders, links, len(entries), cut, is_data)


def _by_kind(entries: list[os.DirEntry[str]]) -> tuple[list[str], list[str], set[str]]:
    """Pipes, devices and links that lead nowhere are neither files nor folders."""
    files, folders, links = [], [], set()
    for entry in entries:
        with suppress(OSError):
            if entry.is_file():
                files.append(entry.name)
            elif entry.is_dir():
                folders.append(entry.name)
            if entry.is_symlink():
                links.add(entry.name)
    return files, folders, links


def _without_crowds(files: list[str], is_of_a_tool: Callable[[str], bool], crowd: int) -> list[str]:
    if len(files) <= crowd:
        return files
    groups = defaultdict(list)
    for name in files:
        telling = is_of_a_tool(name) or names.sounds_like_log(name) or names.is_config(name)
        groups["" if is_of_a_tool(name) else names.suffix(name), telling].append(name)
    return sorted(
        name
        for (_, telling), group in groups.items()
        if len(group) <= (limits.NAMED_CROWD if telling else crowd)
        for name in group
    )


class PathGlob:
    """A path as typed, with `~` and wildcards. No shell sees it."""

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self._start = "" if typed.startswith(("/", "~/")) else os.getcwd()
        self._path = typed if os.path.lexists(typed) else os.path.expanduser(typed)
        self.name = self._absolute(self._path)

    def roots(self) -> list[Root]:
        """A file that has the very name wins over reading it as a glob. OSError says why there is none."""
        try:
            return [_root(self.name, self.typed.rstrip("/") or "/")]
        except (FileNotFoundError, NotADirectoryError):
            if roots := self._matches():
                return roots
            raise

    def _matches(self) -> list[Root]:
        if self._path != self.typed:
            shown, _, rest = self.typed.partition("/")
            base = os.path.expanduser(shown)
        else:
            shown, rest, base = "", self.typed, "/" if self.typed.startswith("/") else self._start
        if not glob.has_magic(rest):
            return []
        base = os.path.join(base, "")
        lead = f"{shown}/" if shown else "/" if rest.startswith("/") else ""
        matches = islice(glob.iglob(glob.escape(base) + rest.lstrip("/")), limits.MAX_ENTRIES + 1)
        return [
            _root(self._absolute(match), lead + match[len(base) :].rstrip("/"))
            for match in sorted(matches)
            if os.path.isdir(match) or os.path.isfile(match)
        ]

    def _absolute(self, path: str) -> str:
        path = os.path.join(self._start, path)
        # `link/..` is the parent of the link's target, which tidying the text alone would get wrong.
        before, dots, after = f"{path}/".rpartition("/../")
        return os.path.normpath(os.path.join(os.path.realpath(before + dots), after) if dots else path)


def _root(name: str, shown: str) -> Root:
    return Root(name, shown, not stat.S_ISDIR(os.stat(name).st_mode))
