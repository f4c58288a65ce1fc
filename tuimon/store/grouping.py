"""Which files make one run. Only their names and formats are known here."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import basename, dirname, relpath
from typing import NamedTuple

from tuimon.formats.dialects import naming
from tuimon.schema import TRAIN
from tuimon.sources.messages import Root

# Of several formats in one folder, the first is read: the one that is freshest and says the most.
_TOOLS = (
    "tuimon",
    "llamafactory",
    "mmengine",
    "mmcv",
    "espnet",
    "detectron2",
    "ultralytics",
    "sb3",
    "dllogger",
)
_PREFERRED = (*_TOOLS, "tensorboard", "transformers", "wandb", "lightning", "jsonl")
_NUMBERED = ("mmengine", "mmcv", "espnet")  # each start has a file with a date or a number in its name
_MANY_FILES = (*_NUMBERED, "tuimon", "tensorboard", "transformers", "llamafactory")

# What follows a run's own folder in the path of a log's folder.
_ALWAYS_INSIDE = re.compile(r"/((\d{8}_\d{6}/)?vis_data|(?<=-\w{8}/)files)$")
_CHECKPOINT = re.compile(r"/(checkpoint-\d+|last-checkpoint)$")
# These are inside a run only where the folder above them holds a log or a config.
_MAYBE_INSIDE = re.compile(r"/((tb|tf|tensorboard|csv)([_-]?logs?)?|tboard|logs?|summaries|events|metrics)$")
_TRAINER_EVENTS = re.compile(r"/runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/]*(/\d+\.\d+)?$")
_NOT_THE_WRITER = re.compile(r"^.*?tfevents\.\d+|\.\d+$")
_RESUMED = re.compile(r"[_.-](resumed?|continued|restart(ed)?)[_-]?\d*(?=\.\w+$)")
_MOST_SIDE_DEPTH = 3
_HPARAMS = re.compile(r"\d{10}\.\d+")


@dataclass(frozen=True)
class RunFiles:
    folder: str
    format: str
    logs: tuple[str, ...]  # oldest first
    configs: tuple[str, ...] = ()
    label: str = ""  # tells apart two runs in one folder


class _Log(NamedTuple):
    name: str
    format: str


def group_runs(roots: Sequence[Root], files: Mapping[str, str]) -> list[RunFiles]:
    """`files` maps each file's absolute name to the name of its format."""
    tree = _Tree(roots, files)
    by_home: defaultdict[str, list[_Log]] = defaultdict(list)
    for name in sorted(files):
        if files[name] != "config":
            by_home[tree.home(name, files[name])].append(_Log(name, files[name]))
    named = {root.name for root in roots if root.is_file}
    found = []
    for home, logs in sorted(by_home.items()):
        starts = _starts(logs)
        runs = dict(_runs(home, list(starts)))
        for label, (read, beside) in runs.items():
            names = tuple(name for log in read for name in starts[log])
            format = min(reversed(read), key=_rank).format  # of equals, the file with the train rows
            configs = () if format == "tuimon" else tree.configs(home, names, label if len(runs) > 1 else "")
            if len(names) == 1 and names[0] in named and format != "tuimon":
                label = basename(names[0])  # another PATH may name its neighbour
            elif len(runs) == 1:
                label = ""
            found.append(RunFiles(home, format, names, (*configs, *beside), label))
    return found


class _Tree:
    def __init__(self, roots: Sequence[Root], files: Mapping[str, str]) -> None:
        self._tops = {dirname(root.name) if root.is_file else root.name for root in roots}
        self._formats: defaultdict[str, set[str]] = defaultdict(set)
        self._configs: defaultdict[str, list[str]] = defaultdict(list)
        self._writers = {(dirname(name), _writer(name)) for name in files if files[name] == "tensorboard"}
        for name, format in files.items():
            folder = dirname(name).removesuffix("/.hydra")
            if format == "config":
                self._configs[folder].append(name)
            self._formats[_own_folder(folder, format)].add(format)

    def home(self, name: str, format: str) -> str:
        """The folder of the run that a log belongs to."""
        folder = dirname(name)
        home = _own_folder(folder, format)
        if format == "tuimon":
            return home
        home = self._around(name, format) if home == folder else home
        above = dirname(home)
        while _MAYBE_INSIDE.search(home) and (above in self._formats or _MAYBE_INSIDE.search(above)):
            home, above = above, dirname(above)
        # Never above the path that the user gave.
        while folder != home and folder not in self._tops:
            folder = dirname(folder)
        return folder

    def _around(self, name: str, format: str) -> str:
        """A folder further up, if the log's own holds only a split of a run or a side file of its writer."""
        folder = PurePosixPath(name).parent
        is_events = format == "tensorboard"
        trainer = _TRAINER_EVENTS.sub("", str(folder))
        if is_events and self._formats.get(trainer, set()) & {"transformers", "llamafactory"}:
            return trainer
        if is_events and _is_side_folder(folder.name):
            for above in list(folder.parents)[:_MOST_SIDE_DEPTH]:
                if (str(above), _writer(name)) in self._writers:
                    return str(above)
        stands_alone = self._formats[str(folder)] & {"config", *_TOOLS, "transformers"}
        is_split = naming.split_of_folder(folder, events=is_events) and not stands_alone
        return str(folder.parent if is_split else folder)

    def configs(self, home: str, logs: Sequence[str], label: str) -> list[str]:
        """From the run's folder down to its newest log's, so that the nearest come last and win."""
        folders = [dirname(logs[-1])]
        while len(folders[0]) > len(home):
            folders.insert(0, dirname(folders[0]))
        found = [name for folder in folders for name in sorted(self._configs.get(folder, ()))]
        return [name for name in found if label in basename(name)]


