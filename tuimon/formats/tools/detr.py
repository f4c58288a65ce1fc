"""The `log.txt` of DETR, DeiT, MAE and their descendants."""

from tuimon.formats.dialects.dialect import Dialect, KeyRule
from tuimon.formats.tool import Precedence, Tool

TOOL = Tool(
    "detr",
    Precedence.TABLE,
    Dialect(
        marks=("epoch", "train_lr", "train_loss"),
        lacks=("eval_top1",),
        hidden=("n_parameters",),
        rules=(KeyRule(r".*coco_eval.*", absent=-1),),
    ),
    written_as=("json",),  # its keys are too common to mark a CSV
)
