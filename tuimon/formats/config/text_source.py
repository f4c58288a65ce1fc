"""Settings that were logged as text: JSON, a Markdown table, or a line or an item for each."""

import re

from tuimon.formats.config import python_source, settings
from tuimon.formats.config.literals import typed
from tuimon.formats.parsing.json_objects import try_object
from tuimon.formats.parsing.limits import MAX_CONFIG_BYTES
from tuimon.formats.parsing.rows import Fields

_WRAPPING = re.compile(rb"```\w*|</?(pre|code)>")
_TABLE_RULE = re.compile(r"[\s|:]*-[-\s|:]*")
_CALL = re.compile(rb"\s*\w+\((.*)\)\s*", re.DOTALL)  # Namespace(lr=0.1, epochs=3)


def load(data: bytes) -> Fields | None:
    if len(data) > MAX_CONFIG_BYTES:
        return None
    data = _WRAPPING.sub(b"", data)
    if call := _CALL.fullmatch(data):
        return _of_python(b"dict(%b)" % call[1])
    if data.lstrip().startswith(b"{"):
        return try_object(data) or _of_python(data.strip())
    return _table(data.decode(errors="replace")) or settings.from_yaml(data)


def _of_python(expression: bytes) -> Fields | None:
    found = (python_source.load(b"settings = " + expression) or {}).get("settings")
    return found if isinstance(found, dict) else None


def _table(text: str) -> Fields:
    """The rows of two cells under the rule of dashes."""
    lines = [line for line in text.splitlines() if "|" in line]
    start = next((at + 1 for at, line in enumerate(lines) if _TABLE_RULE.fullmatch(line)), len(lines))
    rows = (line.strip().strip("|").partition("|") for line in lines[start:])
    return {key.strip(" `*"): typed(value.strip(" `")) for key, _, value in rows}
