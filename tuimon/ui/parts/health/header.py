"""The top of the screen: which run, how it is, and how far it has come."""

import math
from typing import NamedTuple

from tuimon.analysis import humanize
from tuimon.analysis.curves.axes import epoch_ordinal
from tuimon.analysis.health.assessment import Assessment
from tuimon.analysis.metrics.figures import median
from tuimon.analysis.metrics.importance import importance, is_housekeeping
from tuimon.model.run import Pass, Run
from tuimon.model.state import State
from tuimon.report.wording import phrases
from tuimon.report.wording.jobs import job_summary
from tuimon.schema import TRAIN
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import (
    Line,
    Span,
    as_many_as_fit,
    fit,
    gap,
    join,
    shorten,
    spread,
    width_of,
    words,
)
from tuimon.ui.drawing.palette import BOLD, MUTED, PLAIN, ink
from tuimon.ui.drawing.shapes import bar

_NARROWEST_BAR, _LEAST_NAME = 10, 14
_SIGNS = {
    State.RUNNING: ("●", palette.GREEN),
    State.FINISHED: ("✓", palette.BLUE),
    State.STALLED: ("◆", palette.GOLD),
    State.DISCONNECTED: ("◌", palette.GOLD),
    State.STOPPED: ("■", palette.GREY),
    State.FAILED: ("✗", palette.RED),
    State.DEAD: ("✗", palette.RED),
}


class _Gauge(NamedTuple):
    """What one progress bar says: of the run, or of the pass under way."""

    label: str
    share: float | None
    tones: tuple[str, str]
    amount: str
    remarks: list[Line]


class Badge(NamedTuple):
    """How a run's state is shown."""

    glyph: str
    word: str
    colour: str

    @property
    def line(self) -> Line:
        return [Span(f"{self.glyph} {self.word}", ink(self.colour, bold=True))]

    @property
    def tones(self) -> tuple[str, str]:
        """Of its progress bar."""
        is_well = self.word in (State.RUNNING, State.FINISHED)
        return (palette.BLUE, palette.MAGENTA) if is_well else (self.colour, self.colour)


def badge(assessment: Assessment) -> Badge:
    word = phrases.state(assessment)
    return state_badge(assessment.state) if word == assessment.state else Badge("!", word, palette.RED)


def state_badge(state: State) -> Badge:
    glyph, colour = _SIGNS.get(state, ("○", palette.GREY))
    return Badge(glyph, str(state), colour)


def title_line(run: Run, assessment: Assessment, now: float, width: int) -> Line:
    state = badge(assessment).line if run.id else []
    loading = ("preview, loading " if run.preview else "loading ") + phrases.percent(run.loaded)
    facts = [
        loading if run.loaded < 1 else "",
        f"{run.attempt_count} attempts" if run.attempt_count > 1 else "",
        f"rank {run.rank}" if run.ranks else "",
    ]
    status = join([state, *([Span(fact, palette.WARNING)] for fact in facts if fact)])
    room = width - width_of(status) - 4
    least_name = min(room, _LEAST_NAME, len(run.name))
    pace = _pace(run, assessment, now, room - least_name - 2)
    name = shorten(run.name, max(room - width_of(pace) - 2, least_name, 6))
    left = [gap(1), Span(name, BOLD), gap(2), *status]
    if run.host and width_of(left) + len(run.host) + width_of(pace) + 7 <= width:
        left.insert(3 + len(state), Span(f" on {run.host}", MUTED))
    return spread(left, [*pace, gap(1)], width)


def _pace(run: Run, assessment: Assessment, now: float, width: int) -> Line:
    """The job, the rate and the time so far, of which the last give way. A silence comes before all."""
    job = words(job_summary(run, now), PLAIN)
    rate = words(phrases.pace(run, assessment), palette.WARNING if assessment.silence else PLAIN)
    elapsed = (
        [Span("elapsed ", MUTED), Span(humanize.duration(assessment.elapsed))] if assessment.elapsed else []
    )
    return as_many_as_fit([rate, job, elapsed] if assessment.silence else [job, rate, elapsed], width)


