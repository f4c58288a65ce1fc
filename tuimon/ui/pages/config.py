"""A run's settings, or the settings in which picked runs, or its own attempts, differ."""

from __future__ import annotations

from functools import partial
from typing import Any

from tuimon.analysis.metrics.configs import differing, flatten, spell
from tuimon.ui.drawing.line import Line, Span, join, shorten
from tuimon.ui.drawing.palette import BOLD, MUTED, PLAIN, TEAL, ink
from tuimon.ui.drawing.shapes import BOX_MARGIN, placeholder, wrap
from tuimon.ui.page import FRAME_ROWS, Key, Page, Search
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession


class Config(Page):
    name = "config"
    search: Search

    def __init__(self, session: ViewerSession) -> None:
        super().__init__(session)
        self.search = Search()
        self._table = TableView()
        self._all_keys = False

    def keys(self) -> list[Key]:
        hint = ("differences" if self._all_keys else "all keys") if len(self._configs()) > 1 else ""
        differences = Key({"d": self._toggle_all}, "differences, or all keys", hint)
        return [*self._table.keys(), self._table.sideways_key(), differences]

    def draw(self, width: int, height: int) -> list[Line]:
        inner, room, titled = width - BOX_MARGIN, height - FRAME_ROWS, self._configs()
        configs, compared = list(titled.values()), len(titled) > 1
        differ = differing(configs)
        every = list(dict.fromkeys(key for config in configs for key in config))
        listed = differ if compared and not self._all_keys else every
        keys = self.search.narrow(listed, lambda key: f"{key} {spell(configs[0].get(key))}")
        if not keys:
            why = (
                "no key matches"
                if listed
                else "the picked runs have the same config"
                if every
                else "no config"
            )
            return self.framed(placeholder(why, inner, room), width, height)
        key_width = min(max(Span(key).width for key in ("key", *keys)), inner // 2)
        names = TableColumn(
            "key", lambda row: [Span(shorten(keys[row], key_width), ink(TEAL))], widest=key_width
        )
        widest = max((inner - key_width - 1) // len(configs) - 2, 16)
        values = [
            TableColumn(shorten(title, widest), partial(_value, config, keys, differ), widest=widest)
            for title, config in titled.items()
        ]
        whole = wrap(spell(configs[0].get(keys[min(self._table.index, len(keys) - 1)], "")), inner, MUTED)
        cut_short = len(whole) > 1 or any(line[0].width > widest for line in whole)
        below = [[], *whole[: room // 3]] if cut_short else []
        table = self._table.draw([names, *values], len(keys), inner, room - len(below))
        corner = join(
            [[Span(f"{len(differ)} of {len(every)} differ", MUTED)] * compared, self._table.position()]
        )
        return self.framed([*table, *below], width, height, corner)

    def _configs(self) -> dict[str, dict[str, Any]]:
        """By the title of their column."""
        run = self.session.run
        picked = {
            f"{pick.letter} {pick.run.name}": dict(flatten(pick.run.config)) for pick in self.session.compared
        }
        attempts = {
            f"attempt {one.number}": dict(flatten(one.config)) for one in run.attempts[::-1] if one.config
        }
        return picked or (
            attempts if differing(list(attempts.values())) else {"value": dict(flatten(run.config))}
        )

    def _toggle_all(self) -> None:
        self._all_keys = not self._all_keys


def _value(config: dict[str, Any], keys: list[str], differ: list[str], row: int) -> Line:
    key = keys[row]
    return [Span(spell(config[key]), BOLD if key in differ else PLAIN) if key in config else Span("–", MUTED)]
