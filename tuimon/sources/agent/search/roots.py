"""What a path as typed stands for. No shell sees it."""

from __future__ import annotations

import glob
import os
import stat
from itertools import islice

from tuimon.sources.agent import limits
from tuimon.sources.messages import Root


class PathGlob:
    def __init__(self, typed: str) -> None:
        self.typed = typed
        self._start = "" if typed.startswith(("/", "~/")) else os.getcwd()
        self._path = typed if os.path.lexists(typed) else os.path.expanduser(typed)
        self.name = self._absolute(self._path)

    def roots(self) -> list[Root]:
        """A file that has the very name wins over reading it as a glob. OSError says why there is none."""
        try:
            return [self._root(self.name, self.typed.rstrip("/") or "/")]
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
            self._root(self._absolute(match), lead + match[len(base) :].rstrip("/"))
            for match in sorted(matches)
            if os.path.isdir(match) or os.path.isfile(match)
        ]

    def _absolute(self, path: str) -> str:
        path = os.path.join(self._start, path)
        # `link/..` is the parent of the link's target, which tidying the text alone would get wrong.
        before, dots, after = f"{path}/".rpartition("/../")
        return os.path.normpath(os.path.join(os.path.realpath(before + dots), after) if dots else path)

    @staticmethod
    def _root(name: str, shown: str) -> Root:
        return Root(name, shown, not stat.S_ISDIR(os.stat(name).st_mode))
