"""Which files make one run: by their names and their tools' layouts, and then by what they prove to hold."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import PurePosixPath
from posixpath import basename, dirname, join, normpath, relpath
from types import MappingProxyType
from typing import NamedTuple

from tuimon.formats.dialects import naming
from tuimon.formats.items import CONFIG
from tuimon.formats.registry import tools
from tuimon.formats.tool import Precedence, Tool, numbers_in
from tuimon.schema import TRAIN
from tuimon.sources.messages import Root, is_inside
from tuimon.store.grouping.folders import Folders, LogName

_RESUMED = re.compile(r"[_.-](resumed?|continued|restart(ed)?)[_-]?\d*(?=\.\w+$)")
_HOME_MADE = (Precedence.JSON_LINES, Precedence.TABLE)
_MOST_FILES_OF_METRICS = 64
_SAME_WRITING = 60  # seconds between the dates of two files that were copied together


class FileSummary(NamedTuple):
    """What is known of a file beside its name."""

    written_at: float = 0
    metrics: frozenset[str] | None = None  # None until it has been read
    has_clock: bool = False
    steps: tuple[float, float, int] = (0, 0, 0)  # the first, the last and how many
    linked: tuple[str, ...] = ()  # the logs that `tuimon run` has linked; absolute, or from the run's folder


class RunFiles(NamedTuple):
    """The files of one run."""

    folder: str
    format: str
    logs: tuple[str, ...]  # oldest first
    configs: tuple[str, ...] = ()  # and the logs that give only facts
    label: str = ""  # tells apart two runs in one folder
    is_named: bool = False  # the user gave the very file
    side_by_side: bool = False  # its logs hold different metrics of the same steps
    clocks: tuple[str, ...] = ()  # event files that time a log with no clock
    empty: tuple[str, ...] = ()  # better logs, which would take over with their first point
    command: tuple[str, ...] = ()  # what `tuimon run` recorded of its job
    outputs: tuple[str, ...] = ()  # printed text that gives no points, and so is not followed

    @property
    def tool(self) -> Tool:
        return tools()[self.format]

    @property
    def followed(self) -> tuple[str, ...]:
        return *self.command, *self.configs, *self.logs, *self.clocks, *self.empty


def group_runs(
    roots: Sequence[Root], files: Mapping[str, str], known: Mapping[str, FileSummary] = MappingProxyType({})
) -> list[RunFiles]:
    """`files` maps each file's absolute name to the name of its format."""
    logs = [LogName(name, format) for name, format in sorted(files.items()) if format != CONFIG]
    folders = Folders(roots, logs, [name for name, format in files.items() if format == CONFIG])
    grouper = _Grouper(folders, {root.name for root in roots if root.is_file}, known)
    by_kind: defaultdict[Precedence, defaultdict[str, list[LogName]]] = defaultdict(lambda: defaultdict(list))
    for log in logs:
        by_kind[max(log.tool.precedence, Precedence.STORE)][folders.home(log)].append(log)
    runs = [run for home, at in sorted(by_kind[Precedence.STORE].items()) for run in grouper.runs(home, at)]
    linked = _linked_logs(by_kind[Precedence.COMMAND], known)
    for home, texts in sorted(by_kind[Precedence.CONSOLE].items(), reverse=True):
        grouper.add_text(runs, home, texts, linked[home])
    for home, records in by_kind[Precedence.COMMAND].items():
        _add_command(runs, home, tuple(log.name for log in records), linked[home])
    runs += [run for home, at in by_kind[Precedence.LAST_RESORT].items() for run in grouper.runs(home, at)]
    return sorted(runs, key=lambda run: run.folder)


