"""Stable-Baselines3's `progress.csv` and `progress.json`."""

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.tool import Precedence, Tool

TOOL = Tool(
    "sb3",
    Precedence.FRAMEWORK,
    Dialect(
        marks=("time/total_timesteps",),
        step=("time/total_timesteps",),
        elapsed=("time/time_elapsed",),
        hidden=("time/iterations",),
        counts_from_zero=False,
    ),
    written_as=("json", "csv"),
)
