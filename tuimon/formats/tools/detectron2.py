"""detectron2's `metrics.json`."""

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.tool import Precedence, Tool

TOOL = Tool(
    "detectron2",
    Precedence.FRAMEWORK,
    Dialect(
        marks=("iteration", "total_loss|bbox/ap", "eta_seconds|data_time|bbox/ap"),
        time=(),
        step_time=("time",),
        counts_from_zero=True,
    ),
    written_as=("json", "csv"),
)
