# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What a hook costs, beside the other ways to intercept a syscall."""

from typing import Any

from lib import userspace
from lib.bench import runner
from lib.bench.tables import Target, table
from lib.report import ToolError

Results = dict[str, Any]

_PROGRAM = str(userspace.BIN / "bench-hooks")
_SHOWN_FOR_ALL = ("getppid", "bind")
_OURS = {
    "spaces": "port spaces, built in and unused",
    "none": "nothing attached",
    "other-syscall": "programs on other syscalls",
    "other-cgroup": "typed and raw entry programs on another cgroup",
    "other-cgroup-all": "the same, with exit and path programs too",
    "typed": "typed entry program",
    "typed-both": "typed entry and exit programs",
    "selective": "message and `lookup` programs that select other calls",
    "resolved": "`open_resolved` program",
    "lookup": "`lookup` program, on a path of three names",
    "raw": "raw entry program",
    "raw-both": "raw entry and exit programs",
}
_PEERS = {
    "seccomp-cached": "seccomp filter on the number alone (cached, so not run)",
    "seccomp": "seccomp filter on an argument",
    "lsm": "BPF LSM program",
    "bind4": "`cgroup/bind4` program",
    "user-dispatch": "syscall user dispatch",
    "seccomp-notify": "seccomp notify",
    "ptrace": "ptrace",
}


def parse(output: str) -> Results:
    results: Results = {"quartiles": {}, "sizes": {}}
    for line in output.splitlines():
        match line.split():
            case ["time", mechanism, call, *quartiles]:
                results["quartiles"].setdefault(mechanism, {})[call] = list(map(int, quartiles))
            case ["size", name, size]:
                results["sizes"][name] = int(size)
            case _:
                raise ToolError(f"bench-hooks printed {line!r}")
    return results


def measure(native: bool) -> Results:
    results = {"patched": parse(runner.run([_PROGRAM], native))}
    if not native:
        for profile in "no-hooks", "baseline":
            results[profile] = parse(runner.run([_PROGRAM, "none"], native, profile=profile))
    return results


def medians(kernel: Results) -> dict[str, dict[str, int]]:
    return {
        mechanism: {call: quartiles[1] for call, quartiles in calls.items()}
        for mechanism, calls in kernel["quartiles"].items()
    }


def _added(costs: dict[str, int], floor: dict[str, int]) -> dict[str, int]:
    return {call: cost - floor[call] for call, cost in costs.items()}


def _worst(what: str, added: dict[str, int], limit: int) -> Target:
    call = max(added, key=lambda name: added[name])
    measured = f"{min(added.values()):+} to {added[call]:+} (`{call}`)"
    return Target(what, f"≤ +{limit}", measured, added[call] <= limit)


def costs(results: Results) -> tuple[dict[str, int], dict[str, dict[str, int]]]:
    """Each call's own cost, and what each mechanism adds to it."""
    cost = medians(results["patched"])
    added = {name: _added(calls, cost["none"]) for name, calls in cost.items()}
    if "baseline" not in results:
        return cost["none"], added
    floor, spaces = (medians(results[profile])["none"] for profile in ("baseline", "no-hooks"))
    return floor, added | {"spaces": _added(spaces, floor), "none": _added(cost["none"], spaces)}


def targets(results: Results) -> list[Target]:
    """Without other kernels to compare with, the first target cannot be measured."""
    _, added = costs(results)
    idle = [_worst("any syscall, nothing attached", added["none"], 4)]
    bind, raw, seccomp = (
        added["typed"]["bind"],
        added["raw"]["getppid"],
        added["seccomp"]["getppid"],
    )
    return [
        *(idle if "baseline" in results else []),
        Target("`bind`, empty typed program", "≤ +100", f"{bind:+}", bind <= 100),
        Target(
            "`getppid`, empty raw program",
            f"below a seccomp filter's {seccomp:+}",
            f"{raw:+}",
            raw < seccomp,
        ),
        _worst("a syscall with no program of its own", added["other-syscall"], 25),
        _worst("a syscall from another cgroup", added["other-cgroup"], 25),
        _worst("the same, with exit and path programs too", added["other-cgroup-all"], 25),
    ]


def _comparison(cost: dict[str, dict[str, int]]) -> str:
    def cell(mechanism: str, call: str) -> str:
        if call not in cost[mechanism]:
            return "-"
        return f"{cost[mechanism][call]:,} ({cost[mechanism][call] - cost['none'][call]:+,})"

    labels = {name: _OURS[name] for name in ("none", "typed", "raw")} | _PEERS
    rows = [[label, *(cell(name, c) for c in _SHOWN_FOR_ALL)] for name, label in labels.items()]
    return table(["Mechanism", *(f"`{call}`" for call in _SHOWN_FOR_ALL)], rows)


def _by_call(floor: dict[str, int], added: dict[str, dict[str, int]]) -> str:
    rows = [["the call itself", *(f"{cost:,}" for cost in floor.values())]]
    rows += [
        [label, *(f"{added[name][call]:+}" if call in added[name] else "-" for call in floor)]
        for name, label in _OURS.items()
        if name in added
    ]
    return table(["", *(f"`{call}`" for call in floor)], rows)


def _sizes(results: Results) -> str:
    floor, spaces, both = (results[name]["sizes"] for name in ("baseline", "no-hooks", "patched"))
    rows = [
        [f"`{name}`", f"{size:,}", f"{spaces[name] - size:+}", f"{both[name] - spaces[name]:+}"]
        for name, size in floor.items()
    ]
    return table(["Struct", "Bytes with the options off", "Port spaces", "Hooks"], rows)


def render(results: Results) -> str:
    tables = [_comparison(medians(results["patched"])), _by_call(*costs(results))]
    if "baseline" in results:
        tables.append(_sizes(results))
    return "\n".join(tables)
