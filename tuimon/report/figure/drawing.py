"""Draws a figure with matplotlib. It uses no pyplot, so it needs no display and runs in any thread."""

import io
import math
import threading
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogFormatter, MaxNLocator

from tuimon.analysis.curves.scale import default_range
from tuimon.analysis.curves.value_range import Range, full_range, on_scale
from tuimon.analysis.sweep.ranking import shortest_counted
from tuimon.model.arrays import Floats
from tuimon.model.series import Direction
from tuimon.report.figure.panels import FigureCurve, FigureLook, FigurePanel
from tuimon.text import printable

LineStyle = Mapping[str, Any]  # arguments of matplotlib's `plot`

# Okabe and Ito's colours for the colour-blind, without their yellow, which is faint on paper.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":")
_MOST_NAMED = len(_COLOURS) * len(_DASHES)  # the rest are grey
_UNNAMED: LineStyle = {"color": "#b8b8b8", "linewidth": 0.7, "zorder": 1.5}
_PANEL_INCHES, _SINGLE_PANEL_INCHES = (3.6, 2.7), (5.5, 3.4)
_INCHES_A_LETTER, _INCHES_A_LINE = 0.07, 0.19
_CAPTION_LETTERS_AN_INCH = 19
_LONGEST_LABEL = 60
_MOST_DOTS = 30  # a curve of so few points shows each
_STRETCH = 0.6  # of its height: how far a scale widens to take in raw points and bands
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "axes.axisbelow": True,
    "figure.constrained_layout.w_pad": 0.09,
    "figure.constrained_layout.h_pad": 0.06,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.dpi": 220,
}

_one_at_a_time = threading.Lock()  # the style is global while a figure is drawn


def draw(panels: Sequence[FigurePanel], look: FigureLook, kind: str) -> bytes:
    """The bytes of a "png" or a "pdf"."""
    out = io.BytesIO()
    # From the default style, since a user's own may send every label through LaTeX.
    with (
        _one_at_a_time,
        matplotlib.style.context(["default", _STYLE]),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        warnings.simplefilter("ignore")  # of letters that the font lacks, and of empty log axes
        _figure(panels, look).savefig(out, format=kind, bbox_inches="tight", pad_inches=0.08)
    return out.getvalue()


def _figure(panels: Sequence[FigurePanel], look: FigureLook) -> Figure:
    columns = 2 if len(panels) == 4 else min(len(panels), 3 if len(panels) < 10 else 4)
    rows = math.ceil(len(panels) / columns)
    width, height = _PANEL_INCHES if len(panels) > 1 else _SINGLE_PANEL_INCHES
    figure = Figure(figsize=(width * columns, height * rows), constrained_layout=True)
    curves = [curve for panel in panels for curve in panel.curves]
    styles = _line_styles(curves)
    markers: set[str] = set()
    for place, panel in enumerate(panels, 1):
        markers |= _draw_panel(figure.add_subplot(rows, columns, place), panel, look, styles)
    _add_legend(figure, curves, styles, _caption(curves, look, markers))
    return figure


def _draw_panel(
    axes: Axes, panel: FigurePanel, look: FigureLook, styles: Mapping[int, LineStyle]
) -> set[str]:
    """Draw one panel, and give the markers that it has put on the edges."""
    log_y = look.log_y and not look.baseline and any((curve.line > 0).any() for curve in panel.curves)
    log_x = look.log_x and any(curve.x[-1] > 0 for curve in panel.curves)
    axes.set(yscale="log" if log_y else "linear", xscale="log" if log_x else "linear")
    limits = look.y_range or _y_limits(panel.curves, None if look.baseline else panel.healthy, log=log_y)
    if limits:
        axes.set_ylim(limits)
    noisy = sum(run.smoothed for curve in panel.curves for run in curve.runs)
    markers: set[str] = set()
    for curve in panel.curves:
        _draw_curve(axes, curve, dict(styles[curve.slot]), with_noise=noisy <= 2 and not curve.band)
        markers |= _mark_edges(axes, curve, styles[curve.slot]["color"], look.window)
    axes.margins(x=0.015)
    if look.window and look.window[0] < look.window[1]:
        axes.set_xlim(look.window)
    if not log_x:
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=look.x == "step"))
        if axes.get_xlim()[1] >= 10_000:
            axes.xaxis.set_major_formatter(_Amounts(sep=""))
    if log_y and axes.get_ylim()[1] < 30 * axes.get_ylim()[0]:  # too few powers of ten to read it by
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(_PlainMinorLabels(minor_thresholds=(2, 0.5)))
    axes.set_xlabel(_as_text("time (s)" if panel.x_label == "time" else panel.x_label))
    axes.set_ylabel(_as_text(f"Δ {panel.metric}" if look.baseline else panel.metric))
    return markers


