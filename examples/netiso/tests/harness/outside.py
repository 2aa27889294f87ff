# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A node with a link to a router that has no route to the pods, made in two ways."""

import array
import contextlib
import fcntl
import socket
import struct
import subprocess
from pathlib import Path
from socket import AF_INET, AF_INET6, SOCK_STREAM

from harness.bpf import run_program
from harness.command import PINS, wait_until
from harness.place import Place
from harness.worlds import LINK, NODE, UNPRIVILEGED, World, configure

UPLINK = {AF_INET: "203.0.113.1", AF_INET6: "2001:db8:1::1"}
SECOND_UPLINK = {AF_INET: "203.0.113.7", AF_INET6: "2001:db8:1::7"}
ROUTER = {AF_INET: "203.0.113.2", AF_INET6: "2001:db8:1::2"}
BEYOND_NARROW_LINK = {AF_INET: "198.51.100.{}", AF_INET6: "2001:db8:2::{}"}
UNREACHABLE = {AF_INET: "198.51.100.200", AF_INET6: "2001:db8:3::9"}
PODS = {
    "client": ("10.244.201.10", "fd00:10:244::b:10"),
    "web": ("10.244.201.11", "fd00:10:244::b:11"),
}

# The pod "web" publishes one port, in TCP and UDP.
PUBLISHED, INNER = 18080, 80
RESOLV_CONF = Path("/etc/resolv.conf")
EDGE_MAPS = PINS.with_name("netiso-edge") / "maps"

NEAR_END = f"""
ip link add uplink type veth peer name downlink netns {{}}
echo 0 >/proc/sys/net/ipv6/conf/uplink/accept_dad
ip -batch - <<END
link set uplink up
address add {UPLINK[AF_INET]}/24 dev uplink
address add {SECOND_UPLINK[AF_INET]}/24 dev uplink
address add {UPLINK[AF_INET6]}/64 dev uplink nodad
address add {SECOND_UPLINK[AF_INET6]}/64 dev uplink nodad preferred_lft 0
route add 198.51.100.0/24 via {ROUTER[AF_INET]}
route add 2001:db8:2::/47 via {ROUTER[AF_INET6]}
END"""

FAR_END = f"""cd /proc/sys/net
for on in ipv4/ip_forward ipv6/conf/all/forwarding; do echo 1 >$on; done
for off in ipv4/icmp_ratemask ipv6/icmp/ratelimit; do echo 0 >$off; done
echo 0 >ipv6/conf/downlink/accept_dad
ip -batch - <<END
link set lo up
link set downlink up
address add {ROUTER[AF_INET]}/24 dev downlink
address add {ROUTER[AF_INET6]}/64 dev downlink nodad
link add narrow up mtu 1300 type dummy
route add 198.51.100.0/25 dev narrow
route add 2001:db8:2::/64 dev narrow
route add prohibit {UNREACHABLE[AF_INET]}
route add prohibit {UNREACHABLE[AF_INET6]}
END"""


def compute_checksums(device):
    """Between veths, nobody checks a checksum that was left to the device."""
    setting = array.array("I", [0x17, 0])  # ETHTOOL_STXCSUM
    with socket.socket() as sock:
        fcntl.ioctl(sock, 0x8946, struct.pack("16sP16x", device, setting.buffer_info()[0]))


@contextlib.contextmanager
def router_beside(host):
    with Place("router", ["unshare", "--net"], ROUTER.values()) as router:
        configure(host, NEAR_END.format(router.pid))
        try:
            configure(router, FAR_END)
            assert host.quietly(compute_checksums, b"uplink") is None
            assert router.quietly(compute_checksums, b"downlink") is None
            yield router
        finally:
            configure(host, "ip link del uplink")


def remove_border():
    """As only another user of the kernel's port spaces could."""
    format_, set_border, no_program = 1, 5, -1
    for side in range(3):
        request = struct.pack("IIIi", format_, set_border, side, no_program)
        run_program(EDGE_MAPS.with_name("progs") / "edge_control", request)


def world_of(host, client, web, router):
    world = World(host, client, web)
    world.client, world.web, world.router = client, web, router
    world.places = host, client, web, router
    return world


def pod(name, *options, addresses=None):
    addresses = addresses or PODS[name]
    given = [f"--ip={address}" for address in addresses]
    return Place(name, ["netiso", "run", "--name", name, *given, *options, "--"], addresses)


