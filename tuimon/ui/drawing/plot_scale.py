"""The range of values that a chart spans."""

from collections.abc import Sequence

import numpy as np

from tuimon.analysis.curves.chart_data import Trace, column_of
from tuimon.analysis.curves.scale import (
    FEW_POINTS,
    OPENING_SHARE,
    calmed,
    default_range,
    healthy_end,
    is_planned,
    noise_span,
)
from tuimon.analysis.curves.smoothing import RAW
from tuimon.analysis.curves.value_range import Range, clipped, full_range, hull, robust_range
from tuimon.analysis.quantiles import finite_median
from tuimon.model.arrays import Floats, Mask
from tuimon.model.series import Direction
from tuimon.ui.drawing.plot_area import Traced

# A band may reach this far beyond the lines: times its usual height, or as a share of their range.
_BAND_HEIGHTS, _BAND_SHARE = 1.2, 0.3
_SHORT = 50  # points


def scale_of(drawn: Sequence[Traced], window: Range, columns: int, *, whole: bool, log: bool) -> Range | None:
    """The range that fits the curves in a window. With `whole`, it holds every value in view."""
    seen = [(curve, trace.only(_in_view(trace))) for curve, trace in drawn]
    zoomed_past_start = not any(trace.inside[:1].any() for _, trace in drawn)
    whole = whole or all(is_planned(curve.series) for curve, _ in drawn)
    healthy = [(curve, _before_and_after(curve.blown, trace, window, columns)) for curve, trace in seen]
    scale = _whole(seen) if whole else _fitted(healthy, log, zoomed_past_start) or _whole(seen)
    if scale and any(curve.is_difference for curve, _ in drawn):
        scale = hull([scale, (0, 0)])
    if scale is None or scale[1] - scale[0] > max(abs(scale[0]) * 1e-12, 1e-290):
        return scale
    margin = abs(scale[0]) / 10 if abs(scale[0]) > 1e-280 else 1  # a constant lies in the middle
    return scale[0] - margin, scale[1] + margin


def _in_view(trace: Trace) -> Mask:
    """The points in the window, or else the two whose line crosses it."""
    if trace.inside.any():
        return trace.inside
    return np.full(len(trace.column), trace.column.min(initial=0) * trace.column.max(initial=0) < 0)


def _before_and_after(stretch: Range | None, trace: Trace, window: Range, columns: int) -> Trace:
    if stretch is None:
        return trace
    first, last = column_of(np.array(stretch), window, columns)
    return trace.only((trace.column < first) | (trace.column > last + 1))


def _whole(seen: Sequence[Traced]) -> Range | None:
    return full_range(np.concatenate([[], *(part for _, it in seen for part in (it.line, it.low, it.high))]))


def _fitted(seen: Sequence[Traced], log: bool, zoomed_past_start: bool) -> Range | None:
    if not seen:
        return None
    first = seen[0][0]
    better = None if first.is_difference else healthy_end(first.series)
    keys = [curve.series.key for curve, _ in seen if curve.since is None]
    is_overlay = len(set(keys)) < len(keys)
    lines = [trace.line for _, trace in seen]
    # A short curve's line lags behind its points, so those count too.
    points = [it.low for curve, it in seen if curve.band and len(curve.x) < _SHORT and curve.smoothing != RAW]
    if zoomed_past_start:
        scale = hull([found for line in lines if (found := robust_range(line))])
    elif is_overlay:
        scale = default_range(lines, better)
    else:
        lines = [*_with_one_opening(seen, better), *points]
        scale = hull([found for line in lines if (found := default_range([line], better))])
    if scale is None:
        return None
    banded = [trace for curve, trace in seen if curve.band or curve.spread is not None]
    scale = hull([scale, *(_band_range(trace, scale) for trace in banded)]) or scale
    smoothed = first.smoothing != RAW
    if log or is_overlay or zoomed_past_start or (smoothed and first.band):  # a band shows the noise itself
        return scale
    return calmed(scale, noise_span(first.series, smoothed=smoothed))


def _with_one_opening(seen: Sequence[Traced], better: Direction | None) -> list[Floats]:
    """A run's lines. A false start or a first evaluation that lies in its opening is left out with that."""
    main = max((trace for _, trace in seen), key=lambda trace: len(trace.line))
    is_minor = [len(trace.line) < FEW_POINTS or curve.since is not None for curve, trace in seen]
    settled = default_range([main.line], better) if any(is_minor) else None
    if settled is None:
        return [trace.line for _, trace in seen]
    low = settled[0] if main.line[0] < settled[0] else -np.inf
    high = settled[1] if main.line[0] > settled[1] else np.inf
    until = main.column[0] + (main.column[-1] - main.column[0]) * OPENING_SHARE
    return [
        np.where(trace.column <= until, np.clip(trace.line, low, high), trace.line) if minor else trace.line
        for (_, trace), minor in zip(seen, is_minor, strict=True)
    ]


def _band_range(trace: Trace, scale: Range) -> Range:
    """What the raw values span while the line is on the scale, as far as that leaves the line its room."""
    on_scale = (trace.line >= scale[0]) & (trace.line <= scale[1])
    if not on_scale[:1].all():  # the opening has had its room
        on_scale[: round(len(on_scale) * OPENING_SHARE)] = False
    low, high = trace.low[on_scale], trace.high[on_scale]
    with np.errstate(all="ignore"):
        reach = np.maximum(high, trace.line[on_scale]) - np.minimum(low, trace.line[on_scale])
    spanned = hull([found for edge in (low, high) if (found := robust_range(edge))]) or scale
    # Single points lie on one side of the line, and scatter twice as widely as a crowded column's extremes.
    heights = _BAND_HEIGHTS * (1 if (low < high).sum() > len(low) / 2 else 4)
    room = max(heights * (finite_median(reach) or 0), _BAND_SHARE * (scale[1] - scale[0])) or np.inf
    return clipped(spanned, (scale[0] - room, scale[1] + room))
