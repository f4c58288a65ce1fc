"""The description of a tracker's SQLite database: queries with known columns."""

from collections.abc import Mapping
from typing import NamedTuple

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.items import Facts
from tuimon.formats.tool import Head
from tuimon.model.media import MediaKind
from tuimon.sources.messages import SQLITE_MARK


def columns_of(head: Head) -> set[str]:
    """Each "table.column" of a SQLite file. Any other file has none."""
    is_database = head.data.startswith(SQLITE_MARK)
    return set(head.data[len(SQLITE_MARK) :].decode(errors="replace").split()) if is_database else set()


class Database(NamedTuple):
    """The queries for one tool's database; it gives those that it has the tables for.

    `runs` is asked whole at each change. The rest begin with a rising `id`, and only new rows are asked for.
    """

    runs: str = ""  # run, name, whether it is deleted, and the state in which it ended
    params: str = ""  # id, run, key, and the value as Python prints it
    configs: str = ""  # id, run, and a JSON object
    points: str = ""  # id, run, key, step, time, value, and whether any point of this metric has a step
    rows: str = ""  # id, run, step, ISO date, and a JSON object
    dialect: Dialect = Dialect()
    media: Mapping[str, MediaKind] = {}  # by `_type` in rows; their files lie in `media/`
    facts: Facts = Facts()  # true of every run

    @property
    def queries(self) -> dict[str, dict[str, str]]:
        """As the agent takes them."""
        growing = {"params": self.params, "configs": self.configs, "points": self.points, "rows": self.rows}
        return {
            "whole": {"runs": self.runs} if self.runs else {},
            "growing": {name: query for name, query in growing.items() if query},
        }
