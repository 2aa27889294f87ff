# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The benchmarks, in the order of the manual."""

from typing import Any, Protocol

from lib.bench import cluster, crowd, growth, hooks, policy, servers, start, tax, traffic
from lib.bench.tables import Target


class Benchmark(Protocol):
    """
    A module. It may also have PACKAGES, the group of tools/packages.txt that it needs; VERSIONS,
    the packages whose versions matter; NATIVE = False, if it needs guests; and script(), which
    returns the lines that it runs on a node.
    """

    def measure(self, native: bool) -> Any:
        """Results that are fit for JSON. Raises ToolError unless the work was really done."""

    def targets(self, results: Any) -> list[Target]: ...

    def render(self, results: Any) -> str:
        """Markdown tables."""


BENCHMARKS: dict[str, Benchmark] = {
    "hooks": hooks,
    "start": start,
    "crowd": crowd,
    "growth": growth,
    "traffic": traffic,
    "servers": servers,
    "cluster": cluster,
    "tax": tax,
    "policy": policy,
}
