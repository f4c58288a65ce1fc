"""The filter of the table of runs: words, and conditions on settings, the step or metrics."""

from collections.abc import Sequence
from typing import NamedTuple

from tuimon.analysis.metrics.configs import spell
from tuimon.analysis.sweep.conditions import Condition, parse
from tuimon.analysis.sweep.groups import settings_of
from tuimon.analysis.sweep.keys import metrics_named, settings_named
from tuimon.model.run import Run
from tuimon.ui.page import found
from tuimon.ui.pages.runs.settings import SweepSettings


class RunFilter(NamedTuple):
    """What has been typed, with each key known for what it is."""

    words: str
    of_settings: list[tuple[Condition, list[str]]]  # each with the config keys that it may mean
    of_step: list[Condition]
    of_metrics: tuple[Condition, ...]  # which wait for the table's values
    unknown: str  # a key that is compared but is none of these

    def allows(self, run: Run, description: str) -> bool:
        config = settings_of(run)
        return (
            found(self.words, description)
            and all(condition.holds(run.step) for condition in self.of_step)
            and all(
                any(condition.holds(spell(config[key])) for key in keys if key in config)
                for condition, keys in self.of_settings
            )
        )


def read_filter(text: str, runs: Sequence[Run], settings: SweepSettings, shown: Sequence[str]) -> RunFilter:
    """A setting comes before a metric of its name, and a metric in `shown` before its other splits."""
    words, conditions = parse(text)
    of_settings, of_step, of_metrics, unknown = [], [], [], ""
    for condition in conditions:
        if condition.is_unfinished:
            continue
        lowered = {key.lower(): key for key in settings.keys}
        if keys := settings_named(condition.key.lower(), lowered):
            of_settings.append((condition, [lowered[key] for key in keys]))
        elif condition.key.lower() == "step":
            of_step.append(condition)
        elif metrics := metrics_named(condition.key, runs):
            of_metrics.append(
                condition._replace(key=next((key for key in shown if key in metrics), metrics[0]))
            )
        else:
            words.append(str(condition))  # which may be part of a name
            unknown = condition.key
    return RunFilter(" ".join(words), of_settings, of_step, tuple(of_metrics), unknown)
