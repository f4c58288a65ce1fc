"""What follows from the runs' names and configs alone, and so outlasts their new points."""

from collections.abc import Sequence
from functools import cached_property

from tuimon.analysis.metrics.configs import differing, spell
from tuimon.analysis.sweep.comparison import Grouper
from tuimon.analysis.sweep.groups import RunGroup, grouped, is_seed, settings_of, telling_keys
from tuimon.model.run import Run
from tuimon.text import in_natural_order

_LONGEST_SETTING = 12  # longer ones are mostly paths and names, which explain nothing


class SweepSettings:
    """The settings of some runs. It serves for as long as `sources` gives the same for them."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = sorted(runs, key=lambda run: in_natural_order(run.name))
        self.places = {run.id: place for place, run in enumerate(self._runs)}  # by name
        self._groupers: dict[tuple[tuple[str, ...], bool], Grouper] = {}

    @staticmethod
    def sources(runs: Sequence[Run]) -> object:
        return [(run.id, run.name, run.config) for run in runs]

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for run in self._runs for key in settings_of(run)))

    @cached_property
    def telling(self) -> list[str]:
        return telling_keys(self._runs)

    @cached_property
    def differing(self) -> list[str]:
        """The most telling first."""
        configs, telling = [settings_of(run) for run in self._runs], set(self.telling)

        def order(key: str) -> tuple[bool, bool, bool]:
            is_long = any(len(spell(config.get(key))) > _LONGEST_SETTING for config in configs)
            return key not in telling, is_long, is_seed(key)

        return sorted(differing(configs), key=order)

    def grouper(self, keys: Sequence[str] = (), *, seeds: bool = False) -> Grouper:
        """For any of these runs, at any later moment."""
        how = tuple(keys), seeds
        if how not in self._groupers:
            self._groupers[how] = _grouper_like(grouped(self._runs, keys, seeds=seeds, telling=self.telling))
        return self._groupers[how]


def _grouper_like(groups: Sequence[RunGroup]) -> Grouper:
    """One that puts newer versions of these groups' runs where the older stand."""
    places = {run.id: place for place, group in enumerate(groups) for run in group.runs}

    def group(runs: Sequence[Run]) -> list[RunGroup]:
        members: dict[int, list[Run]] = {}
        for run in runs:
            members.setdefault(places[run.id], []).append(run)
        return [groups[place]._replace(runs=tuple(alike)) for place, alike in members.items()]

    return group
