"""The search below a path."""

from __future__ import annotations

import os
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Callable

from tuimon.sources.agent import limits
from tuimon.sources.agent.outbox import Outbox
from tuimon.sources.agent.search import names
from tuimon.sources.agent.search.listing import FolderListing, PathGlob, list_folder
from tuimon.sources.messages import JOBS_PATH, Root, is_inside

if TYPE_CHECKING:
    from tuimon.sources.agent.search.job_roots import JobRoots

TOP = ""  # stands for the path as typed, whose children are the roots

# When this many subfolders hold data and none holds anything else, the rest are classes of one dataset too.
_CLASSES = 32


class FolderNode:
    """What is known of one folder from its last listing."""

    def __init__(self, parent: FolderNode | None, depth: int, beside: bool = False) -> None:
        self.parent = parent
        self.depth = depth
        self.beside = beside  # it is listed only for the configs beside a root that is a file
        self.children: dict[str, bool] = {}  # whether each is a file
        self.entries = 0
        self.is_data: bool | None = None  # None until it is listed
        self.data_children = 0
        self.other_children = 0
        self.holds_logs = depth <= 0  # a file in it or below it has been followed


def _roots_of(path: str, patterns: names.FilePatterns) -> JobRoots | PathGlob:
    if path != JOBS_PATH:
        return PathGlob(path)
    from tuimon.sources.agent.search.job_roots import JobRoots  # a path's first screen does without it

    return JobRoots(patterns)


