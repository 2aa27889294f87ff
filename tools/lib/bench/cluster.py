# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Real servers on one guest and their clients on another, in the instructions of both."""

import contextlib
import itertools
import json
import re
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from lib import packages
from lib.bench import programs, samples
from lib.bench.programs import PROGRAMS
from lib.bench.samples import Samples
from lib.bench.tables import Target, at_least, table
from lib.kernel import image
from lib.lab import link
from lib.lab.etcd import Etcd
from lib.lab.meter import Counter, Mark, idle_rates, metering
from lib.lab.shell import Shell
from lib.report import ToolError, say

NATIVE = False
PACKAGES = programs.PACKAGES
VERSIONS = programs.VERSIONS

_FOLDER = "/run/work"
_GUESTS = "client", "server"
_REQUESTS = 200
_STREAMS = 3
_BURST = 100_000  # the client takes more instructions than this only to send a window
_TICKS_STOP_SECONDS = 0.009  # an idle guest's timer ticks once or twice more
_TICK = 3000  # fewer instructions than any tick of the timer takes
_ATTEMPTS = 4
_MIB = 1 << 20
_WRITE = 128 << 10  # iperf3's
_ETHERNET_MTU, _JUMBO_MTU, _VXLAN_BYTES = 1500, 9000, 50


class _Work(NamedTuple):
    label: str
    program: str
    client: str
    check: Callable[[str], object]  # true only if the work was done
    mtu: int = _ETHERNET_MTU
    span: range = range(_MIB)  # of the bytes to the server that are counted


def _stream(label: str, mtu: int, size: int) -> _Work:
    def check(output: str) -> bool:
        report = json.loads(output)
        return "error" not in report and report["end"]["sum_received"]["bytes"] >= size

    # With a small window, and ends that are not counted, the client writes as the link carries.
    client = f"iperf3 --client {{address}} --bytes {size + 3 * _WRITE} --window 64K -i0 --json"
    return _Work(label, "iperf3", client, check, mtu, range(_WRITE, size + _WRITE))


