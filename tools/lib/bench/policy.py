# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What a policy costs the pods that have one, and everyone else."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

from lib import userspace
from lib.bench import runner
from lib.bench.tables import Target, at_most, table
from lib.report import ToolError

Results = dict[str, dict[str, list[int]]]
Rule = dict[str, Any]

_PROGRAM = str(userspace.BIN / "bench-policy")
_SERVER, _CLIENT, _PORT = "10.244.0.10", "10.244.0.11", 7000
_DOOR = "/dev/shm/bench-policy.socket"
_WORK = {
    "connect": "`connect`",
    "stream": "128 KiB of a stream",
    "exchange": "TCP round trip",
    "datagrams": "UDP round trip",
    "open": "`open`",
    "mmap": "`mmap`",
}


def _policy(count: int, by_name: bool = False, **more: str) -> Rule:
    """For both pods. The rule that matches is the last, and no two share an address or a port."""

    def rules(peer: str, named: bool) -> list[Rule]:
        peers = [
            {"fqdn": f"s{n}.test"} if named else {"cidr": f"10.244.{1 + n // 100}.{n % 100 * 2}"}
            for n in range(count - 1)
        ]
        others = [each | {"ports": 6000 + 2 * n + 1} for n, each in enumerate(peers)]
        last = {"fqdn": "server.test"} if named else {"cidr": peer}
        return [rule | more for rule in [*others, last | {"ports": _PORT}]]

    queries = [{"cidr": _CLIENT, "ports": 53}]
    return {
        "egress": rules(_SERVER, by_name),
        "ingress": rules(_CLIENT, False) + queries,
        "dns": {"resolvers": [_SERVER]},
    }


_CONFINEMENT = {
    "sockets": ["unix", "inet"],
    "capabilities": ["net_bind_service"],
    "files": [
        {"path": _PROGRAM, "access": ["read", "execute"]},
        {"path": "/dev/shm", "access": ["read", "write"]},
    ],
}
# An idle pod has this for the last cases, so that every LSM program stays linked.
_EVERYTHING = _policy(1, binary=_PROGRAM) | _CONFINEMENT
_EVERYTHING["files"] = [{"path": "/", "access": ["read", "execute"]}]
_BESIDE = "no policy, beside a confined pod"
# In this order, since some programs that a policy needs stay until the node goes down.
_CASES: dict[str, Rule | None] = {
    "no policy": None,
    "1 rule": _policy(1),
    "1,000 rules": _policy(1000),
    "no policy, after those": None,
    "1 rule by domain and program": _policy(1, True, binary=_PROGRAM),
    "1,000 rules by domain and program": _policy(1000, True, binary=_PROGRAM),
    "1 rule, and confinement": _policy(1) | _CONFINEMENT,
    _BESIDE: None,
}


def _play(netiso: str, program: str, policy: Path | None) -> list[str]:
    run = f"{netiso} run" + (f" --policy {shlex.quote(str(policy))}" if policy else "")
    return [
        f"{run} --name server --ip {_SERVER} -- {program} lend {_DOOR}",
        f"{run} --ip {_CLIENT} -- {program} measure {_DOOR}",
        f"{netiso} rm server",
    ]


def script() -> list[str]:
    """For tools/profile, which runs it in the arena."""
    program, file = "/tmp/bench/bin/bench-policy", Path("policy.yaml")
    cases = {"none": None, "rule": _policy(1), "program": _policy(1, True, binary=program)}
    lines = [f"cp {shlex.quote('/host' + _PROGRAM)} bin; echo >/dev/shm/bench-policy; netiso up"]
    for name, policy in cases.items():
        lines.append(f"export CASE={name}; echo {shlex.quote(json.dumps(policy))} >{file}")
        lend, *rest = _play("netiso", program, file if policy else None)
        # A pod cannot read the programs' addresses.
        lines += [lend, r"sed -n 's/.*\[bpf]/@symbol &/p' /proc/kallsyms", *rest]
    return lines


def _script(folder: Path) -> str:
    netiso, program = shlex.quote(str(userspace.BIN / "netiso")), shlex.quote(_PROGRAM)
    lines = [
        "test ! -e /run/netiso || { echo 'run \"netiso down\" first' >&2; exit 1; }",
        f"finish() {{ {netiso} down --force; rm -f /dev/shm/bench-policy {_DOOR}; }}",
        "trap finish EXIT; trap 'exit 1' HUP INT TERM",
        f"echo >/dev/shm/bench-policy; {netiso} up; echo 'case host'; {program} local",
    ]
    for number, (name, policy) in enumerate(_CASES.items()):
        (file := folder / f"{number}.yaml").write_text(json.dumps(policy))
        if name == _BESIDE:
            (idle := folder / "idle.yaml").write_text(json.dumps(_EVERYTHING))
            options = f"--detach --name idle --policy {shlex.quote(str(idle))}"
            lines.append(f"{netiso} run {options} -- sleep 1d >/dev/null")
        lines += [f"echo 'case {name}'", *_play(netiso, program, file if policy else None)]
    lines += [
        f"echo 'case host, beside a confined pod'; {program} local",
        f"{netiso} rm idle",
        'while sleep 10; test -n "$(ls /sys/fs/bpf/netiso-policy-lsm)"; do :; done; sleep 10',
        f"echo 'case host, after it has ended'; {program} local",
    ]
    return "\n".join(lines)


def _parse(output: str) -> Results:
    results: Results = {}
    case: dict[str, list[int]] = {}
    in_force: list[str] = []
    for line in output.splitlines():
        match line.split():
            case ["case", *name]:
                case = results[" ".join(name)] = {}
            case ["refused"]:
                in_force.append(list(results)[-1])
            case ["time", work, *quartiles]:
                case[work] = list(map(int, quartiles))
            case _:
                raise ToolError(f"bench-policy printed {line!r}")
    if in_force != [name for name, policy in _CASES.items() if policy]:
        raise ToolError(f"a policy was in force for exactly these: {in_force}")
    return results


def measure(native: bool) -> Results:
    with tempfile.TemporaryDirectory(dir=userspace.BUILD) as folder:
        return _parse(runner.run(["sh", "-ec", _script(Path(folder))], native))


def _ratio(results: Results, work: str, case: str, base: str) -> float:
    return results[case][work][1] / results[base][work][1]


def targets(results: Results) -> list[Target]:
    def growth(kind: str) -> float:
        return _ratio(results, "connect", "1,000 rules" + kind, "1 rule" + kind)

    named = " by domain and program"
    governed = (case for case, policy in _CASES.items() if policy)
    worst = max(_ratio(results, "stream", case, "no policy") for case in governed)
    return [
        at_most("`connect`, a policy of 1,000 rules over 1", 1.05, growth("")),
        at_most("the same," + named, 1.05, growth(named)),
        at_most("a TCP stream, the dearest policy over none", 1.01, worst),
    ]


def render(results: Results) -> str:
    def cell(case: str, work: str) -> str:
        base = "host" if case.startswith("host") else "no policy"
        if work not in results[case]:
            return "-"
        cost = f"{results[case][work][1]:,}"
        return cost if case == base else f"{cost} ({_ratio(results, work, case, base) - 1:+.1%})"

    rows = [[case, *(cell(case, work) for work in _WORK)] for case in results]
    return table(["", *_WORK.values()], rows)
