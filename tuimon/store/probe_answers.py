"""The questions that a source's probes have been asked, and their latest answers."""

import logging
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Protocol

from tuimon.sources.messages import ProbeAnswer, ProbeRequest


class Ask(Protocol):
    def __call__(self, probe: str, key: str, question: Any) -> Any:
        """The latest answer of a probe in `agent/probes`, or None. The run is built again when it changes."""


class ProbeAnswers:
    """Standing questions. Each is sent when a run first needs its answer."""

    def __init__(self, send: Callable[[ProbeRequest], None]) -> None:
        self._send = send
        self._questions: dict[tuple[str, str], Any] = {}
        self._values: dict[tuple[str, str], Any] = {}
        self._askers: defaultdict[tuple[str, str], set[str]] = defaultdict(set)

    @property
    def count(self) -> int:
        return len(self._questions)

    def ask(self, asker: str, probe: str, key: str, question: Any) -> Any:
        self._askers[probe, key].add(asker)
        if (probe, key) not in self._questions or self._questions[probe, key] != question:
            self._questions[probe, key] = question
            self._send(ProbeRequest(probe, key, question))
        return self._values.get((probe, key))

    def take(self, answer: ProbeAnswer) -> set[str]:
        """Note an answer, and give the askers to whom it is news."""
        if answer.error:
            logging.getLogger(__name__).error("%s", answer.error)
        asked = answer.probe, answer.key
        if asked not in self._questions or answer.value == self._values.get(asked):
            return set()
        self._values[asked] = answer.value
        return self._askers[asked]

    def forget(self, file: str) -> None:
        """The host drops the questions about a file that is gone."""
        for asked in [asked for asked in self._questions if asked[1] == file]:
            del self._questions[asked]
            self._values.pop(asked, None)
