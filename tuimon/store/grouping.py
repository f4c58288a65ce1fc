"""Which files make one run, by their names and their tools' layouts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import basename, dirname, relpath
from typing import NamedTuple

from tuimon.formats.dialects import naming
from tuimon.formats.items import CONFIG
from tuimon.formats.registry import tools
from tuimon.formats.tool import Tool, numbers_in
from tuimon.schema import TRAIN
from tuimon.sources.messages import Root

# These are inside a run only where the folder above them holds a log or a config.
_MAYBE_INSIDE = re.compile(r"/((tb|tf|tensorboard|csv)([_-]?logs?)?|tboard|logs?|summaries|events|metrics)$")
_RESUMED = re.compile(r"[_.-](resumed?|continued|restart(ed)?)[_-]?\d*(?=\.\w+$)")


@dataclass(frozen=True)
class RunFiles:
    """The files of one run."""

    folder: str
    format: str
    logs: tuple[str, ...]  # oldest first
    configs: tuple[str, ...] = ()  # and the logs that give only facts
    label: str = ""  # tells apart two runs in one folder


class _LogName(NamedTuple):
    name: str
    format: str

    @property
    def tool(self) -> Tool:
        return tools()[self.format]


def group_runs(roots: Sequence[Root], files: Mapping[str, str]) -> list[RunFiles]:
    """`files` maps each file's absolute name to the name of its format."""
    logs = [_LogName(name, format) for name, format in sorted(files.items()) if format != CONFIG]
    folders = _Folders(roots, logs, [name for name, format in files.items() if format == CONFIG])
    by_home: defaultdict[str, list[_LogName]] = defaultdict(list)
    for log in logs:
        by_home[folders.home(log)].append(log)
    named = {root.name for root in roots if root.is_file}
    found = []
    for home, of_home in sorted(by_home.items()):
        continued = _with_continuations(of_home)
        runs = dict(_runs(home, list(continued)))
        for label, (read, beside) in runs.items():
            names = tuple(name for log in read for name in continued[log])
            tool = min(reversed(read), key=_precedence).tool  # of equals, the file with the train rows
            is_alone = tool.layout.self_contained
            configs = () if is_alone else folders.configs(home, names, label if len(runs) > 1 else "")
            if len(names) == 1 and names[0] in named and not is_alone:
                label = basename(names[0])  # another PATH may name its neighbour
            elif len(runs) == 1:
                label = ""
            found.append(RunFiles(home, tool.name, names, (*configs, *beside), label))
    return found


class _Folders:
    """What each folder holds, from which a log's run folder is told."""

    def __init__(self, roots: Sequence[Root], logs: Sequence[_LogName], configs: Iterable[str]) -> None:
        self._tops = {dirname(root.name) if root.is_file else root.name for root in roots}
        self._subfolders = "|".join(filter(None, (tool.layout.subfolder for tool in tools().values())))
        self._configs: defaultdict[str, list[str]] = defaultdict(list)
        for name in configs:
            self._configs[dirname(name).removesuffix("/.hydra")].append(name)
        self._formats: defaultdict[str, set[str]] = defaultdict(set)
        for log in logs:
            self._formats[self._own_folder(log)].add(log.format)
        self._guest_subfolders: dict[str, str] = {}
        self._side_files: dict[str, str] = {}
        for format in {log.format for log in logs}:
            layout = tools()[format].layout
            if layout.guest_subfolder:
                self._guest_subfolders[format] = layout.guest_subfolder
            if layout.side_files:
                self._side_files.update(layout.side_files([log.name for log in logs if log.format == format]))

    def home(self, log: _LogName) -> str:
        """The folder of the run that a log belongs to."""
        folder, home = dirname(log.name), self._own_folder(log)
        if log.tool.layout.self_contained:
            return home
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

    def _own_folder(self, log: _LogName) -> str:
        return _without(log.tool.layout.log_subfolder or self._subfolders, dirname(log.name))

    def _holds_files(self, folder: str) -> bool:
        return folder in self._formats or folder in self._configs

    def _around(self, log: _LogName) -> str:
        """A folder further up, if the log's own holds only a split of a run or a side file of its writer."""
        folder = dirname(log.name)
        for format, subfolder in self._guest_subfolders.items():
            if (above := _without(subfolder, folder)) != folder and format in self._formats.get(above, ()):
                return above
        if log.name in self._side_files:
            return self._side_files[log.name]
        is_owned = any(tools()[format].owns_folder for format in self._formats[folder])
        is_a_run = is_owned or folder in self._configs
        split = naming.split_of_folder(PurePosixPath(folder), has_test_folder=log.tool.layout.has_test_folder)
        return dirname(folder) if split and not is_a_run else folder


def _without(subfolder: str, folder: str) -> str:
    return re.sub(f"(?:{subfolder})$", "", folder) or "/"


def _with_continuations(logs: list[_LogName]) -> dict[_LogName, list[str]]:
    """Each log's name, and then those that go on from it, as `log_resumed.csv` does from `log.csv`."""
    by_name = {log.name: log for log in logs if not log.tool.layout.self_contained}
    parts: dict[_LogName, list[str]] = {log: [] for log in logs}
    for log in logs:
        first = by_name.get(_RESUMED.sub("", log.name), log)
        parts[log if _RESUMED.search(first.name) else first].append(log.name)
    return {
        log: sorted(names, key=lambda name: (name != log.name, numbers_in(name)))
        for log, names in parts.items()
        if names
    }


def _runs(home: str, logs: list[_LogName]) -> Iterator[tuple[str, tuple[list[_LogName], list[str]]]]:
    """By label, the logs that are read and those that only give facts."""
    by_label: defaultdict[str, list[_LogName]] = defaultdict(list)
    for log in logs:
        by_label[log.tool.layout.label(PurePosixPath(log.name))].append(log)
    for label, alike in by_label.items():
        best = min(alike, key=_precedence).tool
        if best.layout.select:
            # A cumulative log is stale between its writings, but it knows the total.
            others = set() if best.layout.self_contained else {log.format for log in alike} - {best.name}
            beside = [_selected(alike, format)[0] for format in others if tools()[format].layout.cumulative]
            yield label, (_selected(alike, best.name), [log.name for log in beside])
            continue
        by_split: dict[str, _LogName] = {}
        for log in sorted(alike, key=_precedence):
            first = by_split.setdefault(naming.split_of_path(PurePosixPath(log.name)) or TRAIN, log)
            if first != log and PurePosixPath(first.name).suffix == PurePosixPath(log.name).suffix:
                yield relpath(log.name, home), ([log], [])  # no tool writes one run twice in one form
        yield label, (sorted(by_split.values(), key=lambda log: log == by_split.get(TRAIN)), [])


def _precedence(log: _LogName) -> int:
    return log.tool.precedence


def _selected(logs: list[_LogName], format: str) -> list[_LogName]:
    """The logs of one format that are read, oldest first."""
    select = tools()[format].layout.select or list
    return [_LogName(name, format) for name in select([log.name for log in logs if log.format == format])]
