# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The shell script around a benchmark on one node, and the pod networks that compete there."""

from collections.abc import Iterable
from typing import NamedTuple

from lib import userspace
from lib.bench import runner, samples
from lib.cache import CHECKOUT

_ARENA = CHECKOUT / "tools/lib/bench/arena.sh"

# Bridges and all such devices are as the pods' ends expect: see tools/benchmarks/node/networks.c.
_NETKIT = """
mkdir pins; mount -n -t bpf pins pins; bench-netkit
ip address add 10.71.0.1/32 dev lo
"""
_NO_NETKIT = "ip address delete 10.71.0.1/32 dev lo"
_IPVLAN = """
ip -batch - <<END
link add uplink up mtu 65535 type dummy
link add link uplink name gateway up type ipvlan mode l3
address add 10.72.0.1/16 dev gateway
END
"""
# A port that is always there keeps the bridge's carrier on, which no pod then has to wait for.
_BRIDGES = """
for n in 0 1; do ip -batch - <<END
link add bridge$n up mtu 65535 address 02:00:0a:49:0$((4 * n)):01 type bridge mcast_snooping 0
link add anchor$n up mtu 65535 master bridge$n type dummy
address add 10.73.$((4 * n)).1/22 dev bridge$n
END
done
"""
_NO_BRIDGES = "for n in 0 1; do ip link delete anchor$n; ip link delete bridge$n; done"


class Contender(NamedTuple):
    label: str
    prepare: str
    # Each of the two runs a command in a pod. The server's pod stays while its daemons do.
    server: str
    client: str
    address: str
    remove_server: str
    # Undoes `prepare`, or the next contender's lookups would pass this one's routes.
    clear: str = ""


def _peer(network: str, label: str, address: str, prepare: str = "", clear: str = "") -> Contender:
    run = f"bench-pod run {network}"
    return Contender(label, prepare, f"{run} 0", f"{run} 1", address, "bench-pod rm pod0", clear)


def _netiso(label: str, options: str = "") -> Contender:
    address, run = "10.244.255.10", f"netiso run{options}"
    prepare = "test -e /run/netiso || netiso up >&2"
    server = f"{run} --name server --ip {address} --"
    return Contender(label, prepare, server, f"{run} --", address, "netiso rm server")


# netiso comes last, so that nobody else pays for its being up.
CONTENDERS = {
    "host": _peer("host", "the host", "127.0.0.1"),
    "netkit": _peer("netkit", "netkit", "10.71.0.2", _NETKIT, _NO_NETKIT),
    "ipvlan": _peer("ipvlan", "ipvlan", "10.72.0.2", _IPVLAN, "ip link delete uplink"),
    "veth": _peer("veth", "veth and bridge", "10.73.0.2", _BRIDGES, _NO_BRIDGES),
    "netiso": _netiso("netiso"),
    "netiso-tenant": _netiso("netiso, in a tenant", " --tenant one"),
}
PEERS = ("netkit", "ipvlan", "veth")


def command(lines: Iterable[str]) -> list[str]:
    """Runs the lines in a scratch folder and network namespace, with the drivers on PATH."""
    return ["sh", str(_ARENA), str(userspace.BIN), "\n".join(lines)]


def measure(lines: Iterable[str], native: bool, memory: str = "2G") -> samples.Samples:
    return samples.parse(runner.run(command(lines), native, memory=memory))
