# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A few counts from each part of the product, which CI compares with a committed baseline."""

import shlex

from lib import userspace
from lib.bench import fleets, hooks, node, record, runner, samples, start, tax, traffic
from lib.bench.fleets import Fleet
from lib.cache import CHECKOUT
from lib.report import ToolError

BASELINE = CHECKOUT / "tools/benchmarks/baseline.json"

_ROUNDS = 51
_TOLERANCE = 0.03

Counts = dict[str, int]


def measure() -> Counts:
    lines = [
        f"/host{shlex.quote(str(userspace.BIN))}/bench-hooks none typed raw",
        "echo node",
        *traffic.script(["host"], _ROUNDS),
        *tax.script(["down", "up"], ["device"], _ROUNDS),
        *traffic.script(["netiso"], _ROUNDS),
        *fleets.script([Fleet("netiso", "library", 1)]),
        start.command_line("run"),
    ]
    calls, _, rest = runner.run(node.command(lines), native=False).partition("node\n")
    counts = {
        f"hooks/{mechanism}/{call}": median
        for mechanism, medians in hooks.medians(hooks.parse(calls)).items()
        for call, median in medians.items()
    }
    # These depend on what the allocators and the kernel's timers happen to be doing.
    unsteady = ("/memory", "/remove", "/work")
    steady = ((k, sample) for k, sample in samples.parse(rest).items() if not k.endswith(unsteady))
    return counts | {key: sample["median"] for key, sample in steady}


def changes(baseline: Counts, counts: Counts) -> list[str]:
    if baseline.keys() != counts.keys():
        names = ", ".join(sorted(baseline.keys() ^ counts.keys()))
        raise ToolError(f"the baseline has other counts ({names}): run tools/bench --baseline")
    return [
        f"{key} went from {old:,} to {counts[key]:,} instructions ({counts[key] / old - 1:+.1%})"
        for key, old in baseline.items()
        if abs(counts[key] - old) > _TOLERANCE * old
    ]


def check() -> None:
    """Prints TAP. It fails if the work cannot be done, and never because of a count."""
    baseline = record.read(BASELINE)["results"]
    changed = changes(baseline, measure())
    print("1..1")
    for line in changed:
        print(f"# CHANGED: {line}")
    print(f"ok 1 {len(changed)} of {len(baseline)} counts changed by over {_TOLERANCE:.0%}")


def renew() -> None:
    record.write(BASELINE, record.make(measure(), native=False))
