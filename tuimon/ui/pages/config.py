"""How a run was started, and its settings, or those in which picked runs, or its own attempts, differ."""

import shlex
from functools import partial
from typing import Any

from tuimon.analysis.metrics.configs import differing, flatten, spell
from tuimon.model.job import recorded_id
from tuimon.model.launch import Launch
from tuimon.model.run import Run
from tuimon.ui.drawing.line import Line, Span, fit, gap, join, shorten, words
from tuimon.ui.drawing.palette import BOLD, MUTED, PLAIN, TEAL, ink
from tuimon.ui.drawing.shapes import wrap
from tuimon.ui.page import Page
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, SIDEWAYS, bindings, key
from tuimon.ui.widgets.page_screen import PageScreen

_NARROWEST_VALUE = 16
_LABEL_WIDTH, _COMMIT_DIGITS = 9, 12
_SHORT_LAUNCH_LINES = 4  # the folder, the commit, the job and a gap


class Config(Page):
    """A table of settings. A value that is too long for its column stands whole below it."""

    name = "config"
    can_search = True

    def __init__(self, session: ViewerSession, opener: Page) -> None:
        super().__init__(session)
        self.scroll = self.table = TableView()
        self._all_keys = False
        self._above: list[Line] = []
        self._below: list[Line] = []
        self._differences = ""  # their count, in words, if there is anything to compare
        self._why_empty = ""

    def update(self) -> None:
        titled = self._configs()
        configs, compared = list(titled.values()), len(titled) > 1
        differ = differing(configs)
        every = list(dict.fromkeys(name for config in configs for name in config))
        listed = differ if compared and not self._all_keys else every
        keys = self.search.narrow(listed, lambda name: f"{name} {spell(configs[0].get(name))}")
        self._differences = f"{len(differ)} of {len(every)} differ" if compared else ""
        same = "the picked runs have the same config" if every else "no config"
        self._why_empty = "no key matches" if listed else same
        key_width = min(max(Span(name).width for name in ("key", *keys)), self.inner // 2)
        widest = max((self.inner - key_width - 1) // len(configs) - 2, _NARROWEST_VALUE)
        names = TableColumn("key", lambda row: [Span(shorten(keys[row], key_width), ink(TEAL))])
        columns = [names._replace(widest=key_width)]
        for title, config in titled.items():
            cell = partial(_value, config, keys, differ)
            columns.append(TableColumn(shorten(title, widest), cell, widest=widest))
        selected = configs[0].get(keys[min(self.table.index, len(keys) - 1)], "") if keys else ""
        whole = wrap(spell(selected), self.inner, MUTED)
        cut_short = len(whole) > 1 or any(line[0].width > widest for line in whole)
        self._below = [[], *whole[: self.room // 3]] if cut_short else []
        # The command has half the page, and whatever the table leaves.
        spare = max(self.room // 2, self.room - len(keys) - 1 - len(self._below)) - _SHORT_LAUNCH_LINES
        is_about_one = not (self.session.compared or self.search.text)
        self._above = _launch_lines(self.session.run, self.inner, max(spare, 1)) if is_about_one else []
        self.table.update(columns, len(keys), self.inner, self.room - len(self._above) - len(self._below))

    def draw(self) -> list[Line]:
        if not self.table.count:
            return self.framed(self._above or self._why_empty)
        corner = join([words(self._differences), self.table.position()])
        return self.framed([*self._above, *self.table.lines, *self._below], corner)

    def hints(self) -> dict[str, str]:
        other = "differences" if self._all_keys else "all keys"
        return self.table.hints() | {"d": other if self._differences else ""}

    def toggle_all(self) -> None:
        self._all_keys = not self._all_keys

    def _configs(self) -> dict[str, dict[str, Any]]:
        """By the title of their column."""
        if compared := self.session.compared:
            return {f"{pick.letter} {pick.run.name}": dict(flatten(pick.run.config)) for pick in compared}
        run = self.session.run
        starts = [attempt for attempt in run.attempts[::-1] if attempt.config]
        attempts = {f"attempt {attempt.number}": dict(flatten(attempt.config)) for attempt in starts}
        return attempts if differing(list(attempts.values())) else {"value": dict(flatten(run.config))}


class ConfigScreen(PageScreen):
    PAGE = Config
    BINDINGS = bindings("config", MOVING, SIDEWAYS, key("d", "toggle_all", "differences, or all keys"))


def _launch_lines(run: Run, width: int, most: int) -> list[Line]:
    """With `most` lines for the command, and a gap below."""
    launch, room = run.launch or Launch(), width - _LABEL_WIDTH - 2
    command = wrap(shlex.join(launch.command), room) if launch.command else []
    if len(command) > most:
        command[most - 1 :] = [[*command[most - 1], Span(" …", MUTED)]]
    changes = "with uncommitted changes" if launch.dirty else "clean"
    facts = {
        "folder": launch.folder,
        "git": launch.commit and f"{launch.commit[:_COMMIT_DIGITS]}, {changes}",
        "job": run.job.id if run.job else recorded_id(run.slurm),
    }
    labelled = [("" if row else "command", line) for row, line in enumerate(command)]
    labelled += [(label, [Span(shorten(text, room))]) for label, text in facts.items() if text]
    lines = [[gap(1), *fit(words(label), _LABEL_WIDTH - 1), *line] for label, line in labelled]
    return [*lines, []] if lines else []


def _value(config: dict[str, Any], keys: list[str], differ: list[str], row: int) -> Line:
    if keys[row] not in config:
        return words("–")
    return [Span(spell(config[keys[row]]), BOLD if keys[row] in differ else PLAIN)]
