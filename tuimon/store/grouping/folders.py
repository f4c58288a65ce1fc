"""The folder of the run that each log belongs to, by names alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from posixpath import basename, dirname
from typing import NamedTuple

from tuimon.formats.dialects import naming
from tuimon.formats.registry import tools
from tuimon.formats.tool import Precedence, Tool
from tuimon.sources.messages import Root, is_inside

# These are inside a run only where the folder above them holds a log or a config.
_MAYBE_INSIDE = re.compile(r"/((tb|tf|tensorboard|csv)([_-]?logs?)?|tboard|logs?|summaries|events|metrics)$")


class LogName(NamedTuple):
    """A log's absolute name, and the name of its format."""

    name: str
    format: str

    @property
    def tool(self) -> Tool:
        return tools()[self.format]


class Folders:
    """What each folder holds, from which a log's run folder is told."""

    def __init__(self, roots: Sequence[Root], logs: Sequence[LogName], configs: Iterable[str]) -> None:
        self._tops = {root.folder for root in roots}
        self._subfolders = "|".join(filter(None, (tool.layout.subfolder for tool in tools().values())))
        self._configs: defaultdict[str, list[str]] = defaultdict(list)
        for name in configs:
            self._configs[dirname(name).removesuffix("/.hydra")].append(name)
        self._formats: defaultdict[str, set[str]] = defaultdict(set)
        for log in logs:
            if log.tool.precedence < Precedence.STORE:  # the rest often lie in a project's own folder
                self._formats[self._own_folder(log)].add(log.format)
        self._guest_subfolders: dict[str, str] = {}
        self._side_files: dict[str, str] = {}
        for format in {log.format for log in logs}:
            layout = tools()[format].layout
            if layout.guest_subfolder:
                self._guest_subfolders[format] = layout.guest_subfolder
            if layout.side_files:
                self._side_files.update(layout.side_files([log.name for log in logs if log.format == format]))
        # By the new folder in which a tracker has resumed a run. What it printed there goes along.
        self._first_folders = {
            dirname(name): home for name, home in self._side_files.items() if not is_inside(name, home)
        }

    def home(self, log: LogName) -> str:
        """The folder of the run that a log belongs to."""
        folder, home = dirname(log.name), self._own_folder(log)
        if log.tool.layout.self_contained:
            return home
        if home in self._first_folders and log.tool.precedence >= Precedence.STORE:
            return self._first_folders[home]
        home = self._around(log) if home == folder else home
        above = dirname(home)
        while _MAYBE_INSIDE.search(home) and (self._holds_files(above) or _MAYBE_INSIDE.search(above)):
            home, above = above, dirname(above)
        # Never above the path that the user gave.
        while folder != home and folder not in self._tops:
            folder = dirname(folder)
        return folder

    def configs(self, home: str, logs: Sequence[str], label: str) -> list[str]:
        """From the run's folder down to its newest log's, so that the nearest come last and win."""
        folders = [dirname(logs[-1])]
        while len(folders[0]) > len(home):
            folders.insert(0, dirname(folders[0]))
        found = [name for folder in folders for name in sorted(self._configs.get(folder, ()))]
        return [name for name in found if label in basename(name)]

    def _own_folder(self, log: LogName) -> str:
        return _without(log.tool.layout.log_subfolder or self._subfolders, dirname(log.name))

    def _holds_files(self, folder: str) -> bool:
        return folder in self._formats or folder in self._configs

    def _around(self, log: LogName) -> str:
        """A folder further up, if the log's own holds only a split of a run or a side file of its writer."""
        folder = dirname(log.name)
        for format, subfolder in self._guest_subfolders.items():
            if (above := _without(subfolder, folder)) != folder and format in self._formats.get(above, ()):
                return above
        if log.name in self._side_files:
            return self._side_files[log.name]
        is_owned = any(tools()[format].owns_folder for format in self._formats.get(folder, ()))
        is_a_run = is_owned or folder in self._configs or log.tool.precedence == Precedence.CONSOLE
        split = naming.split_of_folder(PurePosixPath(folder), has_test_folder=log.tool.layout.has_test_folder)
        return dirname(folder) if split and not is_a_run else folder


def _without(subfolder: str, folder: str) -> str:
    return re.sub(f"(?:{subfolder})$", "", folder) or "/"
