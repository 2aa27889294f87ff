# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""How costs grow with the number of pods, when all of them listen on one port."""

from lib.bench import node
from lib.bench.samples import Samples
from lib.bench.tables import Target, at_most, table

_SIZES = (10, 1000, 10000)
_STEPS = {
    "start": "start",
    "bind-tcp": "TCP `bind` and `listen`",
    "bind-udp": "UDP `bind`",
    "connect": "`connect`",
    "lookup": "a datagram's delivery",
}


def measure(native: bool) -> Samples:
    lines = ["netiso up >&2", f"bench-start growth netiso {' '.join(map(str, _SIZES))}"]
    return node.measure(lines, native, memory="3G")


def _growth(results: Samples, step: str, size: int) -> float:
    first = results[f"netiso/{_SIZES[0]}/{step}"]["median"]
    return results[f"netiso/{size}/{step}"]["median"] / first


def targets(results: Samples) -> list[Target]:
    return [
        at_most(
            f"the 10,000th pod's {_STEPS[step]} over the 10th's",
            1.1,
            _growth(results, step, _SIZES[-1]),
        )
        for step in ("start", "connect")
    ]


def render(results: Samples) -> str:
    def cell(step: str, size: int) -> str:
        median = results[f"netiso/{size}/{step}"]["median"]
        return f"{median:,} ({_growth(results, step, size):.3f}x)"

    rows = [[f"{size:,}th", *(cell(step, size) for step in _STEPS)] for size in _SIZES]
    return table(["Pod", *_STEPS.values()], rows)
