# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Real services in three tenants with the same addresses, on each transport."""

import hashlib
import os
import random
import socket
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

import pytest
from conversations import TENANTS, carrier, converse
from guests import eventually
from harness.traffic import ANY, families, reach, refusal

from transports.services import ECHO_PORT, POSTGRESQL

# IP_MTU and IP_MTU_DISCOVER, and the size of the IP and UDP headers.
MTU = {AF_INET: (socket.SOL_IP, 14, 10, 28), AF_INET6: (socket.IPPROTO_IPV6, 24, 23, 48)}
PMTUDISC_DO = 2


@pytest.fixture(scope="module", autouse=True)
def settled(cluster, transport, pairs, echoes):
    """Waits for channels without sending anything, so the tests' first packets must find them."""
    compressed = [tenant for tenant in TENANTS if carrier(transport, tenant) == "plain"]
    clients = {ip for client, _ in pairs.values() for ip in client.addresses.values()}

    def served(node):
        channels = node.peer()["channels"]
        return [
            c for c in channels if c["port"] in (80, 5432, ECHO_PORT) and c["client"] in clients
        ]

    cluster.both(lambda node: eventually(lambda: len(served(node)) >= len(compressed) * 3 * 2))


@pytest.fixture(params=TENANTS)
def pair(request, cluster, pairs, transport):
    """A client and a server, all of whose packets must cross the link as the transport says."""
    with cluster.wire.capture() as packets:
        yield pairs[request.param]
    kinds = {packet.kind for packet in packets} - {"other"}
    assert carrier(transport, request.param) in kinds
    assert ("vxlan" in kinds) == (transport == "vxlan")


def output(place, *command):
    status, text = place.output(*map(str, command))
    assert status == 0, text
    return text.split()


def test_nginx(pair):
    client, server = pair
    urls = f"http://{server.addresses[AF_INET]}/", f"http://[{server.addresses[AF_INET6]}]/"
    words = output(client, "curl", "-sS", "-w", " %{local_port} ", *urls)
    for family, seen in zip(ANY, (words[:5], words[5:]), strict=True):
        port = seen[-1]
        assert seen == [server.name, client.addresses[family], port, server.addresses[family], port]


@families
def test_postgresql(pair, family):
    client, server = pair
    query = "select current_setting('cluster_name'), inet_client_addr(), inet_server_addr()"
    psql = [POSTGRESQL / "psql", "-XAtF ", "-h", server.addresses[family], "-U", "nobody"]
    expected = [server.name, client.addresses[family], server.addresses[family]]
    assert output(client, *psql, "postgres", "-c", query) == expected


@families
def test_a_udp_service(pair, family, echoes):
    client, server = pair
    address, own = (server.addresses[family], ECHO_PORT), echoes[server.name, family]
    assert reach(client, family, SOCK_DGRAM, address, own) == client.addresses[family]
    assert not any(sock.has_input() for sock in echoes.values())


def test_inspect_names_the_transport_that_the_link_shows(cluster, pairs, transport, port):
    for tenant, pair in pairs.items():
        expected = carrier(transport, tenant)
        converse([pair], port).settle(cluster, expected)
        for node, pod in zip(cluster.nodes, pair, strict=True):
            sockets = [s for s in node.sockets(pod) if s["state"] == "established"]
            named = {s["transport"] for s in sockets if f":{port}" in s["local"] + s["peer"]}
            assert named == {expected.replace("plain", "fast")}


def pour(sock, seed, size):
    sock.sendall(random.Random(seed).randbytes(size))
    sock.close()


def digest(sock):
    total = hashlib.sha256()
    while data := sock.recv(1 << 16):
        total.update(data)
    return total.digest()


@families
@pytest.mark.parametrize("tenant", TENANTS[:2])
def test_a_megabyte_arrives_whole_in_full_frames(cluster, pairs, transport, tenant, family, port):
    (stream,) = streams = converse([pairs[tenant]], port, [(family, SOCK_STREAM)])
    streams.settle(cluster, carrier(transport, tenant))
    sender, receiver = stream.near.place, stream.far.place
    with cluster.wire.capture() as packets:
        sent, received = cluster.both(
            lambda node: (
                receiver.quietly(digest, stream.far)
                if node.number
                else sender.quietly(pour, stream.near, port, 1 << 20)
            )
        )
    assert (sent, received) == (
        None,
        hashlib.sha256(random.Random(port).randbytes(1 << 20)).digest(),
    )
    assert "fragment" not in {packet.kind for packet in packets}
    assert 1400 < max(len(packet.frame) for packet in packets) <= 1514


@families
@pytest.mark.parametrize("tenant", TENANTS[:2])
def test_the_mtu_is_the_largest_packet_that_fits(pairs, transport, echoes, tenant, family):
    client, server = pairs[tenant]
    level, mtu_option, discover, headers = MTU[family]
    sock = client.socket(family, SOCK_DGRAM)
    sock.connect((server.addresses[family], ECHO_PORT))
    mtu = sock.getsockopt(level, mtu_option)
    assert mtu == (1500 if transport == "direct" else 1450)

    large = os.urandom(5000)
    sock.send(large)
    assert echoes[tenant, family].recv(9999) == large
    sock.setsockopt(level, discover, PMTUDISC_DO)
    sock.send(large[: mtu - headers])
    assert echoes[tenant, family].recv(9999) == large[: mtu - headers]
    assert sock.send(large[: mtu - headers + 1]) == "EMSGSIZE"


@families
def test_failures_are_those_of_a_routed_network(cluster, pairs, transport, family, port):
    index = family == AF_INET6
    no_node = "10.244.7.7", "fd00:10:244:0:7::7"
    for client, server in pairs.values():
        for kind in SOCK_STREAM, SOCK_DGRAM:
            assert refusal(client, family, kind, (server.addresses[family], port)) == "ECONNREFUSED"
            for absent in cluster.two.address(99), no_node:
                assert refusal(client, family, kind, (absent[index], port)) == "EHOSTUNREACH"


@families
def test_a_host_reaches_the_default_tenant_on_another_node(cluster, pairs, transport, family, port):
    host, (_, server) = cluster.one.host, pairs["default"]
    converse([(host, server), (server, host)], port, [(family, SOCK_STREAM)]).prove()
