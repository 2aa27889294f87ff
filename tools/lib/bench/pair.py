# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Two guests that take turns, with real servers on one and their clients on the other."""

import contextlib
import json
import re
import shlex
import tempfile
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from lib import packages
from lib.bench import programs
from lib.bench.programs import PROGRAMS
from lib.lab import link
from lib.lab.card import MEMORY
from lib.lab.etcd import Etcd
from lib.lab.lockstep import Lockstep, Turn
from lib.lab.meter import KERNEL_ARGUMENTS, Meter
from lib.lab.shell import Shell
from lib.report import ToolError

GUESTS = "client", "server"
REQUESTS = 160
UNSENT_MIB = 2  # more than the client of a stream has in its buffer

_FOLDER = "/run/work"
_CGROUPS = "/sys/fs/cgroup"
_INNER_MTU = 1450

# The link's round trip is long, and varies with the host's load. These keep TCP from noticing: it
# sends no probes, never slows down, and always queues two packets of the largest size.
_TUNE_TCP = "sysctl -q " + " ".join(
    f"net.ipv4.tcp_{setting}"
    for setting in (
        "congestion_control=reno",
        "early_retrans=0",
        "slow_start_after_idle=0",
        "no_metrics_save=1",
        "tso_rtt_log=31",
        "limit_output_bytes=100000",
    )
)
# Nor may the sizes of the card's queue, and of the CPU's list of free pages, adapt as time passes.
_TUNE = f"""
    {_TUNE_TCP} net.core.rmem_max=1048576 net.core.wmem_max=1048576
    sysctl -q vm.percpu_pagelist_high_fraction=8
    echo 1048576 >/sys/class/net/eth0/queues/tx-0/byte_queue_limits/limit_min
"""


class Work(NamedTuple):
    label: str
    program: str
    client: str
    check: Callable[[str], object]  # true only if the work was done
    tso: str = "on"
    mebibytes: int = 0

    @property
    def is_stream(self) -> bool:
        return self.program == "iperf3"


def _stream(label: str, mebibytes: int, tso: str) -> Work:
    def check(output: str) -> bool:
        report = json.loads(output)
        # What is in flight when the last byte has been written is not counted.
        least = (mebibytes - UNSENT_MIB) << 20
        return "error" not in report and report["end"]["sum_received"]["bytes"] >= least

    # With this buffer, the client wakes every fourth turn whatever the size of a segment.
    client = f"iperf3 --client {{address}} --bytes {mebibytes}M --window 640K -i0 --json"
    return Work(label, "iperf3", client, check, tso, mebibytes)


# One connection each, so that every request is one frame out, and costs the same as the last.
WORK = {
    "iperf3": _stream("iperf3, a MiB", 32, "on"),
    "iperf3-no-tso": _stream("iperf3, a MiB, no TSO", 12, "off"),
    "nginx": Work(
        "nginx, a request",
        "nginx",
        f"wrk -t1 -c1 -d1h --timeout 10 -s wrk.lua http://{{address}}/page {REQUESTS}",
        PROGRAMS["nginx"].read,
    ),
    "postgres": Work(
        "PostgreSQL, a query",
        "postgres",
        # Always one row, or the cost would depend on which pages the server has yet to read.
        "echo 'SELECT abalance FROM pgbench_accounts WHERE aid = 1' |"
        f" pgbench -h {{address}} -U bench -n -f - -M prepared -t{REQUESTS} postgres",
        re.compile(f"actually processed: {REQUESTS}/{REQUESTS}\n").search,
    ),
    "redis": Work(
        "Redis, a command",
        "redis",
        f"redis-benchmark -h {{address}} -t incr -c 1 -n {REQUESTS} --csv;"
        " redis-cli -h {address} getdel counter:__rand_int__",
        re.compile(f"(?m)^{REQUESTS}$").search,
    ),
}


class Contender(NamedTuple):
    label: str
    kind: str  # of the packets on the link
    address: str
    # Each of the two runs a command in a pod. The server's pod stays while its daemons do.
    client: str
    server: str
    remove_server: str


def _plain(label: str, kind: str, address: str, enter: str = "") -> Contender:
    def in_cgroup(name: str) -> str:
        return f"mkdir -p {_CGROUPS}/{name}; echo $$ >{_CGROUPS}/{name}/cgroup.procs; {enter}"

    group = f"{_CGROUPS}/server"
    remove = (
        f"echo 1 >{group}/cgroup.kill; while grep -q . {group}/cgroup.procs; do sleep 0.1; done"
    )
    return Contender(label, kind, address, in_cgroup("client"), in_cgroup("server"), remove)


