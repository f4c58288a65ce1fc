"""How a run was started."""

from typing import NamedTuple


class Launch(NamedTuple):
    """The command and its surroundings. None is not known."""

    command: tuple[str, ...] = ()  # without the values that look like secrets
    folder: str | None = None
    commit: str | None = None
    dirty: bool | None = None  # tracked files differed from the commit
