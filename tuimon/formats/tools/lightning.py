"""The `metrics.csv` of Lightning's CSVLogger."""

from tuimon.formats.dialects.dialect import Dialect, KeyRule
from tuimon.formats.tool import Precedence, Tool
from tuimon.schema import TRAIN_AVG

# Lightning adds these endings to a metric that is logged both by step and by epoch.
RULES = (
    KeyRule(r"(.*[/_])?(per|best|last|current|global)_(step|epoch)"),
    KeyRule(r"(val|valid|validation|test)[/_].+_step(/.+)?", own_steps=True),  # counts validation batches
    KeyRule(r"(?P<name>.+)_step"),
    KeyRule(r"(?P<name>.+)_epoch", TRAIN_AVG),
)


def _fits_header(header: list[str], folder: str) -> bool:
    has_own_keys = any(
        key.endswith(("loss_step", "loss_epoch")) or key.startswith("lr_adam") for key in header
    )
    return "step" in header and (folder.startswith("version_") or ("epoch" in header and has_own_keys))


TOOL = Tool(
    "lightning",
    Precedence.LOGGER,
    Dialect(rules=RULES, first_epoch=0, counts_from_zero=True, step_may_reset=False),
    written_as=("csv",),
    fits_header=_fits_header,
)
