# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Pod to pod on one node."""

from collections.abc import Iterable

from lib.bench import node
from lib.bench.samples import Samples
from lib.bench.tables import Target, at_least, table

WORK = {
    "stream": "1 MiB of a TCP stream",
    "tcp": "TCP round trip",
    "udp": "UDP round trip",
    "udp-connected": "UDP round trip, connected",
    "connect": "new connection",
}


def script(contenders: Iterable[str] = node.CONTENDERS, rounds: int = 1001) -> list[str]:
    lines = []
    for name in contenders:
        each = node.CONTENDERS[name]
        lines += [
            each.prepare,
            f"{each.server} bench-work serve 0.0.0.0",
            f"{each.client} bench-work {name} {each.address} {rounds} {' '.join(WORK)}",
            each.remove_server,
            each.clear,
        ]
    return lines


def measure(native: bool) -> Samples:
    return node.measure(script(), native)


def speed(results: Samples, work: str, name: str, base: str = "host") -> float:
    return results[f"{base}/{work}"]["median"] / results[f"{name}/{work}"]["median"]


def targets(results: Samples) -> list[Target]:
    def lead(work: str, peers: Iterable[str]) -> Target:
        best = max(peers, key=lambda peer: speed(results, work, peer))
        ratio = speed(results, work, "netiso", best)
        return Target(f"the same, over the best rival ({best})", "> 1x", f"{ratio:.3f}x", ratio > 1)

    rows = []
    for work, label in WORK.items():
        limit, peers = (0.9, ["veth"]) if work == "connect" else (0.98, list(node.PEERS))
        what = f"pod to pod, {label}: speed over the host's"
        rows += [at_least(what, limit, speed(results, work, "netiso")), lead(work, peers)]
    return rows


def render(results: Samples) -> str:
    def median(name: str, work: str) -> str:
        return f"{results[f'{name}/{work}']['median']:,} ({speed(results, work, name):.3f}x)"

    def p99(name: str, work: str) -> str:
        return f"{results[f'{name}/{work}']['p99']:,}"

    return "\n".join(
        table(
            [title, *WORK.values()],
            (
                [each.label, *(cell(name, work) for work in WORK)]
                for name, each in node.CONTENDERS.items()
            ),
        )
        for title, cell in (("Median (speed)", median), ("99th percentile", p99))
    )
