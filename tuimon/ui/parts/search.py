"""The filter of a page's list."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar

_Item = TypeVar("_Item")


@dataclass
class Search:
    """What has been typed, and how many items it leaves."""

    text: str = ""
    matches: int = 0
    total: int = 0

    def narrow(self, items: Collection[_Item], text_of: Callable[[_Item], str] = str) -> list[_Item]:
        """Those that match, which are counted for the footer."""
        kept = [item for item in items if not self.text or found(self.text, text_of(item))]
        self.matches, self.total = len(kept), len(items)
        return kept


def found(search: str, text: str) -> bool:
    """Every word must be there, in any letter case; `*` stands for anything, and `key=value` is exact."""
    text = text.lower() + " "
    words = [f"{word} " if "=" in word[:-1] else word for word in search.lower().split()]
    return all(word in text or ("*" in word and fnmatchcase(text, f"*{word}*")) for word in words)
