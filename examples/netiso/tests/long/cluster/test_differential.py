# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The differential scenarios, with the host and pod a on one node, and pod b on the other.

They run on the default transport, so their flows start in the tunnel and move to channels.
The reference is two bridges of namespaces with a routed link between them, all in one guest.
"""

import contextlib
import importlib
from socket import AF_INET, AF_INET6

import pytest
from guests import Distant
from harness import traffic, worlds

# The other modules are about what one pod sees of itself, at addresses of their own choice.
MODULES = "addresses", "messages", "options", "ports", "unix"
NEED_ONE_MACHINE = {
    "test_a_socket_that_is_passed_on_stays_where_it_was_made",
    "test_names_in_the_file_system_are_shared",
}

for module in MODULES:
    scenarios = vars(importlib.import_module(f"differential.test_{module}"))
    names = {name for name in scenarios if name.startswith("test_")} - NEED_ONE_MACHINE
    globals().update({name: scenarios[name] for name in names})

LINK = """
    echo 1 >/proc/sys/net/ipv6/conf/{0}/addr_gen_mode
    for ip in ipv4 ipv6; do echo 100 >/proc/sys/net/$ip/neigh/{0}/retrans_time_ms; done
    ip link set lo up; ip link set {0} up
    ip address add {1[0]}/24 broadcast + dev {0}; ip address add {1[1]}/80 dev {0} nodad
"""
ROUTER = """
    echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
    echo 0 >/proc/sys/net/ipv6/conf/across/accept_dad
    ip address add fe80::1/64 dev bridge0 nodad
    ip address add fe80::{own}/64 dev across; ip link set across up
    ip route add 0.0.0.0/0 via inet6 fe80::{other} dev across src {0[0]}
    ip route add default via fe80::{other} dev across src {0[1]}
"""
BRIDGE = "ip link add bridge0 address 02:00:00:00:00:01 type bridge mcast_snooping 0"


@pytest.fixture(autouse=True)
def absent_on_the_other_node(cluster, monkeypatch):
    for family, address in zip((AF_INET, AF_INET6), cluster.two.address(99), strict=True):
        monkeypatch.setitem(traffic.ABSENT, family, address)


@pytest.fixture(scope="module")
def namespaces(cluster):
    guest = cluster.one

    def configure(place, script):
        guest.run("nsenter", "-t", place.pid, "-n", "-u", "sh", "-ec", script)

    with contextlib.ExitStack() as stack:

        def place(name, addresses, *launcher):
            command = ["unshare", "--net", "--uts", *launcher]
            return stack.enter_context(Distant(guest, name, command, addresses))

        hosts = [place("host", node.address(1)) for node in cluster.nodes]
        configure(hosts[0], f"ip link add across type veth peer name across netns {hosts[1].pid}")
        pods = []
        for own, (node, host, name) in enumerate(zip(cluster.nodes, hosts, "ab", strict=True), 1):
            gateway, pod = node.address(1), place(name, node.address(10), *worlds.UNPRIVILEGED)
            configure(host, BRIDGE + LINK.format("bridge0", gateway))
            configure(host, ROUTER.format(gateway, own=own, other=3 - own))
            configure(
                pod,
                f"hostname {name}; ip link add eth0 type veth peer name to_pod netns {host.pid}"
                + LINK.format("eth0", node.address(10))
                + f"ip route add default via {gateway[0]}; ip route add default via {gateway[1]}",
            )
            configure(pod, worlds.ALLOW_PING)
            configure(host, "ip link set to_pod master bridge0 up")
            pods.append(pod)
        yield worlds.World(hosts[0], *pods)


@pytest.fixture(scope="module")
def shared_pods(cluster):
    cluster.join()
    one, two = cluster.nodes
    with (
        Distant(one, "host", [], one.address(1)) as host,
        one.pod("a", 10) as a,
        two.pod("b", 10) as b,
    ):
        yield worlds.World(host, a, b)
