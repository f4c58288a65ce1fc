"""Runs in groups: by the values of some config keys, or by all but their seed."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from tuimon.analysis.memo import memo_of
from tuimon.analysis.metrics.configs import differing, flatten, spell
from tuimon.analysis.metrics.metric_names import words_of
from tuimon.model.run import Run

Settings = Mapping[str, Any]  # a flat config

_ALL_SEEDS = "all seeds"
_SEED_IN_NAME = re.compile(r"(?:^|[-_./, ]|(?<=\d))seed[-_=]?\d+", re.IGNORECASE)
# Keys that say what a run is called, where it is saved, or where and when it was started.
_BOOKKEEPING = re.compile(
    r"""
    name | id | tags? | notes? | comment | description
    | (.*\ )? (run|exp|experiment|job|trial|wandb|logger|hub\ model) \ ? (name|id|dir|path|folder|url)
    | (.*\ )? (output|out|save|log|logs|logging|work|result|results|tensorboard|tb|default\ root)
        \ ? (dir|directory|path|folder|file)
    | (.*\ )? (checkpoint|ckpt) \ ? (dir|directory|folder)
    | (.*\ )? (timestamp|start\ time|hostname|pid|port|master\ addr|dist\ url|local\ rank|gpu\ id)
    """,
    re.VERBOSE,
)
# Not `gpus`, `n_gpu` or `batch_per_gpu`, which are counts.
_DEVICE_KEY = re.compile(r"(?i)(.*\.)?((cuda_)?(device|gpu)(_ids?|_index)?|cuda_visible_devices)")
_DEVICE_NUMBER = re.compile(r"\[?(cuda:)?\d+(, ?\d+)*]?")


class RunGroup(NamedTuple):
    """Runs that count as repeats of one experiment, or a run by itself."""

    name: str
    runs: tuple[Run, ...]
    config: Settings  # the settings that tell it from the other groups


def settings_of(run: Run) -> Settings:
    return memo_of(run).get("settings", lambda: dict(flatten(run.config)))


@lru_cache(4096)
def is_seed(key: str) -> bool:
    """`seed`, `data_seed` or `random_state`, but not `num_seeds` or `seed_size`."""
    words = words_of(key)
    return words[-1:] == ("seed",) or words[-2:] in (("random", "state"), ("seed", "everything"))


def telling_keys(runs: Sequence[Run]) -> list[str]:
    """The config keys in which the runs differ, without those that only name a run or its folder."""
    keys = differing([settings_of(run) for run in runs])
    return [key for key in keys if not _names_the_run(key, runs)]


def grouped(
    runs: Sequence[Run],
    keys: Sequence[str] = (),
    *,
    seeds: bool = False,
    telling: Sequence[str] | None = None,
) -> list[RunGroup]:
    """By `keys` if there are any, else by all but the seed if `seeds`, else each run by itself.

    The groups are in the order of their first runs. `telling` is `telling_keys(runs)`, if that is known.
    """
    if keys:
        return _by_keys(runs, keys)
    telling = telling_keys(runs) if telling is None else telling
    if seeds:
        return _by_all_but_seed(runs, [key for key in telling if not is_seed(key)])
    return [alone(run, telling) for run in runs]


def alone(run: Run, keys: Sequence[str] = ()) -> RunGroup:
    return RunGroup(run.name, (run,), _chosen(run, keys))


def _by_keys(runs: Sequence[Run], keys: Sequence[str]) -> list[RunGroup]:
    """A run that has none of the keys is not known to be like any other, and stays alone."""
    members: dict[str | Run, list[Run]] = {}
    for run in runs:
        members.setdefault(_label(_chosen(run, keys)) or run, []).append(run)
    return [
        RunGroup(label, tuple(alike), _chosen(alike[0], keys)) if isinstance(label, str) else alone(label)
        for label, alike in members.items()
    ]


def _by_all_but_seed(runs: Sequence[Run], keys: Sequence[str]) -> list[RunGroup]:
    by_label: dict[str, list[Run]] = {}
    for run in runs:
        by_label.setdefault(_label(_chosen(run, keys)), []).append(run)
    groups = [
        RunGroup(name, tuple(repeats), _chosen(repeats[0], keys))
        for label, alike in by_label.items()
        for name, repeats in _repeats(alike, label or _ALL_SEEDS).items()
    ]
    places = {run: place for place, run in enumerate(runs)}
    return sorted(groups, key=lambda group: places[group.runs[0]])


def _repeats(alike: list[Run], label: str) -> dict[str, list[Run]]:
    """Runs with equal settings as experiments, by name.

    Where their seeds do not tell them apart, something that no config holds may, such as the code. Then the
    names must be equal too, but for a part such as `seed3`.
    """
    seeds = [tuple(spell(value) for key, value in settings_of(run).items() if is_seed(key)) for run in alike]
    if all(seeds) and len(set(seeds)) == len(alike):
        return {label: alike}
    by_stem: dict[str, list[Run]] = {}
    for run in alike:
        by_stem.setdefault(_SEED_IN_NAME.sub("", run.name).strip("-_./, ") or label, []).append(run)
    if all(seeds) and len(set(seeds)) > 1 and len(by_stem) == len(alike):
        return {label: alike}  # one seed was run twice
    return {stem if len(repeats) > 1 else repeats[0].name: repeats for stem, repeats in by_stem.items()}


def _chosen(run: Run, keys: Sequence[str]) -> Settings:
    settings = settings_of(run)
    return {key: settings[key] for key in keys if key in settings}


def _label(config: Settings) -> str:
    """`lr=0.01 depth=4`. One run's 4.0 is another's 4."""
    return " ".join(
        f"{key}={spell(value).removesuffix('.0') if isinstance(value, float) else spell(value)}"
        for key, value in config.items()
    )


def _names_the_run(key: str, runs: Sequence[Run]) -> bool:
    """By the key's words, or because its value is the number of a GPU, or each run's own path or name."""
    if _BOOKKEEPING.fullmatch(" ".join(words_of(key))):
        return True
    values = [(run, settings_of(run)[key]) for run in runs if key in settings_of(run)]
    if _DEVICE_KEY.fullmatch(key):
        return all(_DEVICE_NUMBER.fullmatch(spell(value)) for _, value in values)
    return len({spell(value) for _, value in values}) == len(values) > 1 and all(
        isinstance(value, str) and (_is_in_path(run, value) or _is_named_by_seed(run, value))
        for run, value in values
    )


def _is_named_by_seed(run: Run, text: str) -> bool:
    """A path, or a text with the name of the run's folder, that has the run's seed in it."""
    seeds = {spell(value) for key, value in settings_of(run).items() if is_seed(key)}
    is_label = "/" in text or PurePosixPath(run.path).name in text
    return is_label and not seeds.isdisjoint(re.findall(r"\d+", text))


def _is_in_path(run: Run, path: str) -> bool:
    """The run's folder with its parent: the folder alone may be named after a model, as in `org/bert`."""
    return "/" in path and "/".join(PurePosixPath(run.path).parts[-2:]) in path
