"""What `tuimon run` records of a job, in `command-NNN/` beside the job's output."""

import re
from functools import partial

from tuimon import schema
from tuimon.formats.items import Batch, Facts, Format, Item
from tuimon.formats.json.bulk import BulkReader
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import try_object
from tuimon.formats.parsing.lines import LineParser, WholeParser
from tuimon.formats.tool import Head, Layout, Precedence, Tool, no_label
from tuimon.formats.tools.native import RecordParser, read_heartbeat, read_resources_file

OUTPUT_FILE = "output.log"
LINE_TIMES_FILE = "line_times.jsonl"
_LINKS_FILE = "links.json"
_FOLDER = r"command-[0-9]{3,9}"


class LineTimesParser(LineParser):
    """When the output reached each size, as rows whose steps are bytes."""

    def __init__(self) -> None:
        super().__init__()
        self._reader = BulkReader(self.faults)

    def is_whole(self, line: bytes) -> bool:
        return line.endswith(b"}")

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        rows = self._reader.read(block, first_line, count)
        size, time = rows.numbers("offset"), rows.numbers("timestamp")
        if size is None or time is None or not (known := size + time >= 0).any():
            return []
        return [Batch(schema.TRAIN, size[known], {}, time[known])]


def _read_links(data: bytes) -> list[Item]:
    logs = (try_object(data) or {}).get("logs")
    return [Facts(linked_logs=tuple(filter(None, map(values.text, logs))))] if isinstance(logs, list) else []


def _recognise(head: Head) -> Format | None:
    if not re.fullmatch(_FOLDER, head.path.parent.name):
        return None
    return {
        schema.RUN_FILE: Format(TOOL.name, "lines", RecordParser),
        schema.LIVE_FILE: Format(TOOL.name, "whole", partial(WholeParser, read_heartbeat)),
        schema.RESOURCES_FILE: Format(TOOL.name, "whole", partial(WholeParser, read_resources_file)),
        LINE_TIMES_FILE: Format(TOOL.name, "lines", LineTimesParser),
        _LINKS_FILE: Format(TOOL.name, "whole", partial(WholeParser, _read_links)),
    }.get(head.path.name)


TOOL = Tool(
    "command",
    Precedence.COMMAND,
    recognise=_recognise,
    family="console",
    layout=Layout(log_subfolder=f"/{_FOLDER}", label=no_label, select=sorted, self_contained=True),
)
