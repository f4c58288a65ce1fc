"""Weights & Biases: the `run-ID.wandb` that its client writes, offline or online."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath
from posixpath import basename, dirname

from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.items import Format
from tuimon.formats.tool import Head, Layout, Precedence, Tool, numbers_in
from tuimon.formats.tools import wandb


def _recognise(head: Head) -> Format | None:
    # Until its first flush, a live run's file may be empty.
    if not (head.data.startswith(b":W&B\xe1\xbe\0") or (head.path.match("run-*.wandb") and not head.data)):
        return None
    from tuimon.formats.wandb.parser import WandbParser

    return Format(TOOL.name, "bytes", partial(WandbParser, Plan(wandb.TOOL.dialect, step_key=head.step_key)))


def _by_date(names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: numbers_in(basename(dirname(name))))


def _first_folders(names: Sequence[str]) -> dict[str, str]:
    """A resumed run has a new folder beside its first, with a file of the same name."""
    first: dict[tuple[str, str], str] = {}
    dated = (name for name in _by_date(names) if basename(dirname(name)).startswith(("run-", "offline-run-")))
    return {name: first.setdefault((dirname(dirname(name)), basename(name)), dirname(name)) for name in dated}


def _label(path: PurePosixPath) -> str:
    return "" if path.parent.name.endswith(path.stem.removeprefix("run")) else path.stem


TOOL = Tool(
    "wandb-run",
    Precedence.STORE,
    family="wandb",
    recognise=_recognise,
    file_names=("*.wandb",),
    layout=Layout(side_files=_first_folders, label=_label, select=_by_date),
)
