"""DVCLive: `plots/metrics/KEY.tsv`, a file for each metric, with `params.yaml` in the run's folder."""

import math
import re
from functools import partial

from tuimon.formats.dialects.dialect import EVALUATION, Dialect, KeyRule, Plan
from tuimon.formats.items import Format
from tuimon.formats.tool import Head, Layout, Precedence, Tool, no_label
from tuimon.schema import TRAIN, TRAIN_AVG

_FOLDER = "/plots/metrics"
_HEADER = re.compile(rb"(timestamp\t)?step\t[^\t\n]+(\n|$)")
_DIALECT = Dialect(
    rules=(
        KeyRule(r"train/step/(?P<name>.+)", TRAIN),  # these two from its logger for Lightning
        KeyRule(r"train/epoch/(?P<name>.+)", TRAIN_AVG),
        EVALUATION,
    ),
    step_may_reset=False,
)


def _point(words: list[bytes]) -> tuple[float, float, float]:
    """A line has a time only if the script asked for one."""
    *time, step, value = map(float, words)
    return step, time[0] if time else math.nan, value


def _recognise(head: Head) -> Format | None:
    _, in_folder, name = str(head.path).rpartition(f"{_FOLDER}/")
    if not (in_folder and name.endswith(".tsv") and _HEADER.match(head.text)):
        return None
    from tuimon.formats.trackers.curves import CurveFileParser

    key = name.removesuffix(".tsv")
    return Format(TOOL.name, "lines", partial(CurveFileParser, Plan(_DIALECT), key, _point, has_header=True))


TOOL = Tool(
    "dvclive",
    Precedence.STORE,
    recognise=_recognise,
    layout=Layout(log_subfolder=f"{_FOLDER}(/.+)?", label=no_label, select=list, file_a_metric=True),
)
