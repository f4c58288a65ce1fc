"""Curves on a logarithmic x axis."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.memo import Memo
from tuimon.model.arrays import Floats
from tuimon.ui.drawing.plot_area import Curve


def on_log_axis(curves: Sequence[Curve], axis: XAxis, memo: Memo) -> list[Curve]:
    """With x in powers of ten. Zero has no place there, so it stands at half the first x above it."""
    firsts = [curve.x[np.searchsorted(curve.x, 0, side="right") :][:1] for curve in curves]
    floor = float(min(np.concatenate([[], *firsts]), default=2)) / 2

    def powers(x: Floats | float) -> Floats:
        return np.asarray(np.log10(np.maximum(x, floor)))

    def moved(curve: Curve, place: tuple[int, ...]) -> Curve:
        x = memo.get(place, lambda: powers(curve.x), inputs=(curve.series, axis, floor))
        members = tuple(moved(member, (*place, row)) for row, member in enumerate(curve.members))
        since = None if curve.since is None else float(powers(curve.since))
        blown = curve.blown and (float(powers(curve.blown[0])), float(powers(curve.blown[1])))
        return replace(curve, x=x, members=members, since=since, blown=blown)

    return [moved(curve, (place,)) for place, curve in enumerate(curves)]
