"""What the command palette finds: every action, metric and run, by name."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from tuimon.text import printable
from tuimon.ui.drawing.palette import GREY
from tuimon.ui.page import found
from tuimon.ui.widgets.page_screen import PageScreen

_MOST_HITS = 200


class Commands(Provider):
    """Matches as the filter does. Textual's matcher is not used, since it reads a name as markup."""

    async def discover(self) -> Hits:
        for name, kind, command in islice(self._commands(), _MOST_HITS):
            yield DiscoveryHit(_label(name, kind), command)

    async def search(self, query: str) -> Hits:
        matching = [command for command in self._commands() if found(query, f"{command[0]} {command[1]}")]
        for name, kind, command in sorted(matching, key=lambda command: len(command[0]))[:_MOST_HITS]:
            yield Hit(1 / (1 + len(name)), _label(name, kind), command)

    def _commands(self) -> Iterator[tuple[str, str, Callable[[], object]]]:
        """Each one's name, its key or kind, and what it does."""
        screen = self.screen
        assert isinstance(screen, PageScreen)
        session = screen.page.session
        for binding in screen.all_bindings():
            if isinstance(binding, Binding) and "command_palette" not in binding.action:
                run_it = partial(self.app.run_action, binding.action, screen)
                yield binding.tooltip, binding.key_display or binding.key, run_it
        metrics = [(series.split, series.name) for series in session.run.shown.values()]
        for metric in metrics:
            chart = partial(session.open_page, "chart", metric=metric, others=metrics)
            yield "/".join(metric), "metric", partial(screen.apply, chart)
        for run in session.runs:
            yield run.name, "run", partial(screen.apply, partial(session.open_page, "overview", focus=run.id))


def _label(name: str, kind: str) -> Content:
    return Content.assemble(printable(name), "  ", (kind, GREY))
