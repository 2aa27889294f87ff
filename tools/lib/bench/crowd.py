# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Starting and removing 2,000 pods, which are also enough to weigh one."""

from lib.bench import fleets, node
from lib.bench.fleets import Fleet
from lib.bench.samples import Samples
from lib.bench.tables import Target, table

_PODS = 2000
_FLEETS = fleets.every(_PODS)


def measure(native: bool) -> Samples:
    return node.measure(fleets.script(_FLEETS), native)


def kibibytes(results: Samples, contender: str) -> float:
    return fleets.cost(results, Fleet(contender, "library", _PODS), "memory") / 1024


def targets(results: Samples) -> list[Target]:
    size = max(kibibytes(results, name) for name in fleets.OURS) - kibibytes(results, "host")
    return [Target("kernel memory a pod, above the floor", "≤ 4 KiB", f"{size:.1f} KiB", size <= 4)]


def render(results: Samples) -> str:
    floor = kibibytes(results, "host")
    rows = [
        [label, f"{kibibytes(results, name):.1f}", f"{kibibytes(results, name) - floor:+.1f}"]
        for name, (label, _) in fleets.CONTENDERS.items()
    ]
    sizes = table(["Kernel memory", "KiB a pod", "above the floor"], rows)
    return f"{fleets.render(results, _FLEETS)}\n{sizes}"
