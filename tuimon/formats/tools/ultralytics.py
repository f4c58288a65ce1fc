"""The `results.csv` of Ultralytics and YOLOv5."""

from tuimon.formats.dialects.dialect import Dialect, KeyRule
from tuimon.formats.tool import Precedence, Tool
from tuimon.schema import VAL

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
)
