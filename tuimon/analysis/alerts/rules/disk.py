"""A disk that fills steadily, and will be full before the run ends."""

import re

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext
from tuimon.analysis.alerts.growth import shortage, steady_growth
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.metrics.configs import flatten
from tuimon.model.run import Run

# Settings that say how many checkpoints are kept before the oldest is deleted.
_KEPT = re.compile(
    r"save_total_limit|save_top_k|max_to_keep|checkpoints_total_limit|max_keep_ckpts|keep_last(_\w+)?"
)


def check(context: RuleContext) -> list[Alert]:
    run, used = context.run, context.run.resources
    if used is None:
        return []
    readings = len(used.time), used.time[-1]
    growth = context.memo.get("disk", lambda: steady_growth(run, used.time, -used.disk_free), readings)
    short = growth and shortage(context, growth, used.disk_free)
    if not (growth and short) or _rotates_before(run, short.seconds):
        return []
    rest = f"its last {humanize.size(used.disk_free[-1])}"
    message = f"the disk fills by {humanize.size_rate(growth.rate)}: {rest} will be gone {short.when(run)}"
    return [Alert(AlertKind.DISK, None, short.step, message, f"disk:{len(run.attempts)}", recurs=True)]


def _rotates_before(run: Run, seconds: float) -> bool:
    """Whether checkpoints have yet to reach the number that the config keeps, and will within the time."""
    limits = (value for key, value in flatten(run.config) if _KEPT.fullmatch(key.rpartition(".")[2]))
    kept = next((value for value in limits if isinstance(value, int)), 0)
    times = [checkpoint.time for checkpoint in run.checkpoints if checkpoint.time]
    if not 1 < len(times) <= kept:
        return False
    # The oldest is deleted only once one more has been written.
    return (kept + 1 - len(times)) * (times[-1] - times[-2]) < seconds
