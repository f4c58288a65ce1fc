"""Weights & Biases: the `wandb-history.jsonl` of its older clients."""

from tuimon.formats.dialects.dialect import EVALUATION, Dialect
from tuimon.formats.tool import Layout, Precedence, Tool
from tuimon.formats.tools import lightning

TOOL = Tool(
    "wandb",
    Precedence.TRACKER,
    Dialect(
        marks=("_step", "_runtime|_timestamp"),
        step=("_step", "global_step", "trainer/global_step", "train/global_step"),
        rules=(*lightning.RULES, EVALUATION),
        step_may_reset=False,
    ),
    written_as=("json", "csv"),
    layout=Layout(subfolder=r"(?<=-\w{8})/files"),
)