def _draw_curve(axes: Axes, curve: FigureCurve, style: dict[str, Any], *, with_noise: bool) -> None:
    """Among many runs the raw points would hide the lines, so only their spikes are drawn."""
    if not any(run.smoothed for run in curve.runs) and curve.slot < _MOST_NAMED:
        style["zorder"] += 0.05  # evaluations over batches
    colour, dot = style["color"], "o" if len(curve.x) <= _MOST_DOTS and not curve.band else ""
    for run in curve.runs:
        if with_noise:
            raw = np.column_stack([run.low, run.high]).ravel()
            axes.plot(run.x.repeat(2), _drawable(raw), color=colour, alpha=0.22, linewidth=0.6, zorder=1)
        x, level, extreme = run.spikes()
        axes.vlines(x, _drawable(level), _drawable(extreme), colour, alpha=0.6, linewidth=0.7, zorder=1)
    line = _drawable(curve.line)
    if spread := curve.band:
        low, high = _drawable(line - spread.std), _drawable(line + spread.std)
        axes.fill_between(spread.x, low, high, color=colour, alpha=0.18, linewidth=0)
        axes.plot(curve.x, line, **style, alpha=0.45)  # all that is left once a run has ended
        line, dot = np.where(spread.whole, line, np.nan), "o" if len(line) == 1 else ""
    axes.plot(curve.x, line, **style, marker=dot, markersize=2.5)


def _mark_edges(axes: Axes, curve: FigureCurve, colour: str, window: Range | None) -> set[str]:
    """Triangles for spikes and whole lines beyond the scale, and crosses for NaN. Gives the markers used."""
    bottom, top = axes.get_ylim()
    marks = [("x", 1, run.nonfinite) for run in curve.runs]
    beyond = [run.spikes()[::2] for run in curve.runs]
    if not ((curve.line >= bottom) & (curve.line <= top)).any():
        beyond.append((curve.x[[0, -1]], curve.line[[0, -1]]))
    for x, value in beyond:
        marks += [("^", 1, x[value > top]), ("v", 0, x[value < bottom])]
    on_edge: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False, "scaley": False}
    left, right = window or (-np.inf, np.inf)
    if axes.get_xscale() == "log":  # a mark at 0 would lie endlessly far left, and the figure grow to hold it
        left = max(left, math.ulp(0))
    used = set()
    for marker, edge, x in marks:
        if len(x := x[(x >= left) & (x <= right)]):
            axes.plot(x, np.full(len(x), edge), marker, color=colour, markersize=3.5, **on_edge)
            used.add(marker)
    return used


def _y_limits(curves: Sequence[FigureCurve], healthy: Direction | None, *, log: bool) -> Range | None:
    """The lines after their opening drop, with the raw points and the bands that lie near them.

    A run that has hardly begun is all opening, and has no say.
    """
    least = shortest_counted([curve.x[-1] for curve in curves])
    curves = [curve for curve in curves if curve.x[-1] >= least]
    fitted = default_range([on_scale(curve.line, log=log) for curve in curves], healthy)
    if fitted is None:
        return None
    reach = _STRETCH * (fitted[1] - fitted[0])
    around = on_scale(np.concatenate([values for curve in curves for values in _around(curve)]), log=log)
    near = around[(around >= fitted[0] - reach) & (around <= fitted[1] + reach)]
    low, high = full_range(np.append(near, fitted)) or fitted
    margin = 0.04 * (high - low) or 0.05 * abs(high) or 1
    return (10 ** (low - margin), 10 ** min(high + margin, 300)) if log else (low - margin, high + margin)


