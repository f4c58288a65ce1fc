"""Short labels for long names, which still tell the names apart."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from rich.cells import cell_len

from tuimon.ui.drawing.line import shorten

_UP_TO_LAST_SEPARATOR = re.compile(r".*[-_/. ]", re.DOTALL)


def distinct_labels(names: Sequence[str], width: int) -> list[str]:
    """Names lose the folders that they share if one is too long. What is still too long loses its middle."""
    cuts = [[(name[: it.start()], name[it.start() :]) for it in re.finditer("/", name)] for name in names]
    folders = Counter(folder for of_name in cuts for folder, _ in of_name)
    rests = Counter(rest for of_name in cuts for _, rest in of_name)
    crowded = {folder for of_name in cuts for folder, rest in of_name if cell_len(folder + rest) > width}
    shared = {folder for folder in crowded if folders[folder] > 1}
    bare = [
        next((f"…{rest}" for folder, rest in of_name[::-1] if folder in shared and rests[rest] == 1), name)
        for name, of_name in zip(names, cuts, strict=True)
    ]
    labels = [shorten(name, width) for name in bare]
    alike: dict[str, list[int]] = {}
    for place, label in enumerate(labels):
        alike.setdefault(label, []).append(place)
    for places in alike.values():
        if len(places) > 1:
            for place, label in zip(
                places, _from_first_difference([names[at] for at in places], width), strict=True
            ):
                labels[place] = label
    return labels


def _from_first_difference(names: Sequence[str], width: int) -> list[str]:
    """From the start of the word in which they first differ, if that is near."""
    columns = takewhile(lambda signs: len(set(signs)) == 1, zip(*names, strict=False))
    shared = names[0][: len(list(columns))]
    whole_words = _UP_TO_LAST_SEPARATOR.match(shared)
    start = max(whole_words.end() if whole_words else 0, len(shared) - width // 4)
    return [shorten(f"…{name[start:]}" if start else name, width) for name in names]
