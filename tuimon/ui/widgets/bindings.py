"""Short ways to write a page's `BINDINGS`, and the keys that several pages share.

A binding's description is its word in the footer, and its tooltip is its name in the help and the palette.
"""

import re
from dataclasses import replace

from textual.binding import Binding, BindingType


def key(keys: str, action: str, help: str, hint: str = "", shown: str | None = None) -> list[Binding]:
    """`action` names a method of the page's state; with brackets, it is a Textual action as it stands."""
    id = ".".join(re.findall(r"[\w/]+", action))
    action = action if "(" in action else f"page({action!r})"
    return [Binding(keys, action, hint, key_display=shown or keys.split(",")[0], tooltip=help, id=id)]


def either_way(back: str, forth: str, method: str, help: str, shown: str, hint: str = "") -> list[Binding]:
    """Two bindings that call a method with -1 and 1. In `help`, as in "zoom out/in", a slash parts them."""
    return [
        Binding(
            keys,
            f"page({method!r}, {by})",
            hint,
            key_display=shown.split()[by > 0] if shown else "",
            tooltip=re.sub(r"(\w+)/(\w+)", word, help),
            id=f"{method}.{way}",
            group=Binding.Group(help),
        )
        for keys, by, way, word in ((back, -1, "back", r"\1"), (forth, 1, "forth", r"\2"))
    ]


def flag(keys: str, name: str, help: str, hint: str = "") -> list[Binding]:
    """A key that turns one of the preferences on and off."""
    return key(keys, f"page('session.prefs.flip', {name!r})", help, hint)


def bindings(page: str, *groups: list[Binding]) -> list[BindingType]:
    """With the page's name before each id. All have priority, so keys typed at once keep their order."""
    return [
        replace(binding, id=f"{page}.{binding.id}", priority=True) for group in groups for binding in group
    ]


MOVING = [
    *either_way("up,k", "down,j", "move", "move up/down", "↑ ↓"),
    *either_way("pageup", "pagedown", "move_pages", "a page up/down", ""),
    *either_way("home", "end", "move_to_end", "go to the first/last", ""),
]
SIDEWAYS = either_way("left", "right", "table.shift", "columns to the left/right", "← →")
SMOOTHING = [
    *key("s", "session.prefs.next_smoothing", "next kind of smoothing", "smooth"),
    *either_way("[", "]", "session.prefs.smooth_more", "less/more smoothing", "[ ]"),
]
LOG_SCALE = flag("l", "log", "log scale")
FIGURE = [
    *key("F", "save_figure", "save the figure as PNG", "figure"),
    *key("D", "page('save_figure', 'pdf')", "save the figure as PDF"),
]
STEPS = [
    *either_way("left", "right", "slider.move", "previous/next step", "← →", "step"),
    *either_way("comma", ".", "slider.leap", "a tenth back/on", ", ."),
]
