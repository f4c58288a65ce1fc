"""How a run was started."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Launch:
    """The command and its surroundings. None is not known."""

    command: tuple[str, ...] = ()  # without the values that look like secrets
    folder: str | None = None
    commit: str | None = None
    dirty: bool | None = None  # tracked files differed from the commit
