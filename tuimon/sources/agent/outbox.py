"""Messages on their way out."""

from __future__ import annotations

from typing import Literal, Union

from tuimon.model.problem import Problem
from tuimon.sources.agent.protocol import Started, Verified
from tuimon.sources.messages import Message

AgentMessage = Union[Message, Started, Verified]
_SearchProblem = Literal["missing", "unreadable", "limit"]

_MESSAGE_BYTES = 200


class Outbox:
    def __init__(self) -> None:
        self._messages: list[AgentMessage] = []
        self._problems: dict[str, Problem] = {}
        self.size = 0

    def add(self, *messages: AgentMessage) -> None:
        self._messages += messages
        self.size += sum(_MESSAGE_BYTES + len(getattr(message, "data", b"")) for message in messages)

    def report_problem(self, name: str, kind: _SearchProblem, text: str) -> None:
        """A name has one problem at a time, which is told once."""
        problem, told = Problem(name, kind, text), self._problems.get(name)
        if problem != told:
            if told and told.kind != kind:
                self.withdraw(name)
            self._problems[name] = problem
            self.add(problem)

    def withdraw(self, name: str) -> None:
        if problem := self._problems.pop(name, None):
            self.add(problem._replace(text=""))

    def take(self) -> list[AgentMessage]:
        messages, self._messages, self.size = self._messages, [], 0
        return messages
