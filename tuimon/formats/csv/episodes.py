"""A CSV log with the reward `r`, the length `l` and the time `t` of each episode, and no step."""

import numpy as np

from tuimon.formats.csv.parser import CsvParser, CsvShape
from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.items import Facts, Item
from tuimon.formats.parsing import values
from tuimon.formats.parsing.rows import Fields

_NAMES = {"r": "episode_reward", "l": "episode_length"}
_SHAPE = CsvShape(",", header_line=2, decimal_mark=".", numeric=frozenset("rlt"))


class EpisodeParser(CsvParser):
    """Puts each episode at the sum of the lengths so far. `note` is what the first line says."""

    def __init__(self, plan: Plan, note: Fields) -> None:
        super().__init__(plan, _SHAPE)
        self._config = values.settings({key: value for key, value in note.items() if key != "t_start"})
        self._timesteps = 0.0

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        items: list[Item] = [Facts(config=self._config)] if first_line == 1 else []
        for rows in self._reader.read(block, first_line):
            timesteps = self._timesteps + np.nancumsum(rows.column("l").clip(0))
            self._timesteps = timesteps[-1]
            for group in rows.groups:
                group.columns = {_NAMES.get(key, key): column for key, column in group.columns.items()}
            rows.add(np.arange(len(rows)), {"timesteps": timesteps})
            items += self.interpreter.read(rows)
        return items
