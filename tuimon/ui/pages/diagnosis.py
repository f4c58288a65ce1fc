"""The page behind the card: the whole traceback, each rank's stack, and the earlier attempts."""

import time
from collections.abc import Iterator
from functools import partial

from tuimon.analysis.diagnosis import tracebacks
from tuimon.analysis.diagnosis.diagnosis import Diagnosis
from tuimon.analysis.diagnosis.endings import Cause, cause_of, earlier_attempts
from tuimon.analysis.hang import Hang, StackGroup, find_hang
from tuimon.model.run import Run
from tuimon.model.stacks import StackFrame
from tuimon.report.wording import diagnosis as phrases
from tuimon.report.wording.jobs import how_to_stop
from tuimon.report.wording.phrases import joined
from tuimon.store.on_demand.py_spy import Dump, dump_stacks
from tuimon.ui.drawing.line import Line, Span, gap
from tuimon.ui.drawing.palette import ACCENT, BOLD, MUTED, PLAIN, WARNING, ink
from tuimon.ui.drawing.shapes import wrap
from tuimon.ui.page import Page, PageJob
from tuimon.ui.parts.health.card import account_lines, colour_of
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, bindings, key
from tuimon.ui.widgets.page_screen import PageScreen

_MOST_CHECKPOINTS = 10
_MOST_ACCOUNT_LINES = 40
_INDENT = 2


