# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Bar charts as SVG: a grid of panels, each with its own scale from zero."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.sax.saxutils import escape

_COLUMNS = 2
_MARGIN, _HEADING = 20, 64
_PANEL, _LABELS, _LONGEST = 430, 112, 210
_TITLE, _ROW, _BAR, _GAP = 24, 22, 15, 18
_INK, _FAINT, _OURS, _THEIRS = "#1f2328", "#59636e", "#0969da", "#afb8c1"


class Bar(NamedTuple):
    label: str
    value: float
    text: str
    ours: bool


class Panel(NamedTuple):
    title: str
    bars: Sequence[Bar]


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style and " "}{style}>{escape(text)}</text>'


def _panel(panel: Panel, left: int, top: int) -> Iterator[str]:
    yield _text(left, top + 14, panel.title, 'font-weight="bold"')
    scale = _LONGEST / max(1, *(bar.value for bar in panel.bars))
    for row, bar in enumerate(panel.bars):
        x, y = left + _LABELS, top + _TITLE + row * _ROW
        length = max(1, bar.value * scale)
        colour = _OURS if bar.ours else _THEIRS
        yield _text(x - 8, y + 12, bar.label, 'text-anchor="end"')
        yield f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{_BAR}" fill="{colour}"/>'
        yield _text(x + length + 6, y + 12, bar.text)


def bar_charts(title: str, note: str, panels: Sequence[Panel]) -> str:
    step = _TITLE + _ROW * max(len(panel.bars) for panel in panels) + _GAP
    width = 2 * _MARGIN + _COLUMNS * _PANEL
    height = _HEADING + step * -(-len(panels) // _COLUMNS)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="{_INK}">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_MARGIN, 28, title, 'font-size="17" font-weight="bold"'),
        _text(_MARGIN, 48, note, f'fill="{_FAINT}"'),
    ]
    for index, panel in enumerate(panels):
        row, column = divmod(index, _COLUMNS)
        lines += _panel(panel, _MARGIN + column * _PANEL, _HEADING + row * step)
    return "\n".join([*lines, "</svg>\n"])
