"""How a log's keys were read, in words, for `tuimon status --explain`."""

from tuimon.formats.dialects.clock import Clock
from tuimon.formats.dialects.roles import KeyRoles
from tuimon.formats.dialects.splits import SplitSorter
from tuimon.formats.dialects.steps import StepAxis

_CLOCKS = {"date": "dates", "elapsed": "the time since the start", "step_time": "each step's own, added up"}
_UNITS = {1e-3: "milliseconds", 60: "minutes", 3600: "hours"}
_MOST_METRICS = 200


def explanation(roles: KeyRoles, axis: StepAxis, sorter: SplitSorter, *, has_axes: bool) -> list[str]:
    """With `has_axes`, the file's format has a place for each row's step and time."""
    dialect = roles.dialect
    step = roles.step or ("each record's own" if has_axes else "none, so the rows are counted")
    total = roles.key(dialect.total_steps) if roles.counts_steps and axis.stated_total else None
    used = {
        "step": step + (", counted on through the epochs" if axis.resets else ""),
        "epoch": roles.epoch,
        "clock": _clock(roles.clock) if roles.clock else "each record's own" if has_axes else "none",
        "steps in an epoch" if axis.total_is_of_epoch else "total": total,
        "total of epochs": roles.key(dialect.epochs),
        "time left": roles.key(dialect.remaining),
        "split": roles.key(dialect.split),
        "not charted, as their length changes": ", ".join(roles.raw_lists),
    }
    metrics = [
        f"metric {place.split}/{place.name}: {key}" + (", on steps of its own" if place.own_steps else "")
        for (_, key), place in sorter.destinations.items()
    ]
    if len(metrics) > _MOST_METRICS:
        metrics[_MOST_METRICS:] = [f"and {len(metrics) - _MOST_METRICS:,} more metrics"]
    return [f"{role}: {key}" for role, key in used.items() if key] + metrics


def _clock(clock: Clock) -> str:
    unit = f", in {_UNITS[clock.unit]}" if clock.unit in _UNITS else ""
    zone = " with no zone, taken for this machine's" if clock.lacks_zone else ""
    return f"{clock.key} ({_CLOCKS[clock.kind]}{unit}{zone})"
