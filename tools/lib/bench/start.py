# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Starting and removing 1 and 200 pods, and a whole run of the shortest command."""

from lib.bench import fleets, node
from lib.bench.fleets import Fleet
from lib.bench.samples import Samples
from lib.bench.tables import Target, table

_FLEETS = fleets.every(1) + fleets.every(200)
_COMMANDS = {"true": "true", "unshare": "unshare -n true", "run": "netiso run -- true"}


def command_line(name: str) -> str:
    return f"bench-start command {name} 21 bin/{_COMMANDS[name]}"


def script() -> list[str]:
    before = [command_line("true"), command_line("unshare")]
    return [*before, *fleets.script(_FLEETS), command_line("run")]


def measure(native: bool) -> Samples:
    return node.measure(script(), native)


def cost(results: Samples, contender: str) -> int:
    return fleets.cost(results, Fleet(contender, "library", 200))


def targets(results: Samples) -> list[Target]:
    ratio = results["run/time"]["median"] / results["unshare/time"]["median"]
    what = "`netiso run -- true`: cost over `unshare -n true`"
    rows = [Target(what, "< 1x", f"{ratio:.3f}x", ratio < 1)]
    for name in fleets.OURS:
        share = cost(results, name) / cost(results, "host") - 1
        what = f"the network's share of starting 200 pods: {fleets.CONTENDERS[name][0]}"
        rows.append(Target(what, "≤ 10% of the floor", f"{share:.1%}", share <= 0.1))
    return rows


def render(results: Samples) -> str:
    def cell(key: str) -> str:
        return f"{results[key]['median'] / 1000:,.0f}"

    rows = [[f"`{line}`", cell(f"{n}/time"), cell(f"{n}/work")] for n, line in _COMMANDS.items()]
    heads = ["Thousands", "until it exits", "with the work that it puts off"]
    return f"{table(heads, rows)}\n{fleets.render(results, _FLEETS)}"
