"""Keys that change how metrics are drawn, on the first screen and in a chart alike."""

from __future__ import annotations

from tuimon.ui.page import Key, either_way
from tuimon.ui.view import View


def smoothing_keys(view: View) -> list[Key]:
    def next_kind() -> None:
        view.smoothing = view.smoothing.next_kind()

    def stronger(by: int) -> None:
        view.smoothing = view.smoothing.stronger(by)

    return [
        Key({"s": next_kind}, "median, mean, EMA, none", "smooth"),
        Key(either_way("[", "]", stronger), "less or more smoothing"),
    ]


def scale_key(view: View, hint: str = "") -> Key:
    def flip() -> None:
        view.log = not view.log

    return Key({"l": flip}, "log scale", hint)
