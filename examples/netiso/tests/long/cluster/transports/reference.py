# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What two nodes are compared with: two bridges of namespaces and a routed link, in one guest."""

import contextlib
import socket

from guests import Distant
from harness import worlds

LINK = """
    echo 0 >/proc/sys/net/ipv4/icmp_ratemask; echo 0 >/proc/sys/net/ipv6/icmp/ratelimit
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


@contextlib.contextmanager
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
            launcher = ["--mount", *worlds.OWN_SYSFS, *worlds.UNPRIVILEGED]
            gateway, pod = node.address(1), place(name, node.address(10), *launcher)
            device = f"eth0 address 02:ff:{socket.inet_aton(node.address(10)[0]).hex(':')} mtu 1450"
            configure(host, BRIDGE + LINK.format("bridge0", gateway))
            configure(host, ROUTER.format(gateway, own=own, other=3 - own))
            configure(
                pod,
                f"hostname {name}; ip link add {device} type veth peer name to_pod netns {host.pid}"
                + LINK.format("eth0", node.address(10))
                + f"ip route add default via {gateway[0]}; ip route add default via {gateway[1]}",
            )
            configure(pod, worlds.ALLOW_PING)
            configure(host, "ip link set to_pod master bridge0 up")
            pods.append(pod)
        yield worlds.World(hosts[0], *pods)
