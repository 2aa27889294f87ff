# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Who may use the tunnel and the reserved ports. Each refusal has a control that gets through."""

import contextlib
import hashlib
import signal
import socket
import struct
from ipaddress import ip_address
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

import pytest
from conversations import converse, tenants
from guests import Distant, eventually
from harness.traffic import ANY, families, kinds

from lib.lab.link import CLUSTER_PORT

RESERVED_PORTS = range(28672, 30000)
RESERVED = 29000
STRANGER = "192.0.2.66"
UDP = [(AF_INET, SOCK_DGRAM)]


@pytest.fixture(scope="module")
def pairs(cluster):
    cluster.join()
    with tenants(cluster, ["default", "red"]) as started:
        yield started


def datagram(source, destination, ports, payload):
    """An IPv4 packet, behind its EtherType."""
    ends = ip_address(source).packed + ip_address(destination).packed
    start = struct.pack("!BBHIBB", 0x45, 0, 28 + len(payload), 0, 64, socket.IPPROTO_UDP)
    checksum = -int.from_bytes(start + ends) % 0xFFFF
    udp = struct.pack("!4H", *ports, 8 + len(payload), 0)
    return b"\x08\x00" + start + checksum.to_bytes(2) + ends + udp + payload


def arrive(cluster, source, destination, ports, payload):
    hardware = bytes.fromhex("525400000002 525400000001")
    cluster.wire.send(1, hardware + datagram(source, destination, ports, payload))


def open_channel(cluster, pair, port):
    """A conversation on the fast path, and its channel's port."""
    (talk,) = talks = converse([pair], port, UDP)
    talks.settle(cluster, "plain")
    channels = cluster.two.peer()["channels"]
    wanted = talk.origin[0], *talk.address
    (label,) = (c["node_port"] for c in channels if (c["client"], c["server"], c["port"]) == wanted)
    return talk, label


def test_a_channel_admits_only_its_peer(cluster, pairs, port):
    one, two = cluster.nodes
    talk, label = open_channel(cluster, pairs["red"], port)
    for source in STRANGER, one.ip:
        arrive(cluster, source, two.ip, (talk.origin[1], label), source.encode())
    assert talk.far.recvfrom(99) == (one.ip.encode(), talk.origin)


def test_a_label_with_no_channel_reaches_none_of_the_hosts_sockets(cluster, pairs, port):
    one, two = cluster.nodes
    server = two.host.server(AF_INET, SOCK_DGRAM, ("", port))
    unused = {RESERVED, RESERVED + 99, RESERVED + 999} - {
        c["node_port"] for c in two.peer()["channels"]
    }
    arrive(cluster, one.ip, two.ip, (min(unused), port), b"a pod's")
    arrive(cluster, STRANGER, two.ip, (min(unused), port), b"the host's")
    assert server.recv(99) == b"the host's"


def test_the_tunnel_admits_only_a_peer_with_the_key_and_its_own_sources(cluster, pairs, port):
    one, two = cluster.nodes
    client, server = (pod.addresses[AF_INET] for pod in pairs["red"])
    ear = pairs["red"][1].server(AF_INET, SOCK_DGRAM, ("", port))
    key = int(cluster.record(two)["key"], 16)
    tenant = int.from_bytes(hashlib.sha256(b"red").digest()[:12])
    for text, outer, inner, veiled in (
        (b"no peer", STRANGER, client, tenant ^ key),
        (b"no key", one.ip, client, tenant),
        (b"another's range", one.ip, "10.244.7.7", tenant ^ key),
        (b"the receiver's range", one.ip, two.address(7)[0], tenant ^ key),
        (b"outside", one.ip, STRANGER, tenant ^ key),
        (b"right", one.ip, client, tenant ^ key),
    ):
        frame = veiled.to_bytes(12) + datagram(inner, server, (40000, port), text)
        header = bytes.fromhex("08000000 00000100")
        arrive(cluster, outer, two.ip, (40000, CLUSTER_PORT), header + frame)
    assert ear.recv(99) == b"right"


