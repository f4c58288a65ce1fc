"""Keys that change how metrics are drawn, on the first screen and in a chart alike."""

from __future__ import annotations

from tuimon.ui.page import Key, either_way
from tuimon.ui.state.preferences import Preferences


def smoothing_keys(prefs: Preferences) -> list[Key]:
    def next_kind() -> None:
        prefs.smoothing = prefs.smoothing.next_kind()

    def stronger(by: int) -> None:
        prefs.smoothing = prefs.smoothing.stronger(by)

    return [
        Key({"s": next_kind}, "median, mean, EMA, none", "smooth"),
        Key(either_way("[", "]", stronger), "less or more smoothing"),
    ]


def scale_key(prefs: Preferences, hint: str = "") -> Key:
    def flip() -> None:
        prefs.log = not prefs.log

    return Key({"l": flip}, "log scale", hint)
