"""What `tuimon run` records of a job, in `command-NNN/` beside the job's output."""

import re

from tuimon import schema
from tuimon.formats.items import Batch, Facts, Format, Item
from tuimon.formats.json.bulk import BulkReader
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import JsonLinesParser, try_object
from tuimon.formats.parsing.lines import whole_file
from tuimon.formats.tool import Head, Layout, Precedence, Tool, no_label
from tuimon.formats.tools.native import process_formats

_FOLDER = r"command-[0-9]{3,9}"


class LineTimesParser(JsonLinesParser):
    """When the output reached each size, as rows whose steps are bytes."""

    def __init__(self) -> None:
        super().__init__()
        self._reader = BulkReader(self.faults)

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        rows = self._reader.read(block, first_line, count)
        size, time = rows.column("offset"), rows.column("timestamp")
        if not (known := size + time >= 0).any():
            return []
        return [Batch(schema.TRAIN, size[known], {}, time[known])]


def _read_links(data: bytes) -> list[Item]:
    logs = (try_object(data) or {}).get("logs")
    return [Facts(linked_logs=tuple(filter(None, map(values.text, logs))))] if isinstance(logs, list) else []


def _recognise(head: Head) -> Format | None:
    if not re.fullmatch(_FOLDER, head.path.parent.name):
        return None
    return {
        **process_formats(TOOL.name),
        schema.LINE_TIMES_FILE: Format(TOOL.name, "lines", LineTimesParser),
        schema.LINKS_FILE: whole_file(TOOL.name, _read_links),
    }.get(head.path.name)


TOOL = Tool(
    "command",
    Precedence.COMMAND,
    recognise=_recognise,
    family="console",
    layout=Layout(log_subfolder=f"/{_FOLDER}", label=no_label, select=sorted, self_contained=True),
)
