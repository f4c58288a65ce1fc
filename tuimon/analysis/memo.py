"""The one way in which the analysis avoids working a thing out twice."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")


class Memo:
    """Results by name. Each is kept for as long as it is asked for with equal inputs."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[object, Any]] = {}

    def get(self, name: Hashable, compute: Callable[[], T], inputs: object = None) -> T:
        kept = self._results.get(name)  # read once: the thread that saves a figure may replace it
        if kept is None or kept[0] != inputs:
            kept = self._results[name] = inputs, compute()
        result: T = kept[1]
        return result

    def call(self, function: Callable[..., T], *arguments: object, also: object = None) -> T:
        """The function's result, kept while the arguments, and whatever it `also` depends on, are equal."""
        return self.get(function, lambda: function(*arguments), (arguments, also))

    def last(self, name: Hashable) -> Any:
        """The newest result under a name, whatever its inputs; None if there is none."""
        return self._results.get(name, (None, None))[1]


_of_owners: WeakKeyDictionary[object, Memo] = WeakKeyDictionary()


def memo_of(owner: object) -> Memo:
    """A memo that goes when its owner does, as the series of a growing metric does with each snapshot."""
    return _of_owners.get(owner) or _of_owners.setdefault(owner, Memo())
