"""mmcv's `DATE.log.json`, from OpenMMLab before MMEngine."""

from tuimon.formats.config import python_source, settings
from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import split_of_word
from tuimon.formats.items import Facts
from tuimon.formats.parsing import values
from tuimon.formats.parsing.rows import Fields
from tuimon.formats.tool import Layout, Precedence, Tool, dated_label
from tuimon.schema import TEST, VAL


def _rewrite(row: Fields) -> Fields | Facts | None:
    """The first line holds the config as Python. In validation rows, `iter` counts their own batches."""
    if "mode" not in row and "iter" not in row:
        source = values.text(row.get("config"))
        return settings.facts_of(python_source.load(source.encode())) if source else None
    if split_of_word(str(row.get("mode"))) in (VAL, TEST):
        row.pop("iter", None)
    return row


TOOL = Tool(
    "mmcv",
    Precedence.FRAMEWORK,
    Dialect(
        marks=("env_info|mode", "env_info|iter", "env_info|data_time|memory"),
        step=("iter",),
        time=(),
        step_time=("time",),
        first_epoch=1,
        counts_from_zero=False,
        rewrite=lambda: _rewrite,
    ),
    written_as=("json",),
    file_names=("*.py beside *.log.json",),  # its config, under the name of the model
    layout=Layout(label=dated_label, select=sorted),
)
