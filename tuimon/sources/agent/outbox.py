"""Messages on their way out."""

from __future__ import annotations

from tuimon.model.problem import Problem, ProblemKind
from tuimon.sources.agent.protocol import AgentMessage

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

    def report_problem(self, name: str, kind: ProblemKind, text: str) -> None:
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
