# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Callers on another node that are no pods of netiso's, where no two tenants' addresses overlap."""

from socket import AF_INET, AF_INET6, IPPROTO_IPV6, SOCK_DGRAM

import pytest
from conversations import converse
from guests import Distant
from harness.traffic import ANY, deliver, families, kinds, refusal

IPV6_FREEBIND = 78
MASQUERADED = 999  # calls to this port are, whoever makes them
ROUTER = """
    echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
    ip link add box type veth peer name eth0 netns {pid}
    ip address add 172.17.0.1/24 dev box; ip address add fd00:17::1/64 dev box nodad
    ip address add fe80::1/64 dev box nodad; ip link set box up
    nsenter -t {pid} -n sh -ec '
        ip link set eth0 up
        ip address add 172.17.0.2/24 dev eth0; ip address add fd00:17::2/64 dev eth0 nodad
        ip route add default via 172.17.0.1; ip route add default via fd00:17::1'
    nft 'table inet box {{
        chain out {{
            type nat hook postrouting priority 100
            ip saddr 172.17.0.2 masquerade; ip6 saddr fd00:17::2 masquerade
            udp dport {masqueraded} masquerade
        }}
    }}'
"""
NO_ROUTER = """
    echo 0 >/proc/sys/net/ipv4/ip_forward; echo 0 >/proc/sys/net/ipv6/conf/all/forwarding
    ip link delete box; nft delete table inet box
"""


@pytest.fixture(scope="module")
def servers(cluster):
    cluster.join("--backing-cidr=none")
    two = cluster.two
    with two.pod("default", 20) as default, two.pod("red", 21, "red") as red:
        yield {"default": default, "red": red}


@pytest.fixture(scope="module")
def container(cluster):
    """A namespace behind masquerade, as a container engine makes it."""
    with Distant(cluster.one, "box", ["unshare", "--net"], ("172.17.0.2", "fd00:17::2")) as box:
        cluster.one.shell(ROUTER.format(pid=box.pid, masqueraded=MASQUERADED))
        yield box
        cluster.one.shell(NO_ROUTER)


@pytest.fixture(scope="module")
def stranger(cluster, servers):
    with cluster.one.pod("stranger", 30) as pod:
        yield pod


@pytest.fixture(scope="module", params=["fast", "vxlan", "direct"], autouse=True)
def transport(request, cluster, servers):
    cluster.switch(request.param)
    return request.param


@pytest.fixture(params=["default", "red"])
def server(request, servers):
    return servers[request.param]


def test_a_host_and_a_pod_call_each_other(cluster, transport, server, port):
    host = cluster.one.host
    talks = converse([(host, server), (server, host)], port)
    # A tenant's own packets to a host have no channel.
    mixed = ["plain"] if server.name == "default" else ["plain", "vxlan"]
    talks.settle(cluster, *(mixed if transport == "fast" else [transport]))


@families
@kinds
def test_a_closed_port_is_refused(cluster, server, family, kind, port):
    address = server.addresses[family], port
    assert refusal(cluster.one.host, family, kind, address) == "ECONNREFUSED"


@kinds
def test_a_host_calls_from_its_own_address(cluster, server, kind, port):
    """The answer does not take the tunnel, so a strict filter of its path would drop it."""
    one = cluster.one
    one.host.quietly(filter_paths, "2")
    client = one.host.socket(AF_INET, kind)
    client.bind((one.ip, 0))
    listener = server.server(AF_INET, kind, ("", port))
    assert deliver(client, (server.addresses[AF_INET], port), listener, kind) == one.ip
    one.host.quietly(filter_paths, "0")


def filter_paths(mode):
    with open("/proc/sys/net/ipv4/conf/eth0/rp_filter", "w") as file:
        file.write(mode)


@families
@kinds
def test_a_container_calls_through_its_hosts_masquerade(
    cluster, container, server, family, kind, port
):
    one = cluster.one
    listener = server.server(family, kind, (ANY[family], port))
    seen = deliver(container.socket(family, kind), (server.addresses[family], port), listener, kind)
    assert seen in (one.ip, one.ip6, *one.address(1))


@families
@kinds
def test_a_pod_of_the_default_tenant_reaches_no_other_tenant(stranger, servers, family, kind, port):
    ear = servers["red"].server(family, kind, (ANY[family], port))
    address = servers["red"].addresses[family], port
    assert refusal(stranger, family, kind, address) == "EHOSTUNREACH"
    assert not ear.has_input()


@families
def test_masquerade_does_not_make_a_pod_the_host(container, stranger, servers, family):
    ears = {
        name: pod.server(family, SOCK_DGRAM, (ANY[family], MASQUERADED))
        for name, pod in servers.items()
    }
    sock = stranger.socket(family, SOCK_DGRAM)
    for name in "red", "default":
        sock.sendto(b"x", (servers[name].addresses[family], MASQUERADED))
    text, sender = ears["default"].recvfrom(1)
    assert (text, sender[0] == stranger.addresses[family]) == (b"x", False)
    assert not ears["red"].has_input()
    for pod in servers.values():
        pod.close_sockets()


def test_a_masquerading_service_does_not_make_a_pod_the_host(cluster, container, stranger, servers):
    front, services = cluster.one.address(1)[0], {"red": 7001, "default": 7002}
    rules = "".join(
        f"udp dport {number} dnat to {servers[name].addresses[AF_INET]}:{MASQUERADED}; "
        for name, number in services.items()
    )
    chain = f"chain out {{ type nat hook output priority -100; {rules} }}"
    cluster.one.shell(f"nft 'table ip services {{ {chain}; }}'")
    ears = {
        name: pod.server(AF_INET, SOCK_DGRAM, (ANY[AF_INET], MASQUERADED))
        for name, pod in servers.items()
    }
    try:
        sock = stranger.socket(AF_INET, SOCK_DGRAM)
        for number in services.values():
            sock.sendto(b"x", (front, number))
        assert ears["default"].sendto(b"y", ears["default"].recvfrom(1)[1]) == 1
        assert sock.recvfrom(1) == (b"y", (front, services["default"]))
        assert not ears["red"].has_input()
    finally:
        cluster.one.shell("nft delete table ip services")
        for pod in servers.values():
            pod.close_sockets()


def test_a_node_forwards_nothing_that_claims_an_address_of_its_range(
    cluster, container, server, port
):
    """In IPv4, Linux drops it."""
    ear = server.server(AF_INET6, SOCK_DGRAM, ("::", port))
    for source in cluster.one.address(1)[1], cluster.one.address(30)[1], "fd00:17::2":
        sock = container.socket(AF_INET6, SOCK_DGRAM)
        sock.setsockopt(IPPROTO_IPV6, IPV6_FREEBIND, 1)
        assert sock.bind((source, 0)) is None
        assert sock.sendto(source.encode(), (server.addresses[AF_INET6], port)) == len(source)
    assert ear.recv(99) == b"fd00:17::2"


def test_a_datagram_in_fragments_crosses_both_ways(cluster, server, port):
    for family in AF_INET, AF_INET6:
        ear = server.server(family, SOCK_DGRAM, (ANY[family], port))
        client = cluster.one.host.socket(family, SOCK_DGRAM)
        client.sendto(bytes(5000), (server.addresses[family], port))
        ear.sendto(*ear.recvfrom(9999))
        assert client.recv(9999) == bytes(5000)
