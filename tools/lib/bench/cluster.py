# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Real servers on one guest and their clients on another, in the instructions of both."""

import contextlib
import itertools
import json
import re
import shlex
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from lib.bench import programs, samples
from lib.bench.programs import PROGRAMS
from lib.bench.samples import Samples
from lib.bench.tables import Target, at_least, table
from lib.kernel import image
from lib.lab import link
from lib.lab.etcd import Etcd
from lib.lab.meter import Counter, Mark, metering
from lib.lab.shell import Shell
from lib.report import ToolError, say

NATIVE = False
PACKAGES = "bench-cluster"
VERSIONS = programs.VERSIONS

_GUESTS = "client", "server"
_REQUESTS = 200
_STREAMS = 3
_ATTEMPTS = 4
_MIB = 1 << 20
_ETHERNET_MTU, _JUMBO_MTU, _VXLAN_BYTES = 1500, 9000, 50


class _Work(NamedTuple):
    label: str
    program: str
    client: str
    check: Callable[[str], object]  # true only if the work was done
    mtu: int = _ETHERNET_MTU


def _stream(label: str, mtu: int, mebibytes: int) -> _Work:
    def check(output: str) -> bool:
        report = json.loads(output)
        return "error" not in report and report["end"]["sum_received"]["bytes"] > size * 0.75

    # A small window keeps the client from writing everything before the first frame is counted.
    size = mebibytes * _MIB
    client = f"iperf3 --client {{address}} --bytes {size} --window 64K --interval 0 --json"
    return _Work(label, "iperf3", client, check, mtu)


# One connection each, so that every request is one frame out, and costs the same as the last.
_WORK = {
    "iperf3": _stream("iperf3, a MiB", _ETHERNET_MTU, 1),
    "iperf3-jumbo": _stream("iperf3, a MiB, MTU 9000", _JUMBO_MTU, 4),
    "nginx": _Work(
        "nginx, a request",
        "nginx",
        "wrk -t1 -c1 -d2 -s wrk.lua http://{address}/page",
        PROGRAMS["nginx"].read,
    ),
    "postgres": _Work(
        "PostgreSQL, a query",
        "postgres",
        f"{programs.POSTGRES}/pgbench -h {{address}} -U bench -nS -M prepared -t{_REQUESTS}"
        " --random-seed=1 postgres",
        re.compile(f"actually processed: {_REQUESTS}/{_REQUESTS}\n").search,
    ),
    "redis": _Work(
        "Redis, a command",
        "redis",
        f"redis-benchmark -h {{address}} -t incr -c1 -n{_REQUESTS} --csv;"
        " redis-cli -h {address} getdel counter:__rand_int__",
        re.compile(f"(?m)^{_REQUESTS}$").search,
    ),
}


class _Contender(NamedTuple):
    label: str
    kind: str  # of the packets on the link
    address: str
    # Each of the two runs a command in a pod. The server's pod stays while its daemons do.
    client: str
    server: str
    remove_server: str


def _plain(label: str, kind: str, address: str, enter: str = "") -> _Contender:
    group = "/sys/fs/cgroup/server"
    server = f"mkdir -p {group}; echo $$ >{group}/cgroup.procs; {enter}"
    remove = f"echo 1 >{group}/cgroup.kill; while grep -q . {group}/cgroup.procs; do sleep 0.1; done"
    return _Contender(label, kind, address, enter, server, remove)


def _netiso(label: str, kind: str, tenant: str = "default") -> _Contender:
    address, run = "10.244.201.10", f"netiso run --tenant {tenant}"
    client, server = f"{run} --ip 10.244.200.10 --", f"{run} --name server --ip {address} --"
    return _Contender(label, kind, address, client, server, "netiso rm server")


_CONTENDERS = {
    "host": _plain("the host", "plain", link.addresses(1)[0]),
    "overlay": _plain("veth, bridge and VXLAN", "vxlan", "10.74.0.2", "nsenter -n/run/netns/pod"),
    "node": _plain("the host, as a cluster's node", "plain", link.addresses(1)[0]),
    "fast": _netiso("netiso, `fast`", "plain"),
    "fast-tenant": _netiso("netiso, `fast`, in a tenant", "plain", "one"),
    "vxlan": _netiso("netiso, `vxlan`", "vxlan"),
}


def _overlay(number: int) -> str:
    near, far = link.addresses(number)[0], link.addresses(1 - number)[0]
    return f"""
        ip netns add pod
        ip link add bridge up type bridge mcast_snooping 0
        ip link add tunnel up master bridge type vxlan id 1 dstport {link.VXLAN_PORT} \\
            local {near} remote {far}
        ip link add port up master bridge type veth peer name eth0 netns pod
        ip -n pod address add 10.74.0.{number + 1}/24 dev eth0
        ip -n pod link set lo up; ip -n pod link set eth0 up
    """


_NO_OVERLAY = "ip link delete port; ip link delete tunnel; ip link delete bridge"


def _set_mtu(mtu: int) -> str:
    inner = mtu - _VXLAN_BYTES
    return f"""
        ip link set eth0 mtu {mtu}
        test -e /sys/class/net/tunnel || exit 0
        ip link set tunnel mtu {inner}; ip link set port mtu {inner}
        ip -n pod link set eth0 mtu {inner}
    """


def _costs(first: Mark, last: Mark, units: float) -> list[float]:
    return [(b - a) / units for a, b in zip(first.instructions, last.instructions, strict=True)]


