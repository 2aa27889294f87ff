# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The README's tables and plot."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lib.bench import crowd, hooks, node, plot, start
from lib.bench.tables import table

# Each benchmark's results.
Results = dict[str, Any]

NEEDS = {"hooks", "start", "crowd", "traffic"}

_NETWORKS = ("netiso", *node.PEERS)


class _Figure(NamedTuple):
    label: str
    of: Callable[[str], float]  # a contender

    def added(self, contender: str) -> float:
        return self.of(contender) - self.of("host")


def _figures(results: Results) -> list[_Figure]:
    def traffic(label: str, work: str) -> _Figure:
        return _Figure(label, lambda name: results["traffic"][f"{name}/{work}"]["median"])

    return [
        _Figure("Starting a pod", lambda name: start.cost(results["start"], name)),
        _Figure("Kernel memory a pod, KiB", lambda name: crowd.kibibytes(results["crowd"], name)),
        traffic("TCP round trip", "tcp"),
        traffic("UDP round trip", "udp"),
        traffic("New connection", "connect"),
        traffic("1 MiB of a TCP stream", "stream"),
    ]


def _networks(results: Results) -> str:
    rows = [
        [
            figure.label,
            f"{figure.of('host'):,.0f}",
            *(f"{figure.added(name) / figure.of('host'):+z,.1%}" for name in _NETWORKS),
        ]
        for figure in _figures(results)
    ]
    return table(["", "no isolation", *(node.CONTENDERS[name].label for name in _NETWORKS)], rows)


def _hooks(results: Results) -> str:
    _, added = hooks.costs(results["hooks"])
    rows = {
        "an empty program on `bind`": added["typed"]["bind"],
        "the kernel's own `cgroup/bind4`, empty": added["bind4"]["bind"],
        "an empty raw program on any syscall": added["raw"]["getppid"],
        "a seccomp filter that has to run": added["seccomp"]["getppid"],
        "a call from a cgroup with no programs, at most": max(added["other-cgroup-all"].values()),
    }
    return table(["", "Added to a call"], ([what, f"{cost:+}"] for what, cost in rows.items()))


def tables(results: Results) -> str:
    return f"{_networks(results)}\n{_hooks(results)}"


def picture(results: Results) -> str:
    def bar(figure: _Figure, name: str) -> plot.Bar:
        added = figure.added(name)
        return plot.Bar(node.CONTENDERS[name].label, added, f"{added:+,.0f}", name == "netiso")

    return plot.bar_charts(
        "What each pod network costs, over no isolation",
        "Instructions, counted under emulation, with waits included. Shorter is better.",
        [plot.Panel(f.label, [bar(f, name) for name in _NETWORKS]) for f in _figures(results)],
    )