def _around(curve: FigureCurve) -> list[Floats]:
    if curve.band:
        return [curve.band.mean - curve.band.std, curve.band.mean + curve.band.std, curve.band.mean]
    return [curve.runs[0].low, curve.runs[0].high]


def _add_legend(
    figure: Figure, curves: Sequence[FigureCurve], styles: Mapping[int, LineStyle], caption: str
) -> None:
    """Below the panels, where it hides nothing."""
    by_slot = dict(sorted({curve.slot: curve.label for curve in curves}.items()))
    labels = {slot: label for slot, label in by_slot.items() if slot < _MOST_NAMED}
    if len(by_slot) > len(labels):
        labels[_MOST_NAMED] = f"{len(by_slot) - len(labels):,} more"
    texts = [_as_text(label) for label in labels.values()]
    fitting = int(figure.get_figwidth() / (_INCHES_A_LETTER * max(map(len, texts)) + 0.5))
    lines = math.ceil(len(texts) / max(fitting, 1))
    legend = figure.legend(
        [Line2D([], [], **styles.get(slot, _UNNAMED)) for slot in labels],
        ["entry"] * len(texts),  # matplotlib would drop a label that begins with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncol=math.ceil(len(texts) / lines),
        columnspacing=1.4,
    )
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set_text(text)
    below = -(lines + 0.9) * _INCHES_A_LINE / figure.get_figheight()
    figure.text(
        0.5,
        below,
        fill(caption, int(figure.get_figwidth() * _CAPTION_LETTERS_AN_INCH)),
        ha="center",
        va="top",
        fontsize=7,
        color="#666666",
    )


def _caption(curves: Sequence[FigureCurve], look: FigureLook, markers: set[str]) -> str:
    """How the lines were made, which a reader cannot see."""
    parts = []
    if look.baseline:
        parts.append(f"Difference from {_as_text(look.baseline.name)}.")
    if any(curve.band for curve in curves):
        parts.append("Mean ± one sample standard deviation.")
    if any(run.smoothed for curve in curves for run in curve.runs):
        parts.append(f"Smoothing of batches: {look.smoothing}.")
    if any(curve.band and not curve.band.whole.all() for curve in curves):
        parts.append("Pale: not all runs have come so far.")
    if markers - {"x"}:
        parts.append("Triangles: off the scale.")
    if "x" in markers:
        parts.append("×: not finite.")
    return " ".join(parts)


def _line_styles(curves: Sequence[FigureCurve]) -> dict[int, LineStyle]:
    """By slot. Lines that share a colour differ in their dashes."""
    styles: dict[int, LineStyle] = {}
    uses: Counter[str] = Counter()
    for slot, given in sorted({curve.slot: curve.colour for curve in curves}.items()):
        colour = given or _COLOURS[slot % len(_COLOURS)]
        dashes = _DASHES[uses[colour] % len(_DASHES)]
        uses[colour] += 1
        on_top = 2.4 - slot / 100  # the first over the rest, and all under the axis
        named = {"color": colour, "linestyle": dashes, "linewidth": 1.3, "zorder": on_top}
        styles[slot] = named if slot < _MOST_NAMED else _UNNAMED
    return styles


def _drawable(values: Floats) -> Floats:
    return np.where(np.isfinite(values), on_scale(values, log=False), np.nan)


def _as_text(name: str) -> str:
    """Between two dollar signs, matplotlib would read a name as mathematics."""
    text, half = printable(name), _LONGEST_LABEL // 2
    return (text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}").replace("$", r"\$")


class _Amounts(EngFormatter):
    """20k steps and 3B tokens."""

    ENG_PREFIXES = {**EngFormatter.ENG_PREFIXES, 9: "B"}  # noqa: RUF012


class _PlainMinorLabels(LogFormatter):
    """0.3 in place of 3e-01, on those ticks that have room for a label."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""
