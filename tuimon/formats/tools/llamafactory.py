"""LLaMA-Factory's `trainer_log.jsonl`."""

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.tool import Layout, Precedence, Tool
from tuimon.formats.tools import transformers

TOOL = Tool(
    "llamafactory",
    Precedence.FRAMEWORK,
    Dialect(
        marks=("current_steps", "total_steps", "percentage"),
        step=("current_steps", "global_step"),
        hidden=("percentage",),
        step_may_reset=False,
    ),
    written_as=("json", "csv"),
    layout=Layout(guest_subfolder=transformers.EVENTS_FOLDER, select=sorted),
)
