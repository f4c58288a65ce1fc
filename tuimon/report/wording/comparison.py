"""The words for a comparison of runs: its point, its verdict and its spreads."""

from collections.abc import Callable

from tuimon.analysis import humanize
from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.sweep.comparison import Comparison, Laggard
from tuimon.analysis.sweep.groups import is_seed, telling_keys
from tuimon.analysis.sweep.ranking import Standing, lead
from tuimon.model.state import State

_LARGEST_IN_FULL = 1e7


def point(x: XAxis, at: float | None) -> str:
    """Such as `step 1,200` or `tokens 2.5e+09`."""
    at = at or 0
    if x == "time":
        return f"time {humanize.duration(at)}"
    is_count = x in ("step", "epoch") or (at % 1 == 0 and abs(at) < _LARGEST_IN_FULL)
    return f"{x} {humanize.step(at) if is_count else humanize.number(at, 9)}"


def heading(comparison: Comparison) -> str:
    """Such as `val/loss at step 1,200` or `best val/loss`."""
    metric, at = comparison.metric, comparison.at
    return f"{at} {metric}" if isinstance(at, str) else f"{metric} at {reading(comparison)}"


def reading(comparison: Comparison) -> str:
    """The point in words."""
    return comparison.at if isinstance(comparison.at, str) else point(axis_name(comparison), comparison.at)


def axis_name(comparison: Comparison) -> str:
    """Where the logs count epochs and no steps, it says so."""
    runs = comparison.values
    in_epochs = comparison.x == "step" and runs and all(run.steps_are_epochs for run in runs)
    return "epoch" if in_epochs else comparison.x


def held_back(comparison: Comparison, laggard: Laggard) -> str:
    """Which run sets the point, and how to overrule it."""
    state = "" if laggard.state is State.UNKNOWN else f" ({laggard.state})"
    furthest = point(axis_name(comparison), laggard.furthest)
    return f"{laggard.run.name}{state} sets the point; others reach {furthest}. --at N compares further on."


def verdict(comparison: Comparison, name: Callable[[str], str] = str) -> str:
    """Who leads, and whether the runs' own spread could account for it. Empty if nothing can be said."""
    found = lead(comparison.rows)
    if len(comparison.rows) == 1 and comparison.rows[0].std is not None:
        return f"the runs are one group, at {mean_and_spread(comparison.rows[0])}"
    if found is None or comparison.better is None or not comparison.is_fair:
        return ""
    first, second = name(found.first.group.name), name(found.second.group.name)
    if not found.margin:
        return f"{first} and {second} are level"
    told = f"{first} leads by {_amount(found.margin)}"
    if found.spread is None:
        return f"{told}, with no seeds to rule out chance"
    where = "within" if found.is_within_spread else "more than"
    mixed = any(
        not is_seed(key) for row in (found.first, found.second) for key in telling_keys(row.group.runs)
    )
    whose = "groups'" if mixed else "seeds'"
    return f"{told}, {where} the {whose} spread of {_amount(found.spread)}"


def mean_and_spread(row: Standing) -> str:
    """`0.4132 ± 0.0021`: the spread has the mean's decimals."""
    if row.mean is None:
        return "NaN"
    mean = humanize.number(row.mean)
    if row.std is None:
        return mean
    decimals = len(mean.partition(".")[2])
    is_plain = "e" not in mean and "." in mean and row.std < 1e7
    return f"{mean} ± {f'{row.std:.{decimals}f}' if is_plain else _amount(row.std)}"


def _amount(value: float) -> str:
    return f"{value:.2g}" if value < 10 else humanize.number(float(f"{value:.3g}"))