@contextlib.contextmanager
def pods(tenant):
    ports = [f"--publish={PUBLISHED}:{INNER}/{kind}" for kind in ("tcp", "udp")]
    with (
        Place("host", (), NODE) as host,
        pod("client", f"--tenant={tenant}") as client,
        pod("web", f"--tenant={tenant}", *ports) as web,
        router_beside(host) as router,
    ):
        world = world_of(host, client, web, router)
        world.close_sockets()
        yield world


def nat_rules():
    rules = "".join(
        f"fib daddr type local meta l4proto {{ tcp, udp }} th dport {PUBLISHED} dnat {to}:{INNER}\n"
        for to in (f"ip to {PODS['web'][0]}", f"ip6 to [{PODS['web'][1]}]")
    )
    return f"""nft -f - <<END
table inet nat {{
chain arriving {{ type nat hook prerouting priority dstnat; {rules} }}
chain local {{ type nat hook output priority -100; {rules} }}
chain leaving {{ type nat hook postrouting priority srcnat
    iifname bridge0 oifname uplink masquerade; }}
}}
END
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/ipv6/conf/all/forwarding"""


@contextlib.contextmanager
def namespaces():
    """The reference: pods on a bridge, behind nftables' masquerade and DNAT."""
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(Place("host", ["unshare", "--net"], NODE))
        bridge = "ip link add bridge0 address 02:00:00:00:00:01 type bridge mcast_snooping 0"
        configure(host, bridge + LINK.format("bridge0", NODE) + nat_rules())
        # A router looks for its neighbours from a link-local address.
        configure(host, "ip address add fe80::1/64 dev bridge0 nodad")
        places = []
        for name, addresses in PODS.items():
            launcher = ["unshare", "--net", *UNPRIVILEGED]
            places.append(stack.enter_context(Place(name, launcher, addresses)))
            configure(
                places[-1],
                "echo 0 2147483647 >/proc/sys/net/ipv4/ping_group_range\n"
                f"ip link add eth0 type veth peer name to_{name} netns {host.pid}"
                + LINK.format("eth0", addresses)
                + f"ip route add default via {NODE[0]}\nip route add default via {NODE[1]}",
            )
            configure(host, f"ip link set to_{name} master bridge0 up")
        yield world_of(host, *places, stack.enter_context(router_beside(host)))


def published_server(world, family, kind):
    """A server in the pod "web", where the host's port PUBLISHED leads."""
    sock = world.web.socket(family, kind)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    assert sock.bind(("", INNER)) is None
    if kind == SOCK_STREAM:
        sock.listen()
    return sock


def converse(client, address, server, kind, greeting=b"hello"):
    """Has `client` greet `address`, and `server` echo. Returns the peer that the server saw."""
    assert client.connect(address) is None
    client.send(greeting)
    if kind == SOCK_STREAM:
        connection, peer = server.accept()
        assert connection.recv(len(greeting)) == greeting
        connection.getsockname()
        connection.send(greeting)
    else:
        heard, peer = server.recvfrom(len(greeting))
        assert heard == greeting
        server.sendto(greeting, peer)
    assert client.recv(len(greeting)) == greeting
    client.getsockname()
    client.getpeername()
    return peer


def call(place, family, kind, address, server):
    """The address that the server saw."""
    return converse(place.socket(family, kind), address, server, kind)[0]


@contextlib.contextmanager
def resolv_conf(place, text, expected):
    def replace(content):
        RESOLV_CONF.with_suffix(".new").write_bytes(content)
        RESOLV_CONF.with_suffix(".new").replace(RESOLV_CONF)

    def read():
        with open("/etc/resolv.conf") as file:
            return file.read()

    usual = RESOLV_CONF.read_bytes()
    replace(text.encode())
    try:
        wait_until(lambda: place.quietly(read) == expected)
        yield
    finally:
        replace(usual)


@contextlib.contextmanager
def firewall(rules):
    table = f"table inet tested {{\n{rules}\n}}"
    subprocess.run(["nft", "-f", "-"], input=table, text=True, check=True)
    try:
        yield
    finally:
        subprocess.run(["nft", "delete", "table", "inet", "tested"], check=True)


@contextlib.contextmanager
def pods_and_a_stranger(addresses):
    """The default tenant's world, with `red`, a pod of another tenant."""
    with pods("default") as world, pod("red", "--tenant=red", addresses=addresses) as red:
        world.red = red
        world.places += (red,)
        yield world
