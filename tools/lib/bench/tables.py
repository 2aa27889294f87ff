# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Markdown tables that also line up in a terminal."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Target(NamedTuple):
    what: str
    goal: str
    measured: str
    met: bool


def at_most(what: str, limit: float, ratio: float) -> Target:
    return Target(what, f"≤ {limit:.2f}x", f"{ratio:.3f}x", ratio <= limit)


def at_least(what: str, limit: float, ratio: float) -> Target:
    return Target(what, f"≥ {limit:.2f}x", f"{ratio:.3f}x", ratio >= limit)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(3, *(len(line[i]) for line in lines)) for i in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    cells = (zip(line, widths, strict=True) for line in lines)
    return "".join(f"| {' | '.join(c.ljust(width) for c, width in line)} |\n" for line in cells)


def targets_table(targets: Iterable[Target]) -> str:
    rows = ([each.what, each.goal, each.measured, "yes" if each.met else "NO"] for each in targets)
    return table(["What", "Target", "Measured", "Met"], rows)
