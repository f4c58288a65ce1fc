"""Sacred's file observer: `metrics.json` and `run.json`, which it writes whole at each heartbeat."""

import re

import numpy as np

from tuimon.formats.dialects.dialect import Dialect, Plan
from tuimon.formats.items import Facts, Format, Item
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import load_object, try_object
from tuimon.formats.parsing.lines import Faults, whole_file
from tuimon.formats.tool import Head, Layout, Precedence, Tool, no_label
from tuimon.model.ending import Ending
from tuimon.model.state import State

_DIALECT = Dialect(time=(), elapsed=(), total_steps=(), step_may_reset=False)
_METRICS = re.compile(rb'\s*\{\s*"[^"]*":\s*\{\s*"steps":\s*\[')
_RUN = re.compile(rb'\s*\{\s*"artifacts":\s*\[.*"command":.*"experiment":', re.DOTALL)
_STATES = {"COMPLETED": State.FINISHED, "FAILED": State.FAILED, "INTERRUPTED": State.STOPPED}
_HEARTBEAT_SECONDS = 10.0


def _read_metrics(data: bytes) -> list[Item]:
    from tuimon.formats.dialects.clock import date
    from tuimon.formats.trackers.curves import Curves

    keys, points = [], []
    for key, curve in load_object(data).items():
        columns = (values.mapping(curve).get(name) for name in ("steps", "timestamps", "values"))
        for step, time, value in zip(*map(values.listed, columns), strict=False):
            if (number := _number(value)) is not None:
                keys.append(values.without_surrogates(key))
                points.append((_number(step), date(f"{time}+00:00"), number))
    steps, times, numbers = np.array(points, np.float64).reshape(-1, 3).T
    order = np.argsort(times, kind="stable")
    faults = Faults()
    items = Curves(Plan(_DIALECT), faults).read(
        [keys[at] for at in order], steps[order], times[order], numbers[order]
    )
    return [*items, *faults.take()]


def _number(value: object) -> float | None:
    """jsonpickle writes one of numpy's as an object."""
    return values.number(value.get("value") if isinstance(value, dict) else value)


def _read_run(data: bytes) -> list[Item]:
    run = try_object(data) or {}
    traceback = values.without_surrogates("".join(map(str, values.listed(run.get("fail_trace"))))).strip()
    error = re.search(r"(?m)^\S.*", traceback.rpartition("Traceback (most recent call last):")[2])
    ending = Ending(_STATES.get(str(run.get("status"))), error=error and error[0], traceback=traceback)
    return [Facts(flush_seconds=_HEARTBEAT_SECONDS, tells_end=True), ending]


def _recognise(head: Head) -> Format | None:
    if head.path.name == "metrics.json" and _METRICS.match(head.text):
        return whole_file(TOOL.name, _read_metrics)
    if head.path.name == "run.json" and _RUN.match(head.text):
        return whole_file(TOOL.name, _read_run)
    return None


TOOL = Tool("sacred", Precedence.STORE, recognise=_recognise, layout=Layout(label=no_label, select=sorted))
