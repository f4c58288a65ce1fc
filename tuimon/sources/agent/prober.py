"""Puts the viewer's questions about a host to the probes in `probes/`, and tells when an answer changes."""

from __future__ import annotations

import math
import time
from importlib import import_module
from typing import Any

from tuimon.sources.messages import ProbeAnswer, ProbeRequest

PENDING = object()  # a probe's answer while it has none

_ROUND_SECONDS = 1.0
_SECONDS_A_REQUEST = 0.01  # with over a hundred open requests, the rounds come more rarely


class Probe:
    """One kind of question. A module of `probes/` names its subclass `PROBE`, which is made when first asked.

    `answer` is called about once a second for each open request, between reads of files, so it must not
    wait. A slow probe works in a thread of its own, and gives its last result or `PENDING`.
    """

    def answer(self, question: Any) -> Any:
        raise NotImplementedError

    def is_final(self, value: Any) -> bool:
        """Whether this answer can never change, so that asking again is of no use."""
        return False

    def read_first(self, key: str, value: Any) -> list[str]:
        """The files that must be read to their present end before this answer is told."""
        return []

    def close(self) -> None:
        """Ends what the probe has started."""


class Prober:
    """The open requests of one source, each with the value that was last told."""

    def __init__(self) -> None:
        self.due = math.inf
        self._probes: dict[str, Probe] = {}
        self._open: dict[tuple[str, str], tuple[ProbeRequest, Any]] = {}

    def ask(self, request: ProbeRequest) -> list[tuple[ProbeAnswer, list[str]]]:
        """The answer, if there is one yet, with the files to read first."""
        self.due = min(self.due, time.monotonic() + _ROUND_SECONDS)
        return self._answer(request, PENDING)

    def ask_again(self) -> list[tuple[ProbeAnswer, list[str]]]:
        """As `ask`, for the open requests whose answers have changed."""
        answers = [
            each for request, told in list(self._open.values()) for each in self._answer(request, told)
        ]
        wait = max(_ROUND_SECONDS, len(self._open) * _SECONDS_A_REQUEST)
        self.due = math.floor(time.monotonic() + wait) if self._open else math.inf
        return answers

    def close(self) -> None:
        for probe in list(self._probes.values()):
            probe.close()

    def _answer(self, request: ProbeRequest, told: Any) -> list[tuple[ProbeAnswer, list[str]]]:
        name, key = request.probe, request.key
        self._open.pop((name, key), None)
        try:
            if name not in self._probes:
                self._probes[name] = import_module(f"tuimon.sources.agent.probes.{name}").PROBE()
            probe = self._probes[name]
            value = probe.answer(request.question)
        except Exception as error:  # the files are still worth following
            return [(ProbeAnswer(name, key, None, f"the probe {name} failed: {error!r}"), [])]
        if value is PENDING or value == told:
            self._open[name, key] = request, told
            return []
        if request.standing and not probe.is_final(value):
            self._open[name, key] = request, value
        return [(ProbeAnswer(name, key, value), probe.read_first(key, value))]
