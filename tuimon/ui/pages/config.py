"""A run's settings; with picked runs, the settings in which they differ."""

from __future__ import annotations

from functools import partial
from typing import Any

from tuimon.analysis.configs import differing, flatten, spell
from tuimon.ui.drawing.line import Line, Span, join, shorten
from tuimon.ui.drawing.palette import BOLD, MUTED, PLAIN, TEAL, ink
from tuimon.ui.drawing.parts import BOX_MARGIN, notice, wrap
from tuimon.ui.page import FRAME_ROWS, Key, Page, Search, found
from tuimon.ui.scene import Scene
from tuimon.ui.table import Column, Table


class Config(Page):
    name = "config"
    search: Search

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.search = Search()
        self._table = Table()
        self._all_keys = False

    def keys(self) -> list[Key]:
        hint = ("differences" if self._all_keys else "all keys") if self.scene.compared else ""
        differences = Key({"d": self._toggle_all}, "differences, or all keys", hint)
        return [*self._table.keys(), self._table.sideways_key(), differences]

    def draw(self, width: int, height: int) -> list[Line]:
        inner, room, compared = width - BOX_MARGIN, height - FRAME_ROWS, self.scene.compared
        runs = [pick.run for pick in compared] or [self.scene.run]
        configs = [dict(flatten(run.config)) for run in runs]
        differ = differing(configs)
        every = list(dict.fromkeys(key for config in configs for key in config))
        listed = differ if compared and not self._all_keys else every
        keys = [key for key in listed if found(self.search.text, f"{key} {spell(configs[0].get(key))}")]
        self.search.matches, self.search.total = len(keys), len(listed)
        if not keys:
            why = (
                "no key matches"
                if listed
                else "the picked runs have the same config"
                if every
                else "no config"
            )
            return self.framed(notice(why, inner, room), width, height)
        key_width = min(max(Span(key).width for key in ("key", *keys)), inner // 2)
        names = Column("key", lambda row: [Span(shorten(keys[row], key_width), ink(TEAL))], widest=key_width)
        widest = max((inner - key_width - 1) // len(runs) - 2, 16)
        titles = [f"{pick.letter} {pick.run.name}" for pick in compared] or ["value"]
        values = [
            Column(shorten(title, widest), partial(_value, config, keys, differ), widest=widest)
            for title, config in zip(titles, configs, strict=True)
        ]
        whole = wrap(spell(configs[0].get(keys[min(self._table.index, len(keys) - 1)], "")), inner, MUTED)
        cut_short = len(whole) > 1 or any(line[0].width > widest for line in whole)
        below = [[], *whole[: room // 3]] if cut_short else []
        table = self._table.draw([names, *values], len(keys), inner, room - len(below))
        corner = join(
            [[Span(f"{len(differ)} of {len(every)} differ", MUTED)] * bool(compared), self._table.position()]
        )
        return self.framed([*table, *below], width, height, corner)

    def _toggle_all(self) -> None:
        self._all_keys = not self._all_keys


def _value(config: dict[str, Any], keys: list[str], differ: list[str], row: int) -> Line:
    key = keys[row]
    return [Span(spell(config[key]), BOLD if key in differ else PLAIN) if key in config else Span("–", MUTED)]