def _netiso(label: str, kind: str, tenant: str = "default") -> Contender:
    address = "10.244.201.10"
    server = f"netiso run --tenant {tenant} --name server --ip {address} --"
    # The pod of a server that was stopped goes by itself.
    remove = "netiso rm server || ! netiso inspect server"
    return Contender(label, kind, address, f"netiso exec {tenant} --", server, remove)


CONTENDERS = {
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
        ip link set port mtu {_INNER_MTU}; ip link set tunnel mtu {_INNER_MTU}
        ip -n pod link set lo up; ip -n pod link set eth0 mtu {_INNER_MTU} up
        nsenter -n/run/netns/pod {_TUNE_TCP}
    """


_NO_OVERLAY = "ip link delete port; ip link delete tunnel; ip link delete bridge"


def is_request(turn: Turn, kind: str) -> bool:
    """Whether it was one end's whole part in a request on the `kind` of transport, and no more."""
    return all(
        len(packets) == 1 and packets[0].kind == kind and packets[0].stream_bytes
        for packets in (turn.received, turn.sent)
    )


class Pair:
    def __init__(self, stack: contextlib.ExitStack, kernel: Path) -> None:
        packages.install("etcd")
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="netiso-")))
        self._etcd, self._wire = stack.enter_context(Etcd(folder)), Lockstep(folder)
        monitors = [folder / f"{guest}.monitor" for guest in GUESTS]
        options = "--icount", f"--append={KERNEL_ARGUMENTS}", f"--memory={MEMORY >> 20}M"
        self.shells: list[Shell] = []
        for number, card in enumerate(self._wire.cards):
            qemu = card.qemu_arguments(link.mac(number)) + link.store_arguments(self._etcd)
            qemu += Meter.qemu_arguments(monitors[number])
            self.shells.append(stack.enter_context(Shell(kernel, qemu, *options)))
        programs.pack(folder / "files.tar")
        unpack = f"mkdir -m 777 {_FOLDER}; cd {_FOLDER}; {programs.unpack(folder / 'files.tar')}"
        self._on_both(lambda number: f"{link.boot_script(number)}{_TUNE}{unpack}")
        self.meters = [
            Meter(monitor, kernel, card.memory)
            for monitor, card in zip(monitors, self._wire.cards, strict=True)
        ]
        self._tso = "on"

    def _on_both(self, command: Callable[[int], str]) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda number: self.shells[number].run(command(number)), range(2)))

    def _join(self) -> None:
        options = shlex.join(self._etcd.netiso_options())
        self._on_both(lambda number: f"netiso up {options} --node-ip {link.addresses(number)[0]}")
        for name in "default", "one":
            self.shells[0].run(f"netiso run --detach --tenant {name} --name {name} -- sleep inf")

    def contenders(self, names: Collection[str]) -> Iterator[str]:
        """Sets up each in turn, in the order of CONTENDERS."""
        joined = False
        for name in filter(names.__contains__, CONTENDERS):
            if name == "overlay":
                self._on_both(_overlay)
            elif name != "host" and not joined:
                self._join()
                joined = True
            if name == "vxlan":
                self._on_both(lambda _: "netiso up --transport vxlan")
            yield name
            if name == "overlay":
                self._on_both(lambda _: _NO_OVERLAY)

    def _run(self, number: int, prefix: str, script: str) -> str:
        """With the fair scheduler, the cost of a switch would vary."""
        enter = f"cd {_FOLDER}; export PATH={_FOLDER}/bin:$PATH LD_LIBRARY_PATH={_FOLDER}/lib"
        return self.shells[number].run(
            f"{enter}; {prefix} chrt --fifo 1 sh -ec {shlex.quote(script)}"
        )

    @contextlib.contextmanager
    def serving(self, contender: Contender, program: str) -> Iterator[None]:
        """One server at a time, since even an idle one has timers."""
        self._run(1, contender.server, f"exec >/dev/null; {PROGRAMS[program].server}")
        yield
        if program == "postgres":
            self._run(1, "", programs.STOP_POSTGRES)
        self._run(1, "", contender.remove_server)

    def play(self, contender: Contender, work: Work, observe: Callable[[Turn], None]) -> str:
        """Runs the client once, for its output. At first its channel may not be there yet."""
        if self._tso != work.tso:
            self._tso = work.tso
            self.shells[0].run(f"ethtool --offload eth0 tso {work.tso}")
        with self._wire.metering(self.meters, observe):
            output = self._run(0, contender.client, work.client.format(address=contender.address))
        if not work.check(output):
            raise ToolError(f"{work.program} did not do its work:\n{output}")
        return output
