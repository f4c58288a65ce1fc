"""Names and paths of runs and files, in the terms in which the user gave them."""

import posixpath

from tuimon.sources.messages import Root, is_inside
from tuimon.store.grouping.files import RunFiles


class RunNames:
    """The roots of one source, and the names that follow from them."""

    def __init__(self, host: str | None) -> None:
        self.roots: dict[str, Root] = {}
        self.host = host

    def path(self, name: str) -> str:
        if root := self._root_of(name):
            name = posixpath.normpath(posixpath.join(root.shown, posixpath.relpath(name, root.name)))
        return f"{self.host}:{name}" if self.host else name

    def run_name(self, files: RunFiles) -> str:
        """A job under `tuimon run` is named after its own folder, wherever in that its log is linked."""
        folder = posixpath.dirname(posixpath.dirname(files.command[0])) if files.command else files.folder
        root, name = self._root_of(folder), posixpath.basename(folder)
        if root and len(folder) > len(root.name):
            name = posixpath.relpath(folder, root.name)
        name = posixpath.join(name, files.label) if files.label else name or "/"
        return name.encode(errors="surrogateescape").decode(errors="backslashreplace")  # it need not be UTF-8

    def _root_of(self, name: str) -> Root | None:
        if name in self.roots:
            return self.roots[name]
        above = (root for root in self.roots.values() if is_inside(name, root.name))
        below = (root for root in self.roots.values() if is_inside(root.name, name))
        return next(above, None) or next(below, None)