def progress_lines(run: Run, assessment: Assessment, now: float, width: int) -> list[Line]:
    """The run's bar, and the bar of the pass under way."""
    gauges = [_run_gauge(run, assessment, now)]
    going = not assessment.state.has_ended
    if going and run.passes:
        gauges.append(_pass_gauge(run, run.passes[-1]))
    label_width = max(len(gauge.label) for gauge in gauges)
    if len(gauges) > 1:
        label_width = max(label_width, 11)  # so that the bars hold still from pass to pass
    count_width = max(len(gauge.amount) for gauge in gauges)
    bar_width = width - label_width - count_width - max(width_of(join(gauges[0].remarks)), 23) - 13
    if bar_width < _NARROWEST_BAR and any(gauge.share is not None for gauge in gauges):
        return [fit([gap(1), *_without_bar(gauge)], width) for gauge in gauges]
    lines = [_with_bar(gauge, label_width, bar_width, count_width, width) for gauge in gauges]
    # Between two passes the line stays, or the whole screen would jump.
    between_passes = going and not run.passes and run.format == "tuimon" and "train/step_time" in run.series
    return [*lines, []] if between_passes else lines


def _with_bar(gauge: _Gauge, label_width: int, bar_width: int, count_width: int, width: int) -> Line:
    line = [gap(1), *fit([Span(gauge.label, MUTED)], label_width), gap(2)]
    if gauge.share is not None:
        percent = Span(phrases.percent(gauge.share).rjust(5), BOLD)
        line += [*bar(gauge.share, bar_width, *gauge.tones), percent, gap(2)]
    line += [Span(gauge.amount.ljust(count_width)), gap(2)]
    return [*line, *as_many_as_fit(gauge.remarks, width - width_of(line), gap(2))]


def _without_bar(gauge: _Gauge) -> Line:
    share = [] if gauge.share is None else [Span(phrases.percent(gauge.share), BOLD)]
    label = [Span(gauge.label, MUTED)] if gauge.label != "run" else []
    return join([label, share, [Span(gauge.amount)], *gauge.remarks], gap(1))


def _run_gauge(run: Run, assessment: Assessment, now: float) -> _Gauge:
    share, count, remarks = phrases.share_done(run, assessment.state), phrases.steps(run), list[Line]()
    if eta := assessment.eta:
        left, clock = phrases.time_left(eta), phrases.eta_remark(eta, now)
        remarks.append([Span("ETA ", MUTED), Span(left, BOLD), Span(f" ({clock})", MUTED)])
    elif run.epoch is not None and not run.steps_are_epochs:
        remarks.append([Span(_epoch(run, run.epoch), MUTED)])
    if share is None and not eta and assessment.rate and assessment.state == State.RUNNING:
        remarks.append([Span("no total: --total-steps N gives an ETA", MUTED)])
    if share is not None and not run.steps_are_epochs:
        count = count.removeprefix("step ")
    return _Gauge("run", share, badge(assessment).tones, count, remarks)


def _pass_gauge(run: Run, under_way: Pass) -> _Gauge:
    trains = under_way.split == TRAIN
    label = _epoch(run, under_way.epoch) if trains and under_way.epoch is not None else under_way.split
    count = f"{under_way.done:,}" + (f"/{under_way.total:,}" if under_way.total else " batches")
    means = {name: mean for name, mean in under_way.means.items() if not is_housekeeping(name)}
    figures = [(name, humanize.number(means[name])) for name in sorted(means, key=importance)]
    remarks = [[Span(f"{name} ", MUTED), Span(figure)] for name, figure in figures]
    colour = palette.of_split(under_way.split)
    share = under_way.done / under_way.total if under_way.total else None
    tones = (palette.TEAL, colour) if trains else (colour, palette.GOLD)
    return _Gauge(shorten(label, 16), share, tones, count, _data_share(run) if trains else remarks)


def _epoch(run: Run, epoch: float) -> str:
    return f"epoch {humanize.step(epoch_ordinal(run, epoch))}" + (f"/{run.epochs}" if run.epochs else "")


def _data_share(run: Run) -> list[Line]:
    """How much of a step is spent waiting for data."""
    data, step = (run.series.get(f"{TRAIN}/{name}") for name in ("data_time", "step_time"))
    share = (median(data) or 0) / (median(step) or math.inf) if data and step else -1
    return [[Span("data ", MUTED), Span(phrases.percent(share))]] if 0 <= share <= 1 else []