class _Grouper:
    """Sorts the logs of one run folder into runs."""

    def __init__(self, folders: Folders, named: set[str], known: Mapping[str, FileSummary]) -> None:
        self._folders = folders
        self._named = named
        self._known = known

    def runs(self, home: str, logs: list[LogName]) -> list[RunFiles]:
        if all(log.tool.layout.self_contained for log in logs):  # the usual sweep, told quickly
            return [RunFiles(home, logs[0].format, tuple(log.name for log in logs))]
        continued = _with_continuations(logs)
        by_label: defaultdict[str, list[LogName]] = defaultdict(list)
        for log in continued:
            by_label[log.tool.layout.label(PurePosixPath(log.name))].append(log)
        runs = [run for label, alike in by_label.items() for run in self._choose(home, label, alike)]
        found = []
        for run in (runs := self._join_files_of_metrics(runs)):
            parts = {log.name: names for log, names in continued.items() if log.name in run.logs}
            names = tuple(name for first in run.logs for name in parts[first])
            label, configs = run.label if len(runs) > 1 else "", run.configs
            is_named = len(names) == 1 and names[0] in self._named and not run.tool.layout.self_contained
            if not run.tool.layout.self_contained:
                configs = (*self._folders.configs(home, names, label), *configs)
            label = basename(names[0]) if is_named else label  # another PATH may name its neighbour
            found.append(run._replace(logs=names, configs=configs, label=label, is_named=is_named))
        return found

    def add_text(self, runs: list[RunFiles], home: str, texts: list[LogName], linked: Sequence[str]) -> None:
        """Printed text gives runs of its own only where no better log lies in its folder or below."""
        better = [
            place
            for place, run in enumerate(runs)
            if run.tool.precedence < Precedence.CONSOLE and _lies_in(run, home, linked)
        ]
        owners = [place for place in better if runs[place].folder == home] or better
        if len(owners) == 1:
            names = sorted((log.name for log in texts), key=lambda name: self._summary(name).written_at)
            runs[owners[0]] = runs[owners[0]]._replace(outputs=(*names, *runs[owners[0]].outputs))
        if all(self._is_empty(runs[place].format, runs[place].logs) for place in better):
            runs += self.runs(home, texts)

    def _choose(self, home: str, label: str, alike: list[LogName]) -> Iterator[RunFiles]:
        """Of several logs of one run, those that are read."""
        by_format: defaultdict[str, list[str]] = defaultdict(list)
        for log in sorted(alike, key=_precedence):
            by_format[log.format].append(log.name)
        empty = {format: names for format, names in by_format.items() if self._is_empty(format, names)}
        candidates = sorted([log for log in alike if log.format not in empty] or alike, key=_precedence)
        best = candidates[0].tool
        run = RunFiles(home, best.name, (), label=label, empty=tuple(chain(*empty.values())))
        if best.layout.select:
            run = run._replace(logs=self._selected(best.name, by_format.pop(best.name)))
            # A cumulative log is stale between its writings, but it knows the total.
            for format, names in by_format.items():
                if tools()[format].layout.cumulative and not best.layout.self_contained:
                    run = run._replace(configs=self._selected(format, names))
            yield self._with_clock(run._replace(side_by_side=best.layout.file_a_metric), by_format)
            return
        by_split: dict[str, LogName] = {}
        for log in candidates:
            first = by_split.setdefault(naming.split_of_path(PurePosixPath(log.name)) or TRAIN, log)
            # No tool writes one run twice in one form.
            if first != log and PurePosixPath(first.name).suffix == PurePosixPath(log.name).suffix:
                yield RunFiles(home, log.format, (log.name,), label=relpath(log.name, home))
        read = sorted(by_split.values(), key=lambda log: log == by_split.get(TRAIN))
        format = min(reversed(read), key=_precedence).format  # of equals, the file with the train rows
        yield self._with_clock(run._replace(format=format, logs=tuple(log.name for log in read)), by_format)

    def _selected(self, format: str, names: list[str]) -> tuple[str, ...]:
        """The logs of one format that are read, oldest first."""
        layout = tools()[format].layout
        selected = layout.select(names) if layout.select else names
        # A new training may write into the folder of an old one that had come further.
        newest = max(names, key=lambda name: self._summary(name).written_at)
        since = self._summary(newest).written_at - _SAME_WRITING
        if layout.cumulative and all(self._summary(name).written_at < since for name in selected):
            return *selected, newest
        return tuple(selected)

    def _with_clock(self, run: RunFiles, by_format: Mapping[str, list[str]]) -> RunFiles:
        newest = self._summary(run.logs[-1]) if run.logs else FileSummary()
        if run.tool.precedence == Precedence.FRAMEWORK and newest.metrics and not newest.has_clock:
            for format, names in by_format.items():
                if tools()[format].precedence == Precedence.EVENTS:
                    return run._replace(clocks=self._selected(format, names))
        return run

    def _join_files_of_metrics(self, runs: list[RunFiles]) -> list[RunFiles]:
        """Home-made logs with the same steps and no metric in common are one run."""
        if not 1 < len(runs) <= _MOST_FILES_OF_METRICS:
            return runs
        joined: list[RunFiles] = []
        for run in runs:
            place = next((at for at, other in enumerate(joined) if self._complement(run, other)), None)
            if place is None:
                joined.append(run)
            else:
                joined[place] = joined[place]._replace(logs=joined[place].logs + run.logs, side_by_side=True)
        return joined

    def _complement(self, run: RunFiles, other: RunFiles) -> bool:
        if not all(files.tool.precedence in _HOME_MADE for files in (run, other)):
            return False
        if dirname(run.logs[0]) != dirname(other.logs[0]) or {*run.logs, *other.logs} & self._named:
            return False
        ours, theirs = ([self._summary(name) for name in files.logs] for files in (run, other))
        return all(_complements(file, other_file) for file in ours for other_file in theirs)

    def _is_empty(self, format: str, names: Sequence[str]) -> bool:
        """Whether these were read and have no points. A tuimon run with none is still a run."""
        is_run = tools()[format].layout.self_contained
        return not is_run and all(self._summary(name).metrics == frozenset() for name in names)

    def _summary(self, name: str) -> FileSummary:
        return self._known.get(name) or FileSummary()


