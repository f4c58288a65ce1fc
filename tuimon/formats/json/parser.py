"""Other tools' JSON lines."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import dropwhile

from tuimon.formats.config import settings
from tuimon.formats.dialects.dialect import Plan, Rewrite
from tuimon.formats.dialects.interpreter import RowParser
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.dialects.sniff import NO_STEP, names_a_metric, why_not_a_log
from tuimon.formats.items import Facts, Format, Item
from tuimon.formats.json.bulk import BulkReader
from tuimon.formats.parsing.json_objects import read_objects, try_object
from tuimon.formats.parsing.limits import HEAD_LINES
from tuimon.formats.parsing.rows import Fields, Rows, rows_from_dicts
from tuimon.formats.tool import Head, Tool

_NOT_OBJECTS = "its lines are not JSON objects in UTF-8"
_SETTING = re.compile(r"lr|weight|coef|lambda|^(config|args|h?params)/", re.IGNORECASE)


class JsonLogParser(RowParser):
    """A growing log of JSON lines, which may open with its settings."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._plan = plan
        self._reader = BulkReader(self.faults)
        self._rewrite = plan.dialect.rewrite() if plan.dialect.rewrite else None
        self._at_start = True

    def is_whole(self, line: bytes) -> bool:
        return try_object(line.removeprefix(self._plan.dialect.line_prefix)) is not None

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        facts: list[Facts] = []
        if self._rewrite:
            block = (b"\n" + block).replace(b"\n" + self._plan.dialect.line_prefix, b"\n")[1:]
            rows = _rewritten(read_objects(block, first_line, self.faults), self._rewrite, facts)
            return [*facts, *self.interpreter.read(rows)]
        while self._at_start and block:
            line, _, rest = block.partition(b"\n")
            row = try_object(line)
            if row is not None and _is_settings(row, self._plan):
                facts.append(
                    settings.facts_of(row.get("config") if isinstance(row.get("config"), dict) else row)
                )
            elif row is None and first_line < HEAD_LINES and b"{" not in line:  # the settings may yet come
                self.faults.add(f"line {first_line} is not JSON", int(bool(line.strip())))
            else:
                self._at_start = False
                break
            block, first_line, count = rest, first_line + 1, count - 1
        return [*facts, *self.interpreter.read(self._reader.read(block, first_line, count))]


def _rewritten(objects: Iterable[tuple[int, Fields]], rewrite: Rewrite, facts: list[Facts]) -> Rows:
    lines, rows = [], []
    for line, logged in objects:
        found = rewrite(logged)
        if isinstance(found, Facts):
            facts.append(found)
        elif found is not None:
            lines.append(line)
            rows.append(found)
    return rows_from_dicts(rows, lines)


def _is_settings(row: Fields, plan: Plan) -> bool:
    """Many logs open with a line of hyperparameters."""
    dialect = plan.dialect
    counters = {*dialect.step, *dialect.epoch, *dialect.spare_step, canonical(plan.step_key or "step")}
    counters -= {"epochs", "steps", "num_steps", "iterations", "iters", "total_timesteps", "batch"}
    rows = rows_from_dicts([row], [0])
    measured = [key for group in rows.groups for key in group.columns if not _SETTING.search(key)]
    return counters.isdisjoint(map(canonical, rows.keys)) and not names_a_metric(measured)


def recognise(tool_of: Callable[[list[str]], Tool], head: Head) -> Format | str | None:
    """How to read the file, or why it is no log, or None if it is not JSON at all."""
    lines = [line for line in head.text.split(b"\n", HEAD_LINES)[:HEAD_LINES] if line.strip()]
    objects = [row for line in lines if line.lstrip().startswith(b"{") and (row := try_object(line))]
    within_first_line = head.is_cut and not objects and len(lines) == 1
    if within_first_line and (row := _start_of_object(head.text)):
        objects = [row]
    if not objects or 2 * len(objects) < len(lines) - 1:
        if re.match(rb"\s*\[\s*\{", head.text):
            return "it is one JSON array, where a log has one object a line"
        return _NOT_OBJECTS if head.text.lstrip()[:1] in b"{[" else None
    tool = tool_of([key for row in objects for key in row])
    plan = head.plan(tool.dialect)
    if not tool.dialect.rewrite:
        is_open_ended = tool.dialect.marks and (within_first_line or head.text.endswith(b"\n"))
        if head.path.suffix == ".json" and len(lines) == 1 and not is_open_ended:
            return "it is a single JSON object"
        checked = _checked(plan, objects, head.path.stem, within_first_line=within_first_line)
        if isinstance(checked, str):
            return checked
        plan = checked
    return Format(tool.name, "lines", partial(JsonLogParser, plan))


def _checked(plan: Plan, objects: list[Fields], stem: str, *, within_first_line: bool) -> Plan | str:
    """The plan with the log's first rows, or why those are no log's."""
    if within_first_line:  # the step may be among the keys that are out of sight
        rows = rows_from_dicts(objects, [0])
        is_log = names_a_metric(rows.keys) or not why_not_a_log(plan.dialect, rows, plan.step_key)
        return plan if is_log else _NOT_OBJECTS
    objects = list(dropwhile(lambda row: _is_settings(row, plan), objects))
    if not objects:
        return NO_STEP
    rows = rows_from_dicts(objects, range(len(objects)))
    return why_not_a_log(plan.dialect, rows, plan.step_key, stem) or plan._replace(head=rows)


def _start_of_object(head: bytes) -> Fields | None:
    """The keys in sight, of a first line that is longer than the head."""
    end = len(head)
    for _ in range(20):
        end = max(head.rfind(b', "', 0, end), head.rfind(b',"', 0, end))
        if end < 0:
            break
        if row := try_object(head[:end] + b"}"):
            return row
    first_key = re.match(rb'\{"(\w+)"', head)  # whose value alone fills the head
    return {first_key[1].decode(): ""} if first_key else None