# One connection each, so that every request is one frame out, and costs the same as the last.
_WORK = {
    "iperf3": _stream("iperf3, a MiB", _ETHERNET_MTU, _MIB),
    "iperf3-jumbo": _stream("iperf3, a MiB, MTU 9000", _JUMBO_MTU, 2 * _MIB),
    "nginx": _Work(
        "nginx, a request",
        "nginx",
        f"wrk -t1 -c1 -d1h --timeout 10 -s wrk.lua http://{{address}}/page {_REQUESTS}",
        PROGRAMS["nginx"].read,
    ),
    "postgres": _Work(
        "PostgreSQL, a query",
        "postgres",
        # Always one row, or the cost would depend on which pages the server has yet to read.
        "echo 'SELECT abalance FROM pgbench_accounts WHERE aid = 1' |"
        f" pgbench -h {{address}} -U bench -n -f - -M prepared -t{_REQUESTS} postgres",
        re.compile(f"actually processed: {_REQUESTS}/{_REQUESTS}\n").search,
    ),
    "redis": _Work(
        "Redis, a command",
        "redis",
        f"redis-benchmark -h {{address}} -t incr -c 1 -n {_REQUESTS} --csv;"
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
    remove = (
        f"echo 1 >{group}/cgroup.kill; while grep -q . {group}/cgroup.procs; do sleep 0.1; done"
    )
    return _Contender(label, kind, address, enter, server, remove)


def _netiso(label: str, kind: str, tenant: str = "default") -> _Contender:
    address = "10.244.201.10"
    server = f"netiso run --tenant {tenant} --name server --ip {address} --"
    # The pod of a server that was stopped goes by itself.
    remove = "netiso rm server || ! netiso inspect server"
    return _Contender(label, kind, address, f"netiso exec {tenant} --", server, remove)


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


def _spent(first: Mark, last: Mark) -> list[float]:
    return [b - a for a, b in zip(first.instructions, last.instructions, strict=True)]


def _request_costs(marks: list[Mark], kind: str) -> list[list[float]]:
    """Of each request, after the first quarter has warmed things up."""
    pairs = list(itertools.pairwise(marks[len(marks) // 4 :]))
    if any(last.kinds != {kind} for _, last in pairs):
        return []
    return [_spent(first, last) for first, last in pairs]


def _with_fewest_ticks(costs: Sequence[float]) -> list[float]:
    """Ticks sort requests into clusters. This is the cheapest that has a fair share of them."""
    ranked = sorted(costs)
    for low, high in zip(ranked, ranked[len(ranked) // 11 :], strict=False):
        if high - low < _TICK / 2:
            return [cost for cost in ranked if low <= cost < low + _TICK * 0.8]
    raise ToolError(f"the costs of requests are too scattered: {ranked}")


def _stream_costs(marks: list[Mark], kind: str, mtu: int, idle: list[float]) -> list[list[float]]:
    """Of a MiB, from one burst to another. The link is slow, so the guests' timers would count."""
    bursts = [i for i, pair in enumerate(itertools.pairwise(marks)) if _spent(*pair)[0] > _BURST]
    stream = marks[bursts[0] : bursts[-1] + 1] if len(bursts) > 2 else marks
    largest = max(len(mark.packet.frame) for mark in stream)
    if abs(largest - mtu) > 2 * _VXLAN_BYTES or any(mark.kinds != {kind} for mark in stream):
        return []
    mebibytes = sum(mark.packet.stream_bytes for mark in stream[:-1]) / _MIB
    seconds = stream[-1].time - stream[0].time
    spent = zip(_spent(stream[0], stream[-1]), idle, strict=True)
    return [[(count - rate * seconds) / mebibytes for count, rate in spent]]


class _Bench:
    def __init__(self, wire: link.Link, shells: list[Shell], monitors: list[Path]) -> None:
        self._wire, self.shells = wire, shells
        self.on_both(link.boot_script)
        self._counters = [Counter(monitor) for monitor in monitors]
        self.results: Samples = {}

    def on_both(self, command: Callable[[int], str]) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda number: self.shells[number].run(command(number)), range(2)))

    def _run(self, number: int, prefix: str, script: str) -> str:
        """With the fair scheduler, the cost of a switch would vary."""
        enter = f"cd {_FOLDER}; export PATH={_FOLDER}/bin:$PATH LD_LIBRARY_PATH={_FOLDER}/lib"
        return self.shells[number].run(
            f"{enter}; {prefix} chrt --fifo 1 sh -ec {shlex.quote(script)}"
        )

    @contextlib.contextmanager
    def _serving(self, contender: _Contender, program: str) -> Iterator[None]:
        """One server at a time, since even an idle one has timers."""
        self._run(1, contender.server, f"exec >/dev/null; {PROGRAMS[program].server}")
        yield
        if program == "postgres":
            self._run(1, "", programs.STOP_POSTGRES)
        self._run(1, "", contender.remove_server)

    def _sample(self, contender: _Contender, work: _Work, idle: list[float]) -> list[list[float]]:
        """The first runs may find that a channel, or a new MTU, is not there yet."""
        is_stream, costs = work.program == "iperf3", list[list[float]]()
        pause = 0 if is_stream else _TICKS_STOP_SECONDS
        for _ in range(_ATTEMPTS + _STREAMS):
            with metering(self._wire, self._counters, work.span, pause) as marks:
                output = self._run(
                    0, contender.client, work.client.format(address=contender.address)
                )
            if not work.check(output):
                raise ToolError(f"{work.program} did not do its work:\n{output}")
            if is_stream:
                costs += _stream_costs(marks, contender.kind, work.mtu, idle)
            else:
                costs += _request_costs(marks, contender.kind)
            if len(costs) >= (_STREAMS if is_stream else _REQUESTS // 4):
                return costs
        raise ToolError(f"{contender.label}: {work.label} did not cross as {contender.kind}")

    def measure(self, name: str) -> None:
        contender, mtu = _CONTENDERS[name], 0
        say(f"measuring {contender.label}")
        idle = idle_rates(self._counters)
        for key, work in _WORK.items():
            if mtu != work.mtu:
                mtu = work.mtu
                for shell in self.shells:
                    shell.run(_set_mtu(mtu))
            with self._serving(contender, work.program):
                costs = self._sample(contender, work, idle)
            for guest, column in zip(_GUESTS, zip(*costs, strict=True), strict=True):
                kept = column if work.program == "iperf3" else _with_fewest_ticks(column)
                self.results[f"{name}/{key}/{guest}"] = samples.summarize(kept)
        medians = (f"{_cost(self.results, key, name):,}" for key in _WORK)
        say(f"{contender.label}: {'; '.join(medians)}")


def _compete(bench: _Bench, etcd: Etcd, archive: Path) -> None:
    bench.on_both(lambda _: f"mkdir -m 777 {_FOLDER}; cd {_FOLDER}; {programs.unpack(archive)}")
    bench.measure("host")
    bench.on_both(_overlay)
    bench.measure("overlay")
    bench.on_both(lambda _: _NO_OVERLAY)
    options = shlex.join(etcd.netiso_options())
    bench.on_both(lambda number: f"netiso up {options} --node-ip {link.addresses(number)[0]}")
    for tenant in "default", "one":
        bench.shells[0].run(f"netiso run --detach --tenant {tenant} --name {tenant} -- sleep inf")
    for name in "node", "fast", "fast-tenant":
        bench.measure(name)
    bench.on_both(lambda _: "netiso up --transport vxlan")
    bench.measure("vxlan")


def measure(_: bool) -> Samples:
    packages.install("etcd")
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


def _cost(results: Samples, key: str, name: str) -> int:
    return sum(results[f"{name}/{key}/{guest}"]["median"] for guest in _GUESTS)


def speed(results: Samples, key: str, name: str) -> float:
    return _cost(results, key, "host") / _cost(results, key, name)


def _stream_target(results: Samples) -> Target:
    """Streams vary by more than the target allows, so it is met only if the worst run meets it."""
    host, fast = ([results[f"{name}/iperf3/{g}"] for g in _GUESTS] for name in ("host", "fast"))
    least = sum(each["q1"] for each in host) / sum(each["q3"] for each in fast)
    most = sum(each["q3"] for each in host) / sum(each["q1"] for each in fast)
    target = at_least("across nodes, iperf3: speed over the host's", 0.97, least)
    return target._replace(measured=f"{least:.2f}x to {most:.2f}x")


def targets(results: Samples) -> list[Target]:
    requests = {key: work.label for key, work in _WORK.items() if work.program != "iperf3"}
    worst = min(requests, key=lambda key: speed(results, key, "node"))
    own = f"the host's own requests on a cluster's node: speed at worst ({requests[worst]})"
    return [
        _stream_target(results),
        *(
            at_least(f"across nodes, {label}: speed over the host's", 0.97, ratio)
            for key, label in requests.items()
            for ratio in [speed(results, key, "fast")]
        ),
        at_least(own, 0.99, speed(results, worst, "node")),
    ]


def render(results: Samples) -> str:
    def both(name: str, key: str) -> str:
        return f"{_cost(results, key, name):,} ({speed(results, key, name):.3f}x)"

    def apart(name: str, key: str) -> str:
        return ", ".join(f"{results[f'{name}/{key}/{guest}']['median']:,}" for guest in _GUESTS)

    def of(title: str, cell: Callable[[str, str], str]) -> str:
        return table(
            [title, *(work.label for work in _WORK.values())],
            ([each.label, *(cell(name, k) for k in _WORK)] for name, each in _CONTENDERS.items()),
        )

    return f"{of('Both guests (speed)', both)}\n{of('The client, the server', apart)}"
