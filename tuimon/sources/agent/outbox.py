"""Messages on their way out."""

from __future__ import annotations

from typing import Iterable, Literal

from tuimon.model.problem import Problem
from tuimon.sources.agent.follow.readers import FileReader
from tuimon.sources.agent.protocol import AgentMessage
from tuimon.sources.messages import Message

_ProblemKind = Literal["missing", "unreadable", "limit", "refused", "disconnected"]
_MESSAGE_BYTES = 200


class Outbox:
    """The messages for the next poll, their rough size, and the problems that have been told."""

    def __init__(self) -> None:
        self._messages: list[AgentMessage] = []
        self.problems: dict[str, Problem] = {}
        self.size = 0

    def add(self, *messages: AgentMessage) -> None:
        self._messages += messages
        self.size += sum(_MESSAGE_BYTES + len(getattr(message, "data", b"")) for message in messages)

    def report_problem(self, name: str, kind: _ProblemKind, text: str) -> None:
        """A name has one problem at a time, which is told once."""
        problem, told = Problem(name, kind, text), self.problems.get(name)
        if problem != told:
            if told and told.kind != kind:
                self.withdraw(name)
            self.problems[name] = problem
            self.add(problem)

    def withdraw(self, name: str) -> None:
        if problem := self.problems.pop(name, None):
            self.add(problem._replace(text=""))

    def take(self) -> list[AgentMessage]:
        messages, self._messages, self.size = self._messages, [], 0
        return messages


class HeldMessage:
    """A message that is held back until some files are read up to the size they have at their next look."""

    def __init__(self, message: Message, names: Iterable[str]) -> None:
        self.message = message
        self.owed: dict[str, int | None] = dict.fromkeys(names)

    def note(self, name: str, reader: FileReader | None) -> None:
        """No reader means that there is nothing to wait for."""
        if name in self.owed:
            size = self.owed[name]
            if reader:
                size = self.owed[name] = reader.size if size is None else min(size, reader.size)
            if reader is None or reader.has_read(size or 0):
                del self.owed[name]