def test_the_underlay_cannot_pose_as_a_pod(cluster, pairs, port):
    (talk,) = converse([pairs["default"]], port, UDP)
    arrive(cluster, talk.origin[0], talk.address[0], (talk.origin[1], port), b"posing")
    talk.prove()


@pytest.mark.parametrize("caller", ["default", "red", "host"])
def test_nothing_on_a_node_can_send_to_a_peers_cluster_ports(cluster, pairs, caller, port):
    place = cluster.one.host if caller == "host" else pairs[caller][0]
    control = cluster.two.host.server(AF_INET, SOCK_DGRAM, ("", port))
    sock = place.socket(AF_INET, SOCK_DGRAM)
    with cluster.wire.capture() as packets:
        for target in RESERVED, CLUSTER_PORT:
            sock.sendto(b"not allowed", (cluster.two.ip, target))
        sock.sendto(b"control", (cluster.two.ip, port))
        assert control.recv(99) == b"control"
    assert not any(b"not allowed" in packet.frame for packet in packets)


@families
@kinds
def test_only_pods_can_bind_a_reserved_port(cluster, pairs, family, kind):
    assert cluster.two.host.socket(family, kind).bind((ANY[family], RESERVED)) == "EADDRINUSE"
    converse([pairs["red"]], RESERVED, [(family, kind)]).settle(cluster, "plain")


@contextlib.contextmanager
def source_nat(node, rules):
    chain = f"chain out {{ type nat hook postrouting priority 100; {rules}; }}"
    node.run("nft", f"table ip host {{ {chain}; }}")
    yield
    node.run("nft", "delete table ip host")


def test_the_hosts_own_nat_does_not_let_a_pod_send_from_a_reserved_port(cluster, pairs, port):
    one, two = cluster.nodes
    forced = f"udp sport {port + 1} snat to {one.ip}:{RESERVED}"
    ear = two.host.server(AF_INET, SOCK_DGRAM, ("", port))
    with (
        source_nat(one, f"{forced}; udp dport {port} masquerade"),
        cluster.wire.capture() as packets,
    ):
        for source, text in (port + 1, b"forced"), (RESERVED + 1, b"moved"), (port, b"kept"):
            sock = pairs["default"][0].server(AF_INET, SOCK_DGRAM, ("", source))
            sock.sendto(text, (two.ip, port))
        assert ear.recv(99) == b"moved"
        assert ear.recvfrom(99) == (b"kept", (one.ip, port))
    sources = [packet.ports[0] for packet in packets if packet.ports[1:] == (port,)]
    assert len(sources) == 2
    assert not set(sources) & set(RESERVED_PORTS)


def dial(address, count):
    for _ in range(count):
        socket.create_connection(address, 20).close()


def test_random_masquerade_keeps_off_the_reserved_ports(cluster, pairs, port):
    one, two = cluster.nodes
    two.host.server(AF_INET, SOCK_STREAM, ("", port)).listen(400)
    two.host.server(AF_INET, SOCK_STREAM, ("", port + 1))
    # Six in seven of these are reserved.
    narrow = f"tcp dport {port + 1} masquerade to :28600-30149 fully-random"
    with (
        source_nat(one, f"tcp dport {port} masquerade fully-random; {narrow}"),
        cluster.wire.capture() as packets,
    ):
        assert one.host.quietly(dial, (two.ip, port), 200) is None
        assert one.host.quietly(dial, (two.ip, port + 1), 10) is None
    sources = {p.ports[0] for p in packets if p.ports[1:] in ((port,), (port + 1,))}
    assert min(sources) < RESERVED_PORTS[0] < RESERVED_PORTS[-1] < max(sources)
    assert not sources & set(RESERVED_PORTS)


