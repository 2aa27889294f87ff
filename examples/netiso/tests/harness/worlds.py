# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A host and two pods, with the same addresses, made in three ways."""

import contextlib
import socket
import subprocess
import types

from harness.place import Place

NODE = ("10.244.0.1", "fd00:10:244::1")
PODS = {"a": ("10.244.200.10", "fd00:10:244::a:10"), "b": ("10.244.200.11", "fd00:10:244::a:11")}
HARDWARE = {"a": "02:ff:0a:f4:c8:0a", "b": "02:ff:0a:f4:c8:0b"}

# The reference pod is root without these.
UNPRIVILEGED = ["setpriv", "--bounding-set=-net_admin,-net_raw,-sys_admin"]

# As container runtimes do.
OWN_SYSFS = ["sh", "-c", 'mount -t sysfs -o ro sysfs /sys && exec "$@"', "sh"]
ALLOW_PING = "echo 0 2147483647 >/proc/sys/net/ipv4/ping_group_range"


class World:
    def __init__(self, host, a, b):
        self.host, self.a, self.b = self.places = host, a, b

    def play(self, scenario, *arguments):
        """Runs `scenario`. Returns every call that it made, in order, with its result."""
        transcript = []
        for place in self.places:
            place.transcript = transcript
        try:
            scenario(self, *arguments)
        finally:
            self.close_sockets()
        return transcript

    def close_sockets(self):
        for place in self.places:
            place.close_sockets()


def configure(place, script):
    subprocess.run(["nsenter", "-t", str(place.pid), "-n", "-u", "sh", "-ec", script], check=True)


@contextlib.contextmanager
def pods():
    def pod(name):
        addresses = [f"--ip={address}" for address in PODS[name]]
        return Place(name, ["netiso", "run", "--name", name, *addresses, "--"], PODS[name])

    with Place("host", (), NODE) as host, pod("a") as a, pod("b") as b:
        world = World(host, a, b)
        world.close_sockets()
        yield world


# netiso's pods have no link-local address. An absent neighbour is given up on quickly.
# Linux limits ICMP errors on a veth by the clock, which would make results differ from run to run.
LINK = """
echo 0 >/proc/sys/net/ipv4/icmp_ratemask
echo 0 >/proc/sys/net/ipv6/icmp/ratelimit
echo 1 >/proc/sys/net/ipv6/conf/{0}/addr_gen_mode
for family in ipv4 ipv6; do echo 100 >/proc/sys/net/$family/neigh/{0}/retrans_time_ms; done
ip -batch - <<END
link set lo up
link set {0} up
address add {1[0]}/16 broadcast + dev {0}
address add {1[1]}/64 dev {0} nodad
END
"""


@contextlib.contextmanager
def namespaces():
    """The reference: each pod has lo, and a veth on the host's bridge."""

    def pod(name):
        launcher = ["unshare", "--net", "--uts", "--mount", *OWN_SYSFS, *UNPRIVILEGED]
        return Place(name, launcher, PODS[name])

    with Place("host", ["unshare", "--net"], NODE) as host, pod("a") as a, pod("b") as b:
        bridge = "ip link add bridge0 address 02:00:00:00:00:01 type bridge mcast_snooping 0"
        configure(host, bridge + LINK.format("bridge0", NODE))
        for place in a, b:
            name = place.name
            configure(
                place,
                f"hostname {name}\n{ALLOW_PING}\n"
                f"ip link add eth0 address {HARDWARE[name]} type veth"
                f" peer name to_{name} netns {host.pid}"
                + LINK.format("eth0", PODS[name])
                + f"ip route add default via {NODE[0]}\nip route add default via {NODE[1]}",
            )
            configure(host, f"ip link set to_{name} master bridge0 up")
        yield World(host, a, b)


@contextlib.contextmanager
def host_networking():
    """The control: everyone shares one namespace, which has all the addresses."""
    with Place("host", ["unshare", "--net"], NODE) as host:
        addresses = [address for group in (NODE, *PODS.values()) for address in group]
        configure(host, "ip link set lo up\n" + "\n".join(f"ip a a {a} dev lo" for a in addresses))
        launcher = ["nsenter", "-t", str(host.pid), "-n", *UNPRIVILEGED]
        with Place("a", launcher, PODS["a"]) as a, Place("b", launcher, PODS["b"]) as b:
            yield World(host, a, b)


@contextlib.contextmanager
def host_device():
    """A device that only the real host has, and that would take a group's packets."""
    device = types.SimpleNamespace(name="hostonly0", ipv4="192.0.2.1", ipv6="fe80::1")
    commands = f"""link add {device.name} type dummy
        link set {device.name} up multicast on arp on
        address add {device.ipv4}/24 broadcast + dev {device.name}
        address add {device.ipv6}/64 dev {device.name} nodad
        route add 239.0.0.0/8 dev {device.name}
        route add multicast ff00::/8 dev {device.name} table local metric 1"""
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)
    device.index = socket.if_nametoindex(device.name)
    yield device
    subprocess.run(["ip", "link", "del", device.name], check=True)
