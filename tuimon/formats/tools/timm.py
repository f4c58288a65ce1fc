"""timm's `summary.csv`."""

from collections.abc import Mapping
from typing import Any

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.items import Facts
from tuimon.formats.parsing import values
from tuimon.formats.tool import Precedence, Tool

_CYCLIC = ("cosine", "tanh", "poly")
_MOST_CYCLES, _MOST_GROWTH = 100, 100  # so that no power overflows


def _totals(config: Mapping[str, Any]) -> Facts:
    """Its scheduler has the last word. Only one that runs in cycles repeats the epochs and cools down."""

    def count(key: str) -> int:
        return values.whole(config.get(key)) or 0

    epochs = float(count("epochs"))
    if config.get("sched", "cosine") in _CYCLIC:
        growth = values.bounded(config.get("lr_cycle_mul"), _MOST_GROWTH) or 1
        cycles = min(max(count("lr_cycle_limit"), 1), _MOST_CYCLES)
        epochs = sum(epochs * growth**cycle for cycle in range(cycles)) + count("cooldown_epochs")
    if config.get("warmup_prefix") is True:
        epochs += count("warmup_epochs")
    return Facts(epochs=int(epochs) if count("epochs") and values.bounded(epochs) else None)


TOOL = Tool(
    "timm",
    Precedence.TABLE,
    Dialect(marks=("epoch", "train_loss", "eval_top1"), first_epoch=0, counts_from_zero=True),
    written_as=("json", "csv"),
    totals=_totals,
)