def test_a_stranger_cannot_pose_as_a_pod_at_a_published_port(cluster, pairs, port):
    one, two = cluster.nodes
    launcher = ["netiso", "run", f"--publish={port}:{port}/udp", "--"]
    two.shell("echo 2 >/proc/sys/net/ipv4/conf/eth0/rp_filter")
    with Distant(two, "published", launcher, ("", "")) as pod:
        ear = pod.server(AF_INET, SOCK_DGRAM, ("", port))
        for source in one.address(7)[0], STRANGER:
            arrive(cluster, source, two.ip, (40000, port), source.encode())
        assert ear.recv(99) == STRANGER.encode()
    two.shell("echo 0 >/proc/sys/net/ipv4/conf/eth0/rp_filter")


def test_a_stranger_cannot_pose_as_a_pod_through_the_hosts_nat(cluster, pairs, port):
    two = cluster.two
    client, server = pairs["default"]
    rule = f"udp dport {port} dnat to {server.addresses[AF_INET]}"
    chain = f"chain early {{ type nat hook prerouting priority -100; {rule}; }}"
    two.run("nft", f"table ip host {{ {chain}; }}")
    ear = server.server(AF_INET, SOCK_DGRAM, ("", port))
    for destination in two.ip, "10.96.0.10":
        arrive(cluster, client.addresses[AF_INET], destination, (40000, port), b"posing")
    arrive(cluster, STRANGER, "10.96.0.10", (40000, port), b"control")
    assert ear.recv(99) == b"control"
    two.run("nft", "delete table ip host")


def test_pods_cannot_send_on_the_channels_of_a_node_that_was_expelled(cluster, pairs, port):
    one, two = cluster.nodes
    _, label = open_channel(cluster, pairs["red"], port)
    control = two.host.server(AF_INET, SOCK_DGRAM, ("", port))
    sock = pairs["default"][0].socket(AF_INET, SOCK_DGRAM)
    record = cluster.record(two)
    cluster.put(record | {"left": True})
    eventually(lambda: not one.peer())
    with cluster.wire.capture() as packets:
        sock.sendto(b"not allowed", (two.ip, label))
        sock.sendto(b"control", (two.ip, port))
        assert control.recv(99) == b"control"
    assert not any(b"not allowed" in packet.frame for packet in packets)
    cluster.put(record)
    one.await_peer(state="connected")


class TestWhenANodeStopsGuardingItsPorts:
    """Anything on it can then send from them, as the link does here."""

    def assert_closed(self, cluster, talk, label, port):
        one, two = cluster.nodes
        control = two.host.server(AF_INET, SOCK_DGRAM, ("", port))
        arrive(cluster, one.ip, two.ip, (talk.origin[1], label), b"not a pod's")
        arrive(cluster, one.ip, two.ip, (talk.origin[1], port), b"control")
        assert control.recv(99) == b"control"
        assert not talk.far.has_input()

    def test_a_change_of_transport_closes_the_peers_channels(self, cluster, pairs, port):
        talk, label = open_channel(cluster, pairs["red"], port)
        cluster.one.change("--transport=vxlan")
        self.assert_closed(cluster, talk, label, port)
        talk.prove()
        cluster.one.change("--transport=fast")
        cluster.one.options = ()

    def test_ports_that_stay_reserved_through_a_change_stay_guarded(self, cluster, pairs, port):
        one, two = cluster.nodes
        control = two.host.server(AF_INET, SOCK_DGRAM, ("", port))
        sock = one.host.socket(AF_INET, SOCK_DGRAM)
        one.change(f"--fast-ports={RESERVED}-30500")
        with cluster.wire.capture() as packets:
            for target in RESERVED - 1, RESERVED, RESERVED_PORTS[-1], 30500, port:
                sock.sendto(b"probe", (two.ip, target))
            assert control.recv(99) == b"probe"
        assert [each.ports[1] for each in packets if b"probe" in each.frame] == [RESERVED - 1, port]
        one.change(f"--fast-ports={RESERVED_PORTS[0]}-{RESERVED_PORTS[-1]}")
        one.options = ()

    def test_down_outwaits_the_channels_of_a_peer_with_no_agent(self, cluster, pairs, port):
        talk, label = open_channel(cluster, pairs["red"], port)
        cluster.two.signal_agent(signal.SIGKILL)
        cluster.one.leave()
        self.assert_closed(cluster, talk, label, port)
        cluster.two.change()
