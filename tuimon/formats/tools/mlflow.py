"""MLflow's file store: `mlruns/EXPERIMENT/RUN/`, with `meta.yaml` and a file for each metric and param."""

import re
from functools import partial

from tuimon.formats.config import settings
from tuimon.formats.config.literals import param_value
from tuimon.formats.dialects.dialect import EVALUATION, Dialect, KeyRule, Plan
from tuimon.formats.items import Facts, Format, Item
from tuimon.formats.parsing import values
from tuimon.formats.parsing.lines import whole_file
from tuimon.formats.tool import Head, Layout, Precedence, Tool, no_label
from tuimon.formats.tools import lightning, ultralytics
from tuimon.model.ending import Ending
from tuimon.model.state import State

DIALECT = Dialect(
    step=("global_step", "step"),  # a point has its own step, so these are only hidden
    time=(),
    elapsed=(),
    total_steps=(),
    rules=(
        KeyRule(r"system/(?P<name>.+)", "system", own_steps=True),  # sampled by a thread, every ten seconds
        *lightning.RULES,
        ultralytics.SCORES,
        EVALUATION,
    ),
    step_may_reset=False,
)
_RUN_ID = "[0-9a-f]{32}"
_RUN_FILE = re.compile(rf".*/{_RUN_ID}/(?:meta\.yaml|(?P<folder>metrics|params)/(?P<key>.+))")
_STATES = {3: State.FINISHED, 4: State.FAILED, 5: State.STOPPED}


def _point(words: list[bytes]) -> tuple[float, float, float]:
    """The oldest lines have no step, and the newest may name a dataset."""
    time, value, step, *_ = *words, b"0"
    return float(step), float(time), float(value)


def _read_param(key: str, data: bytes) -> list[Item]:
    return [settings.facts_of({key: param_value(data.decode(errors="replace"))})]


def _read_meta(data: bytes) -> list[Item]:
    meta = settings.from_yaml(data) or {}
    name = values.text(meta.get("run_name") or meta.get("name"))
    facts = Facts(name=name or None, deleted=meta.get("lifecycle_stage") == "deleted", tells_end=True)
    return [facts, Ending(_STATES.get(values.whole(meta.get("status")) or 0))]


def _recognise(head: Head) -> Format | None:
    match = _RUN_FILE.fullmatch(str(head.path))
    if match is None:
        return None
    if match["folder"] == "params":
        return whole_file(TOOL.name, partial(_read_param, match["key"]))
    if match["folder"] == "metrics" and re.match(rb"\d+ \S+[ \n]", head.text):
        from tuimon.formats.trackers.curves import CurveFileParser

        return Format(TOOL.name, "lines", partial(CurveFileParser, Plan(DIALECT), match["key"], _point))
    if re.search(rb"(?m)^run_uuid:|^run_id:", head.text) and not match["folder"]:
        return whole_file(TOOL.name, _read_meta)
    return None


def _meta_last(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: name.endswith("/meta.yaml"))


TOOL = Tool(
    "mlflow",
    Precedence.STORE,
    recognise=_recognise,
    # A slash in a key makes a folder.
    file_names=tuple(
        f"{'?' * 32}/{top}{'/*' * depth}" for top in ("metrics", "params") for depth in range(1, 6)
    ),
    layout=Layout(
        log_subfolder=rf"(?<=/{_RUN_ID})/(metrics|params)(/.+)?",
        label=no_label,
        select=_meta_last,
        file_a_metric=True,
    ),
)