class FileTree:
    """The folders and candidate files below a path, kept up to date one folder at a time."""

    def __init__(
        self,
        path: str,
        patterns: names.FilePatterns,
        outbox: Outbox,
        added: Callable[[str, int], None],
        removed: Callable[[str], None],
    ) -> None:
        self._glob = _roots_of(path, patterns)
        self._patterns = patterns
        self._outbox = outbox
        self._added = added
        self._removed = removed
        self.folders = {TOP: FolderNode(None, -1)}
        self.files: dict[str, FolderNode] = {}
        self.roots: dict[str, Root] = {}
        self._trees: dict[str, str] = {}  # the real paths of roots and followed links, and their names here

    def look(self, name: str) -> bool:
        """List a folder again, and say whether that changed anything."""
        folder = self.folders[name]
        wanted = self._list_roots() if name == TOP else self._list(name, folder)
        if wanted is None or wanted == folder.children:
            return False
        before = dict(folder.children)
        for child, is_file in before.items():
            if wanted.get(child) != is_file:
                self.remove(child)
        for child, is_file in wanted.items():
            if child not in self.files and child not in self.folders:
                self._add(child, is_file, folder)
        return before != folder.children

    def remove(self, name: str) -> None:
        if folder := self.folders.get(name):
            for child in list(folder.children):
                self.remove(child)
        parent = self.folders.pop(name).parent if folder else self.files.pop(name, None)
        if parent:
            del parent.children[name]
        self.roots.pop(name, None)
        self._removed(name)
        self._outbox.withdraw(name)

    def note_followed(self, name: str) -> None:
        folder = self.files.get(name)
        while folder and not folder.holds_logs:
            folder.holds_logs, folder = True, folder.parent

    def is_stray(self, name: str) -> bool:
        """Neither its name nor its place suggests a log."""
        parent = self.folders[name].parent if name in self.folders else self.files.get(name)
        return parent is not None and not parent.holds_logs and not self._patterns.is_promising(name)

    def shown(self, name: str) -> str:
        for path in (name, *map(str, PurePosixPath(name).parents)):
            if root := self.roots.get(path):
                return os.path.normpath(f"{root.shown}/{name[len(path) :]}")
        return name

    def _add(self, name: str, is_file: bool, parent: FolderNode) -> None:
        count = len(self.files if is_file else self.folders)
        limit = limits.MAX_FILES if is_file else limits.MAX_FOLDERS
        # A dataset must not use up the room before the runs beside it are reached.
        if count >= limit and (count >= 2 * limit or not self._patterns.is_promising(name)):
            bounds = f"{limits.MAX_FOLDERS:,} folders or {limits.MAX_FILES:,} files"
            self._outbox.report_problem(TOP, "limit", f"{self._glob.typed}: the search stopped at {bounds}")
            return
        parent.children[name] = is_file
        if is_file:
            self.files[name] = parent
        else:
            beside = parent.parent is None and name not in self.roots
            self.folders[name] = FolderNode(parent, parent.depth + 1, beside)
        self._added(name, parent.depth + 1)

    def _list_roots(self) -> dict[str, bool]:
        name, typed = self._glob.name, self._glob.typed
        try:
            roots = self._glob.roots()
        except (FileNotFoundError, NotADirectoryError):
            for root_name in list(self.folders[TOP].children):
                self.remove(root_name)
            self._outbox.report_problem(name, "missing", f"{typed}: no such file or folder")
            return {}
        except OSError as error:
            self._outbox.report_problem(name, "unreadable", f"{typed}: {error.strerror}")
            return self.folders[TOP].children
        self.folders[TOP].entries = len(roots)
        if name not in self.roots:
            self._outbox.withdraw(name)
        for root in roots:
            if self.roots.get(root.name) != root:
                self.remove(root.name)
                self.roots[root.name] = root
                self._trees[os.path.realpath(root.name)] = root.name
                self._outbox.add(root)
        beside = {os.path.dirname(root.name): False for root in roots if root.is_file}
        return {**{root.name: root.is_file for root in roots}, **beside}

    def _list(self, name: str, folder: FolderNode) -> dict[str, bool] | None:
        parent = folder.parent
        assert parent is not None
        in_dataset = folder.depth > 1 and parent.data_children >= _CLASSES and not parent.other_children
        if in_dataset and folder.is_data is None and not self._patterns.is_promising(name):
            folder.is_data, folder.entries = True, limits.MAX_ENTRIES
            return None
        try:
            listing = list_folder(name, self._patterns, named=folder.depth == 0)
        except (FileNotFoundError, NotADirectoryError):
            self.remove(name)
            return None
        except OSError as error:
            if not folder.beside:
                self._outbox.report_problem(name, "unreadable", f"{self.shown(name)}: {error.strerror}")
            return None
        if folder.is_data is None:
            parent.data_children += listing.is_data
            parent.other_children += not listing.is_data
        folder.is_data, folder.entries = listing.is_data, listing.entries
        return self._choose(name, folder, listing)

    def _choose(self, name: str, folder: FolderNode, listing: FolderListing) -> dict[str, bool]:
        files, folders, cut = listing.files, listing.folders, listing.cut
        if folder.beside:
            files = [file for file in files if names.is_companion(file, os.path.basename(name))]
            folders, cut = [], ""
        elif folders and folder.depth >= limits.MAX_DEPTH:
            folders, cut = [], f"the search goes no deeper than {limits.MAX_DEPTH} folders"
        if cut:
            self._outbox.report_problem(
                name, "limit", f"{self.shown(name)}: {cut}; name the log or its folder"
            )
        else:
            self._outbox.withdraw(name)
        prefix = os.path.join(name, "")
        return {
            prefix + child: is_file
            for is_file, children in ((True, files), (False, folders))
            for child in children
            if child not in listing.links or self._claim_link(prefix + child, is_file)
        }

    def _claim_link(self, link: str, is_file: bool) -> bool:
        """A link is followed only if it leads to something that no other way leads to."""
        target = os.path.realpath(link)
        if is_inside(os.path.realpath(os.path.dirname(link)), target):
            return False
        if is_file and not self._patterns.is_candidate(target):
            return True  # git-annex and DVC keep the content under a checksum
        for path in (target, *map(str, PurePosixPath(target).parents))[:-1]:
            owner = self._trees.get(path, link)
            if owner != link and os.path.realpath(owner) == path:
                return False
        self._trees[target] = link
        return True
