"""timm's `summary.csv`."""

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.tool import Precedence, Tool

TOOL = Tool(
    "timm",
    Precedence.TABLE,
    Dialect(marks=("epoch", "train_loss", "eval_top1"), first_epoch=0, counts_from_zero=True),
    written_as=("json", "csv"),
)
