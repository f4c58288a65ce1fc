"""A screen as an SVG picture. Charts, bars and borders are shapes, since fonts leave gaps between them."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from rich.cells import cell_len
from rich.style import Style

from tuimon.ui.drawing import braille, palette
from tuimon.ui.drawing.line import Line

_W, _H, _MARGIN = 12, 24, 20  # a cell, for a font of 20 units
_FONTS = "'JetBrains Mono','Fira Code',Menlo,'DejaVu Sans Mono',Consolas,monospace"
_PIECES = re.compile(r"[!-~]+(?: [!-~]+)*|[^ ][\u0300-\u036f\u200d\ufe0f]*")  # a phrase, or one other sign
# Each begins at the cell's top left corner.
_STROKES = {
    "─": "m0 12h12",
    "│": "m6 0v24",
    "┊": "m6 2v4m0 4v4m0 4v4",
    "┤": "m6 0v24m0-12h-6",
    "┬": "m0 12h12m-6 0v8",
    "┴": "m0 12h12m-6 0v-12",
    "╭": "m6 24v-6q0-6 6-6",
    "╮": "m6 24v-6q0-6-6-6",
    "╰": "m6 0v6q0 6 6 6",
    "╯": "m6 0v6q0 6-6 6",
}
_FILLS = {
    "━": "m0 9h12v6h-12z",
    "╸": "m0 9h6v6h-6z",
    "▌": "m2 3h4v18h-4z",
    "▀": "h12v12h-12z",
    **{block: f"m0 24h12v-{3 * eighths}h-12z" for eighths, block in enumerate("▁▂▃▄▅▆▇█", 1)},
}
_PENS = {
    "fill": {"shape-rendering": "crispEdges"},
    "stroke": {"fill": "none", "stroke-width": "1.5"},
    **{shade: {"shape-rendering": "crispEdges", "opacity": str(n / 4)} for n, shade in enumerate("░▒▓", 1)},
    "dots": {"fill": "none", "stroke-width": "4", "stroke-linecap": "round"},
}


class Theme(NamedTuple):
    background: str
    text: str


DARK = Theme("#14161d", "#dde1e8")


def svg(lines: Sequence[Line], width: int, theme: Theme = DARK) -> str:
    size = {"width": str(width * _W + 2 * _MARGIN), "height": str(len(lines) * _H + 2 * _MARGIN)}
    root = Element("svg", size, xmlns="http://www.w3.org/2000/svg", viewBox="0 0 " + " ".join(size.values()))
    SubElement(root, "rect", size, rx="14", fill=theme.background)
    shapes = SubElement(root, "g")
    words = SubElement(root, "g", {"font-family": _FONTS, "font-size": "20"})
    paths: dict[tuple[str, str], list[str]] = {}
    for row, line in enumerate(lines):
        left, y = _MARGIN, _MARGIN + row * _H
        for span in line:
            colour = _colour(span.style, theme)
            if (background := span.style.bgcolor) and not background.is_default:
                area = {"x": str(left), "y": str(y), "width": str(span.width * _W), "height": str(_H)}
                SubElement(shapes, "rect", area | _PENS["fill"], fill=background.get_truecolor().hex)
            for piece in _PIECES.finditer(span.text):
                x = left + cell_len(span.text[: piece.start()]) * _W
                if shape := _shape(piece[0], x, y):
                    paths.setdefault((shape[0], colour), []).append(shape[1])
                else:
                    _write(words, piece[0], x, y, colour, bold=bool(span.style.bold))
            left += span.width * _W
    for (pen, colour), parts in paths.items():
        paint = {"stroke" if "stroke-width" in _PENS[pen] else "fill": colour}
        SubElement(shapes, "path", _PENS[pen] | paint, d="".join(parts))
    return tostring(root, encoding="unicode") + "\n"


def _shape(sign: str, x: int, y: int) -> tuple[str, str] | None:
    """The pen and the path."""
    for pen, paths in (("stroke", _STROKES), ("fill", _FILLS)):
        if sign in paths:
            return pen, f"M{x} {y}{paths[sign]}"
    if len(sign) == 1 and sign in _PENS:
        return sign, f"M{x} {y}{_FILLS['█']}"
    pattern = ord(sign[0]) - braille.FIRST_PATTERN
    if not 0 <= pattern < 256:
        return None
    dots = [(row, side) for row in range(4) for side in range(2) if pattern & braille.BITS[row][side]]
    return "dots", "".join(f"M{x + 3 + 6 * side} {y + 3 + 6 * row}h.01" for row, side in dots)


def _write(parent: Element, text: str, x: int, y: int, colour: str, *, bold: bool) -> None:
    place = {"x": str(x), "y": str(y + 19), "textLength": str(cell_len(text) * _W)}
    SubElement(parent, "text", place | ({"font-weight": "bold"} if bold else {}), fill=colour).text = text


def _colour(style: Style, theme: Theme) -> str:
    colour = theme.text if style.color is None or style.color.is_default else style.color.get_truecolor().hex
    return palette.blend(colour, theme.background, 0.5) if style.dim else colour