class DiagnosisPage(Page):
    """The lines about the run in focus. Its job asks py-spy."""

    name = "why"

    def __init__(self, session: ViewerSession, opener: Page | None = None) -> None:
        super().__init__(session)
        self._lines: list[Line] = []
        self._basis: object = None  # from which the lines were made

    def update(self) -> None:
        session, run = self.session, self.session.run
        dump = self._dump()
        if dump and dump.stacks:
            session.dumps[run.id] = dump
        diagnosis = session.diagnosis(run)
        self.step = _step_of_trouble(run, diagnosis)
        basis = run, session.assessment(run), self.inner, self.job and self.job.key, dump, self.why_not_loaded
        if basis != self._basis:
            self._basis = basis
            sections = [list(section) for section in self._sections(run, diagnosis)]
            self._lines = [line for section in sections if section for line in ([], *section)][1:]
        self.scroll.fit(len(self._lines), self.room)

    def draw(self) -> list[Line]:
        body = [self._lines[row] for row in self.scroll.shown]
        return self.framed(body or "no trouble is known of this run", self.scroll.position())

    def hints(self) -> dict[str, str]:
        run = self.session.run
        return {
            "p": "ask py-spy" if self.session.assessment(run).state.is_alive else "",
            "u": "output" if run.outputs else "",
            "↑": "scroll" if self.scroll.hidden else "",
        }

    def move(self, by: int) -> None:
        self.scroll.scroll_to(self.scroll.shown.start + by)

    def ask_py_spy(self) -> None:
        run, loader = self.session.run, self.session.loader
        self.loaded, self.why_not_loaded = None, ""
        hang = find_hang(run.stacks, run.world_size)
        odd = hang.odd.members[0] if hang and hang.odd else None
        self.job = PageJob(time.time(), partial(dump_stacks, run, partial(loader.ask, run.id, "py_spy"), odd))
        self.scroll.scroll_to(0)

    def _dump(self) -> Dump | None:
        return self.loaded if isinstance(self.loaded, Dump) else None

    def _sections(self, run: Run, diagnosis: Diagnosis | None) -> Iterator[Iterator[Line]]:
        if diagnosis:
            yield self._account(run, diagnosis)
        if self.job:
            yield self._py_spy(diagnosis)
        if diagnosis:
            yield from self._evidence(run, diagnosis)
        for attempt in reversed(earlier_attempts(run)):
            yield self._ending(phrases.earlier_attempt(run, attempt), attempt.cause)
        yield self._checkpoints(run)

    def _evidence(self, run: Run, diagnosis: Diagnosis) -> Iterator[Iterator[Line]]:
        cause = diagnosis.cause
        if cause and (cause.ending.traceback or (cause.ending.error or "") != cause.error):
            yield self._ending("traceback", cause)
        if diagnosis.hang:
            yield from self._stacks(diagnosis.hang)
        if diagnosis.blow_up:
            yield self._listed("in order of time", [alert.message for alert in diagnosis.blow_up.alerts])
        seen = {cause.ending.traceback} if cause else set()
        for other in (cause_of(failure) for failure in run.failures if not cause or failure != cause.ending):
            is_new = other.ending.traceback not in seen
            seen.add(other.ending.traceback)
            yield self._ending(f"then {phrases.what_happened(other)}", other if is_new else None)

    def _account(self, run: Run, diagnosis: Diagnosis) -> Iterator[Line]:
        assessment = self.session.assessment(run)
        told = phrases.account(run, assessment, diagnosis)
        yield from wrap(told.headline, self.inner, ink(colour_of(diagnosis), bold=True))
        yield from account_lines(told, self.inner, _MOST_ACCOUNT_LINES)
        if stop := how_to_stop(run, assessment):
            yield from wrap(stop, self.inner, MUTED)

    def _py_spy(self, diagnosis: Diagnosis | None) -> Iterator[Line]:
        if not (dump := self._dump()):
            yield from wrap(self.why_not_loaded or "asking py-spy…", self.inner, WARNING)
            return
        for problem in dump.problems:
            yield from wrap(problem, self.inner, WARNING)
        if hang := find_hang(dump.stacks, None):
            yield [Span(f"py-spy looked at {time.strftime('%X', time.localtime(dump.time))}", MUTED)]
            if not (diagnosis and diagnosis.hang):  # or they are shown as the hang's own
                yield from (line for section in self._stacks(hang) for line in section)

    def _stacks(self, hang: Hang) -> Iterator[Iterator[Line]]:
        return (self._fold(hang, fold) for fold in hang.folds)

    def _fold(self, hang: Hang, fold: StackGroup) -> Iterator[Line]:
        first = fold.members[0]
        who = phrases.ranks(fold.ranks) if hang.is_distributed else "stack"
        process = f"pid {first.pid} on {first.host}" if len(fold.members) == 1 and first.pid else ""
        facts = joined(["the odd one out" if fold is hang.odd else "", process])
        yield [Span(who, ACCENT), Span(f"  {facts}", MUTED)]
        yield from ([gap(_INDENT), Span(counts, MUTED)] for counts in phrases.collectives(first))
        yield from self._frames(fold.frames)
        for thread in first.threads[1:]:
            if thread.user_frame:
                yield [gap(_INDENT), Span(thread.name, BOLD)]
                yield from self._frames(thread.frames, 2 * _INDENT)
            elif thread.frames:
                yield [gap(_INDENT), Span(f"{thread.name} is in {thread.frames[-1]}", MUTED)]

    def _frames(self, frames: tuple[StackFrame, ...], indent: int = _INDENT) -> Iterator[Line]:
        for frame in frames:
            style = PLAIN if frame.is_user_code else MUTED
            file = phrases.short_path(self.session.run, frame.file)
            lines = wrap(f"{frame.function} ({file}:{frame.line})", self.inner - indent, style)
            yield from ([gap(indent), *line] for line in lines)

    def _ending(self, title: str, cause: Cause | None) -> Iterator[Line]:
        """A library's frames are dimmed, with the code that they quote."""
        yield from wrap(title, self.inner, ACCENT)
        ending, style = cause and cause.ending, PLAIN
        text = ending.traceback or ending.error or "" if ending else ""
        for line in text.splitlines() if cause and text != cause.error else ():
            if frame := tracebacks.innermost_frame(line):
                style = PLAIN if frame.is_user_code else MUTED
                line = line.replace(frame.file, phrases.short_path(self.session.run, frame.file))
            elif not line.startswith(" "):
                style = BOLD if cause and line == cause.error else PLAIN
            yield from wrap(line, self.inner, style) or [[]]

    def _checkpoints(self, run: Run) -> Iterator[Line]:
        lines = []
        for saved in reversed(run.checkpoints[-_MOST_CHECKPOINTS:]):
            superseded = "superseded" if saved.superseded else ""
            lines.append(joined([phrases.checkpoint(run, saved), phrases.fate(saved), superseded]))
        return self._listed("checkpoints, newest first", lines)

    def _listed(self, title: str, items: list[str]) -> Iterator[Line]:
        if items:
            yield [Span(title, ACCENT)]
        for item in items:
            yield from ([gap(_INDENT), *line] for line in wrap(item, self.inner - _INDENT))


def _step_of_trouble(run: Run, diagnosis: Diagnosis | None) -> float | None:
    """Where the output page opens."""
    if diagnosis:
        return diagnosis.blow_up.began if diagnosis.blow_up and not diagnosis.cause else run.step
    return next((old.last_step for old in reversed(earlier_attempts(run)) if old.last_step is not None), None)


class DiagnosisScreen(PageScreen):
    PAGE = DiagnosisPage
    BINDINGS = bindings("why", key("p", "ask_py_spy", "ask py-spy where it stands", "ask py-spy"), MOVING)
