"""How the user asked for the paths to be read, and what that changes in a run."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tuimon.formats.tool import Precedence, Tool
from tuimon.model.run import Run
from tuimon.model.series import Direction, matching


class Options(NamedTuple):
    """The flags that every reading command shares."""

    step_key: str | None = None
    total_steps: int | None = None
    ssh: str | None = None
    metrics: tuple[str, ...] = ()  # globs; none means all
    jobs: bool = False  # the paths stand for all that the user is training on their hosts
    live: bool = False  # keep watching, rather than take one look
    preview: bool = False
    pattern: str | None = None
    lower: tuple[str, ...] = ()  # globs of the metrics for which lower is better
    higher: tuple[str, ...] = ()

    @property
    def directions(self) -> dict[str, Direction]:
        lower: dict[str, Direction] = dict.fromkeys(self.lower, "min")
        return lower | dict.fromkeys(self.higher, "max")

    def applied(self, run: Run, tool: Tool) -> Run:
        warnings = (*run.warnings, *self._unused(run, tool))
        if not self.total_steps and warnings == run.warnings:
            return run
        return replace(run, total_steps=self.total_steps or run.total_steps, warnings=warnings)

    def _unused(self, run: Run, tool: Tool) -> Iterator[str]:
        if self.step_key and tool.precedence in (Precedence.NATIVE, Precedence.EVENTS):
            yield f"--step-key does not apply: each point of a {run.format} log has a step of its own"
        if self.pattern and tool.precedence < Precedence.CONSOLE:
            yield f"--pattern does not apply: this run is read from its {run.format} log; name the text file"
        if self.total_steps and (run.step or 0) > self.total_steps:
            yield f"the run has passed --total-steps {self.total_steps}"
        for flag, globs in (("--lower", self.lower), ("--higher", self.higher)):
            unmatched = (glob for glob in globs if run.series and not matching(run.series, (glob,)))
            yield from (f"no metric matches {flag} {glob}" for glob in unmatched)