def _complements(file: FileSummary, other: FileSummary) -> bool:
    if not (file.metrics and other.metrics and file.metrics.isdisjoint(other.metrics)):
        return False
    (first, last, count), (other_first, other_last, other_count) = file.steps, other.steps
    stride = (max(last, other_last) - first) / max(count - 1, other_count - 1, 1)
    # One of two growing files may be a row ahead.
    return first == other_first and abs(count - other_count) <= 1 and abs(last - other_last) <= stride


def _linked_logs(
    commands: Mapping[str, list[LogName]], known: Mapping[str, FileSummary]
) -> defaultdict[str, list[str]]:
    """By each job's folder. The search passes over a link whose target it finds under its own name too.

    A log that several jobs have written belongs to the last.
    """
    claims = sorted(
        (known[log.name].written_at, home, normpath(join(home, target)))
        for home, records in commands.items()
        for log in records
        if log.name in known
        for target in known[log.name].linked
    )
    linked = defaultdict(list)
    for target, home in {target: home for _, home, target in claims}.items():
        linked[home].append(target)
    return linked


def _lies_in(run: RunFiles, home: str, linked: Sequence[str]) -> bool:
    return is_inside(run.folder, home) or any(is_inside(log, top) for top in linked for log in run.logs[-1:])


def _add_command(runs: list[RunFiles], home: str, records: tuple[str, ...], linked: Sequence[str]) -> None:
    """A job's life and end are its run's, in each of its loggers, unless it has trained several."""
    inner = [place for place, run in enumerate(runs) if _lies_in(run, home, linked)]
    formats = [runs[place].format for place in inner if runs[place].tool.precedence < Precedence.STORE]
    if not inner:
        runs.append(RunFiles(home, "command", (), command=records))
    elif len(set(formats)) == len(formats):
        for place in inner:
            label = runs[place].label or (runs[place].format if len(formats) > 1 else "")
            runs[place] = runs[place]._replace(command=records, label=label)


def _with_continuations(logs: list[LogName]) -> dict[LogName, list[str]]:
    """Each log's name, and then those that go on from it, as `log_resumed.csv` does from `log.csv`."""
    by_name = {log.name: log for log in logs if not log.tool.layout.self_contained}
    parts: dict[LogName, list[str]] = {log: [] for log in logs}
    for log in logs:
        first = by_name.get(_RESUMED.sub("", log.name), log)
        parts[log if _RESUMED.search(first.name) else first].append(log.name)
    return {
        log: sorted(names, key=lambda name: (name != log.name, numbers_in(name)))
        for log, names in parts.items()
        if names
    }


def _precedence(log: LogName) -> int:
    return log.tool.precedence
