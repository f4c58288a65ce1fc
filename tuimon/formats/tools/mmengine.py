"""MMEngine's `vis_data/scalars.json`."""

from posixpath import dirname

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.parsing import values
from tuimon.formats.parsing.rows import Fields
from tuimon.formats.tool import Layout, Precedence, Tool, dated_label
from tuimon.schema import VAL


class _MMEngineRows:
    """Marks the validation rows. Such a row has no learning rate, and its `step` may be the epoch."""

    def __init__(self) -> None:
        self._step = 0.0

    def __call__(self, row: Fields) -> Fields:
        step = values.bounded(row.get("step"))
        if any(key.endswith("lr") for key in row):
            self._step = step or 0.0
            return row
        return {"split": VAL, **row, "step": max(step or 0.0, self._step)}


def _one_a_folder(names: list[str]) -> list[str]:
    """`scalars.json` has a twin that is named for the date."""
    return list({dirname(name): name for name in names}.values())


TOOL = Tool(
    "mmengine",
    Precedence.FRAMEWORK,
    Dialect(
        marks=("step", "(train/)?data_time", "(train/)?time", ".*lr"),
        lacks=("timestamp", "split", "phase", "val_loss"),
        time=(),
        step_time=("time", "train/time"),
        first_epoch=1,
        counts_from_zero=False,
        step_may_reset=False,
        rewrite=_MMEngineRows,
    ),
    written_as=("json",),
    layout=Layout(subfolder=r"(/\d{8}_\d{6})?/vis_data", label=dated_label, select=_one_a_folder),
)
