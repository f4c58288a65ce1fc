"""Puts the viewer's questions about a host to the probes in `probes/`, and tells when an answer changes."""

from __future__ import annotations

import math
import time
from importlib import import_module
from typing import Any, Callable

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
        """Whether this answer can never change."""
        return False

    def read_first(self, key: str, value: Any) -> list[str]:
        """The files that must be read to their present end before this answer is told."""
        return []

    def close(self) -> None:
        """Ends what the probe has started."""


class OneShotProbe(Probe):
    """A probe whose first answer to a question is its last."""

    def is_final(self, value: Any) -> bool:
        return True


class Prober:
    """The open requests of one source. `tell` is given each new answer, and the files to read first.

    `probes` has those made so far, by name. The sources that one thread drives may share it.
    """

    def __init__(self, tell: Callable[[ProbeAnswer, list[str]], None], probes: dict[str, Probe]) -> None:
        self.due = math.inf
        self._tell = tell
        self._probes = probes
        self._open: dict[tuple[str, str], tuple[ProbeRequest, Any]] = {}  # each with the value last told

    def ask(self, request: ProbeRequest, told: Any = PENDING) -> None:
        name, key, question = request
        self.due = min(self.due, time.monotonic() + _ROUND_SECONDS)
        self._open.pop((name, key), None)
        try:
            if name not in self._probes:
                self._probes[name] = import_module(f"tuimon.sources.agent.probes.{name}").PROBE()
            probe = self._probes[name]
            value = probe.answer(question)
        except Exception as error:  # the files are still worth following
            self._tell(ProbeAnswer(name, key, None, True, f"the probe {name} failed: {error!r}"), [])
            return
        final = value is not PENDING and probe.is_final(value)
        if not final:
            self._open[name, key] = request, value
        if value is not PENDING and value != told:
            self._tell(ProbeAnswer(name, key, value, final), probe.read_first(key, value))

    def forget(self, key: str) -> None:
        for name in self._probes:
            self._open.pop((name, key), None)

    def ask_again(self) -> None:
        for request, told in list(self._open.values()):
            self.ask(request, told)
        wait = max(_ROUND_SECONDS, len(self._open) * _SECONDS_A_REQUEST)
        self.due = math.floor(time.monotonic() + wait) if self._open else math.inf

    def close(self) -> None:
        for probe in list(self._probes.values()):
            probe.close()