def _is_side_folder(name: str) -> bool:
    """add_scalars("Loss", {"val": x}) writes into `Loss_val` or `Loss/val`, and add_hparams into a date."""
    return any(map(naming.split_of_word, naming.words(name))) or bool(_HPARAMS.fullmatch(name))


def _writer(event_file: str) -> str:
    """The host, and the process if the name has it."""
    return _NOT_THE_WRITER.sub("", basename(event_file))


def _own_folder(folder: str, format: str) -> str:
    if format == "tuimon":
        return dirname(folder)
    inside = _CHECKPOINT if format == "transformers" else _ALWAYS_INSIDE
    return folder if format == "config" else inside.sub("", folder) or "/"


def _starts(logs: list[_Log]) -> dict[_Log, list[str]]:
    """Each log's name, and then those that go on from it, as `log_resumed.csv` does from `log.csv`."""
    by_name = {log.name: log for log in logs if log.format != "tuimon"}
    starts: dict[_Log, list[str]] = {log: [] for log in logs}
    for log in logs:
        first = by_name.get(_RESUMED.sub("", log.name), log)
        starts[log if _RESUMED.search(first.name) else first].append(log.name)
    return {
        log: sorted(names, key=lambda name: (name != log.name, _numbers(name)))
        for log, names in starts.items()
        if names
    }


def _runs(home: str, logs: list[_Log]) -> Iterator[tuple[str, tuple[list[_Log], tuple[str, ...]]]]:
    """By label, the logs that are read and those that only give facts."""
    by_label: defaultdict[str, list[_Log]] = defaultdict(list)
    for log in logs:
        by_label[_label(log)].append(log)
    for label, alike in by_label.items():
        best = min(alike, key=_rank).format
        if best in _MANY_FILES:
            # The state of a Trainer is stale between checkpoints, but it knows the total.
            state = _in_order(alike, "transformers")[:1] if best in ("tensorboard", "llamafactory") else []
            yield label, (_in_order(alike, best), tuple(log.name for log in state))
            continue
        by_split: dict[str, _Log] = {}
        for log in sorted(alike, key=_rank):
            first = by_split.setdefault(naming.split_of_path(PurePosixPath(log.name)) or TRAIN, log)
            if first != log and PurePosixPath(first.name).suffix == PurePosixPath(log.name).suffix:
                yield relpath(log.name, home), ([log], ())  # no tool writes one run twice in one form
        yield label, (sorted(by_split.values(), key=lambda log: log == by_split.get(TRAIN)), ())


def _label(log: _Log) -> str:
    if log.format in ("tuimon", "tensorboard"):
        return ""
    return naming.run_label(PurePosixPath(log.name), numbered=log.format in _NUMBERED)


def _rank(log: _Log) -> int:
    return _PREFERRED.index(log.format) if log.format in _PREFERRED else len(_PREFERRED)


def _in_order(logs: list[_Log], format: str) -> list[_Log]:
    """Those of one format, oldest first, without copies."""
    logs = [log for log in logs if log.format == format]
    if format == "tensorboard":
        return sorted(logs, key=lambda log: _numbers(basename(log.name).partition("tfevents")[2]))
    if format == "espnet":  # train.log becomes train.1.log
        return sorted(logs, key=lambda log: _numbers(basename(log.name)), reverse=True)
    if format == "mmengine":  # scalars.json has a twin that is named for the date
        return list({dirname(log.name): log for log in logs}.values())
    if format == "transformers":  # each holds the whole history; which of these two is newer shows inside
        saved = [log for log in logs if _CHECKPOINT.search(dirname(log.name))]
        newest = sorted(saved, key=lambda log: _numbers(basename(dirname(log.name))))[-1:]
        return newest + [log for log in logs if log not in saved][-1:]
    return logs


def _numbers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]+", text)]
