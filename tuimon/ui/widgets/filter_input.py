"""The input into which a page's filter is typed."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input

_LONGEST = 200
_EDITING = [replace(binding, priority=True) for binding in Binding.make_bindings(Input.BINDINGS)]


class FilterInput(Input):
    """An input whose edits take effect at once, so that they keep their order among the page's keys."""

    BINDINGS: ClassVar[list[BindingType]] = [*_EDITING]

    def __init__(self, changed: Callable[[str], None], submitted: Callable[[str], None]) -> None:
        super().__init__(max_length=_LONGEST, compact=True, select_on_focus=False)
        self.cursor_blink = False
        self._changed, self._submitted = changed, submitted

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """The page keeps the other keys, such as up and down."""
        editing = key != "ctrl+c" and any(key == binding.key for binding in _EDITING)
        return editing or super().check_consume_key(key, character)

    def watch_value(self, value: str) -> None:
        if self.screen.focused is self:
            self._changed(value)

    async def action_submit(self) -> None:
        self._submitted(self.value)