def _request_costs(marks: list[Mark], kind: str) -> list[list[float]]:
    """Of each request, after the first half has warmed things up."""
    pairs = list(itertools.pairwise(marks[len(marks) // 2 :]))
    if any(last.kinds != {kind} for _, last in pairs):
        return []
    return [_costs(first, last, 1) for first, last in pairs]


def _stream_costs(marks: list[Mark], kind: str, mtu: int) -> list[list[float]]:
    """Of the whole stream, which is what lies between its first and last full frames."""
    full = [i for i, mark in enumerate(marks) if mtu - 100 < len(mark.packet.frame) < mtu + 100]
    stream = marks[full[0] : full[-1] + 1] if len(full) > len(marks) / 2 else []
    if not stream or any(mark.kinds != {kind} for mark in stream):
        return []
    size = sum(mark.packet.stream_bytes for mark in stream[:-1])
    return [_costs(stream[0], stream[-1], size / _MIB)]


class _Bench:
    def __init__(self, wire: link.Link, shells: list[Shell], monitors: list[Path]) -> None:
        self._wire, self._shells = wire, shells
        self.on_both(link.boot_script)
        self._counters = [Counter(monitor) for monitor in monitors]
        self.results: Samples = {}

    def on_both(self, command: Callable[[int], str]) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda number: self._shells[number].run(command(number)), range(2)))

    def _run(self, number: int, prefix: str, script: str) -> str:
        return self._shells[number].run(f"cd /run/work; {prefix} sh -ec {shlex.quote(script)}")

    @contextlib.contextmanager
    def _serving(self, contender: _Contender, program: str) -> Iterator[None]:
        """One server at a time, since even an idle one has timers."""
        self._run(1, contender.server, f"exec >log 2>&1; {PROGRAMS[program].server}")
        yield
        if program == "postgres":
            self._run(1, "", programs.STOP_POSTGRES)
        self._run(1, "", contender.remove_server)

    def _sample(self, contender: _Contender, work: _Work) -> list[list[float]]:
        """The first runs may find that a channel, or a new MTU, is not there yet."""
        is_stream, costs = work.program == "iperf3", list[list[float]]()
        for _ in range(_ATTEMPTS + _STREAMS):
            with metering(self._wire, self._counters) as marks:
                output = self._run(0, contender.client, work.client.format(address=contender.address))
            if not work.check(output):
                raise ToolError(f"{work.program} did not do its work:\n{output}")
            if is_stream:
                costs += _stream_costs(marks, contender.kind, work.mtu)
            else:
                costs += _request_costs(marks, contender.kind)
            if len(costs) >= (_STREAMS if is_stream else _REQUESTS // 4):
                return costs
        raise ToolError(f"{contender.label}: {work.label} did not cross as {contender.kind}")

    def measure(self, name: str) -> None:
        contender, mtu = _CONTENDERS[name], 0
        say(f"measuring {contender.label}")
        for key, work in _WORK.items():
            if mtu != work.mtu:
                mtu = work.mtu
                for shell in self._shells:
                    shell.run(_set_mtu(mtu))
            with self._serving(contender, work.program):
                costs = self._sample(contender, work)
            for guest, column in zip(_GUESTS, zip(*costs, strict=True), strict=True):
                self.results[f"{name}/{key}/{guest}"] = samples.summarize(column)
            self.results[f"{name}/{key}/both"] = samples.summarize(map(sum, costs))


def _compete(bench: _Bench, etcd: Etcd, archive: Path) -> None:
    bench.on_both(lambda _: f"mkdir -m 777 /run/work; cd /run/work; {programs.unpack(archive)}")
    bench.measure("host")
    bench.on_both(_overlay)
    bench.measure("overlay")
    bench.on_both(lambda _: _NO_OVERLAY)
    options = shlex.join(etcd.netiso_options())
    bench.on_both(lambda number: f"netiso up {options} --node-ip {link.addresses(number)[0]}")
    for name in "node", "fast", "fast-tenant":
        bench.measure(name)
    bench.on_both(lambda _: "netiso up --transport vxlan")
    bench.measure("vxlan")


def measure(_: bool) -> Samples:
    kernel = image.ensure("default")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="netiso-")))
        programs.pack(folder / "files.tar")
        etcd, wire = stack.enter_context(Etcd(folder)), link.Link(folder)
        monitors, shells = [folder / f"{guest}.monitor" for guest in _GUESTS], []
        for number, monitor in enumerate(monitors):
            qemu = wire.qemu_arguments(number, etcd) + Counter.qemu_arguments(monitor)
            shells.append(stack.enter_context(Shell(kernel, qemu, "--icount")))
        bench = _Bench(wire, shells, monitors)
        _compete(bench, etcd, folder / "files.tar")
    return bench.results


def speed(results: Samples, key: str, name: str) -> float:
    return results[f"host/{key}/both"]["median"] / results[f"{name}/{key}/both"]["median"]


def targets(results: Samples) -> list[Target]:
    worst = min(_WORK, key=lambda key: speed(results, key, "node"))
    own = f"the host's own traffic on a cluster's node: speed at worst ({_WORK[worst].label})"
    return [
        *(
            at_least(f"across nodes, {work.label}: speed over the host's", 0.97, ratio)
            for key, work in _WORK.items()
            for ratio in [speed(results, key, "fast")]
        ),
        at_least(own, 0.99, speed(results, worst, "node")),
    ]


def render(results: Samples) -> str:
    def both(name: str, key: str) -> str:
        return f"{results[f'{name}/{key}/both']['median']:,} ({speed(results, key, name):.3f}x)"

    def apart(name: str, key: str) -> str:
        return ", ".join(f"{results[f'{name}/{key}/{guest}']['median']:,}" for guest in _GUESTS)

    def of(title: str, cell: Callable[[str, str], str]) -> str:
        return table(
            [title, *(work.label for work in _WORK.values())],
            ([each.label, *(cell(name, k) for k in _WORK)] for name, each in _CONTENDERS.items()),
        )

    return f"{of('Both guests (speed)', both)}\n{of('The client, the server', apart)}"
