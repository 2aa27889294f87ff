# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What netiso costs the work that has nothing to do with it: a pod's files, and the whole host."""

from collections.abc import Iterable

from lib.bench import node
from lib.bench.samples import Samples
from lib.bench.tables import Target, at_least, at_most, table

_FILE_CALLS = ("read", "open", "stat", "getdents")
_CALLS = (*_FILE_CALLS, "getppid", "socket")
_TRAFFIC = {"stream": "stream", "tcp": "TCP", "udp": "UDP", "connect": "new connection"}
# The label, and the server's address.
_PATHS = {
    "lo": ("`lo`", "127.0.0.1"),
    "device": ("a device", "203.0.113.2"),
    "device6": ("a device, IPv6", "2001:db8::2"),
}
# The label, and what leads to that state from the one before.
_STATES = {
    "down": ("before `netiso up`", ""),
    "up": ("up, with a pod", "netiso up >&2; netiso run -- bench-work serve 0.0.0.0"),
    "tenant": (
        "with a tenant and a published port too",
        "netiso run --tenant one --publish 8080:7000 -- bench-work serve 0.0.0.0",
    ),
}

# Neighbours are permanent, or a packet's cost would depend on when they were last confirmed.
_PREPARE = """
mkdir files; touch far; unshare --net=far true
ip -batch - <<END
link add near up address 02:00:00:00:00:01 type veth peer far address 02:00:00:00:00:02 netns ./far
address add 203.0.113.1/24 dev near
address add 2001:db8::1/64 dev near nodad
neighbour add 203.0.113.2 lladdr 02:00:00:00:00:02 dev near
neighbour add 2001:db8::2 lladdr 02:00:00:00:00:02 dev near
END
nsenter --net=far ip -batch - <<END
link set far up
address add 203.0.113.2/24 dev far
address add 2001:db8::2/64 dev far nodad
neighbour add 203.0.113.1 lladdr 02:00:00:00:00:01 dev far
neighbour add 2001:db8::1 lladdr 02:00:00:00:00:01 dev far
END
bench-pod run host 2 bench-work serve 127.0.0.1
bench-pod run host 3 nsenter --net=far bench-work serve 203.0.113.2
bench-pod run host 4 nsenter --net=far bench-work serve 2001:db8::2
sleep 2
"""


def script(
    states: Iterable[str] = _STATES, paths: Iterable[str] = _PATHS, rounds: int = 501
) -> list[str]:
    calls = f'"$PWD/files" {rounds} {" ".join(_CALLS)}'
    lines = [_PREPARE]
    for state in states:
        lines += [_STATES[state][1], f"bench-work {state} {calls}"]
        lines += [
            f"bench-work {state}/{path} {_PATHS[path][1]} {rounds} {' '.join(_TRAFFIC)}"
            for path in paths
        ]
    return [*lines, f"netiso run -- bench-work pod {calls}"]


def measure(native: bool) -> Samples:
    return node.measure(script(), native)


def cost(results: Samples, state: str, work: str) -> float:
    return results[f"{state}/{work}"]["median"] / results[f"down/{work}"]["median"]


def targets(results: Samples) -> list[Target]:
    def slowest(what: str, works: dict[str, str]) -> Target:
        ratio, work = max((cost(results, s, w), w) for s in ("up", "tenant") for w in works)
        return at_least(f"the host's {what}: speed at worst ({works[work]})", 0.99, 1 / ratio)

    rows = [
        at_most(f"`{call}` in a pod: cost over the host's", 1.05, cost(results, "pod", call))
        for call in _FILE_CALLS
    ]
    for path, (label, _) in _PATHS.items():
        works = {f"{path}/{work}": name for work, name in _TRAFFIC.items()}
        rows.append(slowest(f"own traffic on {label}", works))
    return rows


def render(results: Samples) -> str:
    def cell(state: str, work: str) -> str:
        median = results[f"{state}/{work}"]["median"]
        added = median - results[f"down/{work}"]["median"]
        change = f"{added:+,} ({cost(results, state, work) - 1:+.1%})"
        return f"{median:,}" if state == "down" else change

    places = {state: f"the host, {label}" for state, (label, _) in _STATES.items()}
    calls = [
        [label, *(cell(place, call) for call in _CALLS)]
        for place, label in (places | {"pod": "in a pod"}).items()
    ]
    traffic = [
        [f"{name} on {label}", *(cell(state, f"{path}/{work}") for state in _STATES)]
        for path, (label, _) in _PATHS.items()
        for work, name in _TRAFFIC.items()
    ]
    return "\n".join(
        [
            table(["", *(f"`{call}`" for call in _CALLS)], calls),
            table(["The host's own", *(label for label, _ in _STATES.values())], traffic),
        ]
    )
