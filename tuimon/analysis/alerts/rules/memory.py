"""Memory that grows steadily, and will meet its limit before the run ends."""

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext
from tuimon.analysis.alerts.growth import Growth, shortage, steady_growth
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.model.resources import Resources
from tuimon.model.run import Run

_CACHE_EPOCHS = 1.2  # the first, and the time that it takes to see a growth come to rest


def check(context: RuleContext) -> list[Alert]:
    run, used = context.run, context.run.resources
    if used is None or not used.memory_limit:
        return []
    growth = context.memo.get("memory", lambda: _growth(run, used), (len(used.time), used.time[-1]))
    short = growth and shortage(context, growth, used.memory_free)
    if not (growth and short) or _outlasts_first_epoch(run, short.step):
        return []
    limit = f"the {used.limited_by or 'machine'}'s {humanize.size(used.memory_limit)}"
    message = f"memory grows by {humanize.size_rate(growth.rate)}: it will reach {limit} {short.when(run)}"
    return [Alert(AlertKind.MEMORY, None, short.step, message, f"memory:{len(run.attempts)}", recurs=True)]


def _growth(run: Run, used: Resources) -> Growth | None:
    """The growth of the run's memory, which is faster where other ranks under the same limit grow too."""
    own = steady_growth(run, used.time, used.memory)
    shared = own and steady_growth(run, used.time, -used.memory_free)
    if not (own and shared):
        return own
    return own._replace(rate=min(max(shared.rate, own.rate), own.rate * (run.world_size or 1)))


def _outlasts_first_epoch(run: Run, step: int | None) -> bool:
    """A cache of the data grows as a leak does, but only until each sample has been seen once."""
    if not (run.total_steps and run.epochs and run.step is not None and step is not None):
        return False
    return run.step <= _CACHE_EPOCHS * run.total_steps / run.epochs < step
