"""The `results.csv` of Ultralytics and YOLOv5."""

from collections.abc import Mapping
from typing import Any

from tuimon.formats.dialects.dialect import Dialect, KeyRule
from tuimon.formats.items import Facts
from tuimon.formats.parsing import values
from tuimon.formats.tool import Precedence, Tool
from tuimon.schema import VAL

# As it names them in other tools' logs, where `metrics/` alone says nothing.
SCORES = KeyRule(r"metrics/(?P<name>(precision|recall|mAP|accuracy_top).*)", VAL)


def _totals(config: Mapping[str, Any]) -> Facts:
    """With `time` in hours, it trains for that long, whatever `epochs` says."""
    hours = values.instant(config.get("time")) or 0
    return Facts(total_steps=0, epochs=0, total_seconds=3600 * hours) if hours > 0 else Facts()


TOOL = Tool(
    "ultralytics",
    Precedence.FRAMEWORK,
    Dialect(
        marks=("epoch", "lr/pg0|x/lr0|lr/0"),
        time=(),
        elapsed=("time",),
        rules=(KeyRule(r"metrics/(?P<name>.+)", VAL),),
    ),
    written_as=("json", "csv"),
    totals=_totals,
)
