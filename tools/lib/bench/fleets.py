# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Starting a number of pods up to their first connections, and removing them again."""

import itertools
import statistics
from collections.abc import Iterable
from typing import NamedTuple

from lib.bench import node
from lib.bench.samples import Samples
from lib.bench.tables import table

# The label, and the entry of node.CONTENDERS that prepares the node.
CONTENDERS = {
    "host": ("none (the floor)", "host"),
    "netkit": ("netkit", "netkit"),
    "ipvlan": ("ipvlan", "ipvlan"),
    "veth": ("veth and bridge", "veth"),
    "shared": ("a shared namespace, one tenant", "veth"),
    "netiso": ("netiso", "netiso"),
    "netiso-tenant": ("netiso, one tenant", "netiso"),
    "netiso-tenants": ("netiso, a tenant each", "netiso"),
}
OURS = [name for name in CONTENDERS if name.startswith("netiso")]
WAYS = ("library", "command")
PARALLEL = 32

_ROUNDS_OF_ONE = 9
# Where a process's stack happens to lie decides whether each of its forks copies one more page.
# That is 2% of the floor, so the fleets that have a target are started by several processes.
_RUNS_FOR_TARGETS = 15


class Fleet(NamedTuple):
    contender: str
    way: str
    pods: int
    at_once: int = 1

    def __str__(self) -> str:
        return "/".join(map(str, self))

    def runs(self) -> list[str]:
        has_target = self.contender in ("host", *OURS) and self[1:] == ("library", 200, 1)
        more = range(2, _RUNS_FOR_TARGETS + 1) if has_target else ()
        return [str(self), *(f"{self}/run{number}" for number in more)]


def every(pods: int) -> list[Fleet]:
    paces = (1, PARALLEL) if pods > 1 else (1,)
    return list(itertools.starmap(Fleet, itertools.product(CONTENDERS, WAYS, [pods], paces)))


def script(fleets: Iterable[Fleet]) -> list[str]:
    lines: list[str] = []
    network = None
    for each in sorted(fleets, key=lambda fleet: list(CONTENDERS).index(fleet.contender)):
        if (wanted := node.CONTENDERS[CONTENDERS[each.contender][1]]) != network:
            lines += network.clear if network else "", wanted.prepare
            network = wanted
        rounds = _ROUNDS_OF_ONE if each.pods == 1 else 1
        arguments = " ".join(map(str, each))
        lines += (f"bench-start pods {run} {arguments} {rounds}" for run in each.runs())
    return lines


def cost(results: Samples, fleet: Fleet, step: str = "start") -> int:
    """For each pod: the median run's over its size, or the median of a lone pod's rounds."""
    if fleet.pods == 1:
        return results[f"{fleet}/{step}"]["median"]
    return statistics.median_low(results[f"{run}/{step}"]["mean"] for run in fleet.runs())


def render(results: Samples, fleets: Iterable[Fleet]) -> str:
    columns = sorted({fleet[1:] for fleet in fleets}, key=lambda c: (WAYS.index(c[0]), *c[1:]))
    heads = [
        f"{way}: {pods:,}" + (f", {at_once} at once" if at_once > 1 else "")
        for way, pods, at_once in columns
    ]

    def cell(fleet: Fleet, step: str) -> str:
        return f"{cost(results, fleet, step) / 1000:,.0f}"

    return "\n".join(
        table(
            [f"Thousands to {step} each pod", *heads],
            (
                [label, *(cell(Fleet(name, *column), step) for column in columns)]
                for name, (label, _) in CONTENDERS.items()
            ),
        )
        for step in ("start", "remove")
    )
