# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Policies on a host that translates addresses, as kube-proxy does."""

import os
import socket
import subprocess
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness.command import wait_until
from harness.lookups import A, framed, is_open, message
from harness.outside import firewall
from harness.policies import NODE, PYTHON, counter, hand_over
from harness.traffic import ABSENT, ANY, families, kinds, reach

IP = {AF_INET: "ip", AF_INET6: "ip6"}
QUERY = message("a.test")
SYN_SENT = b"\2"


def service_rule(family, port, server):
    """Leads `port` of an address that nobody has to the next port of `server`."""
    address = server.addresses[family] if family == AF_INET else f"[{server.addresses[family]}]"
    return f"""chain out {{ type nat hook output priority -100
        meta l4proto {{ tcp, udp }} {IP[family]} daddr {ABSENT[family]} th dport {port} \
            dnat {IP[family]} to {address}:{port + 1}; }}\n"""


def masquerade_rule(family, port):
    """Gives the node's address to whoever calls `port`."""
    return f"""chain post {{ type nat hook postrouting priority 100
        meta l4proto {{ tcp, udp }} th dport {port} snat {IP[family]} to {node_of(family)}; }}\n"""


def service(family, port, server):
    return firewall(service_rule(family, port, server))


def masquerade(family, port):
    """Outside this, nothing is tracked: it is as if conntrack had forgotten a flow."""
    return firewall(masquerade_rule(family, port))


def node_of(family):
    return NODE[family == AF_INET6]


def host_socket(family, port):
    sock = socket.socket(family, SOCK_DGRAM)
    sock.settimeout(20)
    sock.bind((node_of(family), port))
    return sock


@pytest.fixture
def secret(port):
    """An address that no other test has opened, and an answer that would."""
    address = f"10.244.{100 + port // 2000}.{1 + port // 10 % 200}"
    return address, message("a.test", ("a.test", A, address))


@families
@kinds
def test_a_call_is_judged_as_it_was_dialled_and_gets_its_answer(pod, peer, port, family, kind):
    server = peer.server(family, kind, (ANY[family], port + 1))
    dialled = ABSENT[family], port
    with service(family, port, peer):
        pod.apply(egress=[{"cidr": ABSENT[family], "ports": port}])
        assert reach(pod, family, kind, dialled, server) == pod.addresses[family]
        pod.apply(egress=[{"cidr": peer.addresses[family]}])
        client = pod.socket(family, kind)
        assert (client.connect(dialled) or client.send(b"x")) == "EPERM"


@families
def test_a_datagram_through_a_service_can_be_answered(pod, peer, port, family):
    server = pod.server(family, SOCK_DGRAM, (ANY[family], port + 1))
    pod.apply(ingress=[{"ports": port + 1}])
    with service(family, port, pod):
        reach(peer, family, SOCK_DGRAM, (ABSENT[family], port), server)


@families
@kinds
def test_a_masqueraded_neighbour_does_not_pass_for_the_node(pod, peer, port, family, kind):
    node, address = node_of(family), (pod.addresses[family], port)
    server = pod.server(family, kind, (ANY[family], port))
    with masquerade(family, port):
        pod.apply(ingress=[{"cidr": peer.addresses[family]}])
        assert reach(peer, family, kind, address, server) == node
        pod.apply(ingress=[{"cidr": node}])
        client = peer.socket(family, kind)
        client.setblocking(False)
        client.connect(address) if kind == SOCK_STREAM else client.sendto(b"x", address)
        assert pod.verdicts("verdict", "peer") == [("deny", peer.addresses[family])]
        assert not server.has_input()


@families
def test_a_query_does_not_go_to_a_neighbour_that_took_the_resolvers_address(
    pod, peer, port, family, secret
):
    node, address = node_of(family), (pod.addresses[family], port)
    pod.apply(egress=[{"fqdn": "a.test"}], dns={"resolvers": [node]})
    client = pod.server(family, SOCK_DGRAM, (ANY[family], port))
    forger = peer.server(family, SOCK_DGRAM, (ANY[family], 53))
    with masquerade(family, port):
        forger.sendto(b"x", address)
        assert client.sendto(QUERY, (node, 53)) == "EPERM"
        forger.sendto(secret[1], address)
    assert (forger.has_input(), client.has_input()) == (False, False)
    assert ("egress", peer.addresses[family]) in pod.verdicts("operation", "peer")
    assert not is_open(pod, secret[0])


@families
def test_no_masqueraded_pod_answers_a_query_that_the_resolver_has(pod, peer, port, family, secret):
    node, address = node_of(family), (pod.addresses[family], port + 1)
    pod.apply(egress=[{"cidr": ABSENT[family]}, {"fqdn": "a.test"}], dns={"resolvers": [node]})
    client = pod.server(family, SOCK_DGRAM, address)
    neighbour, own = (each.server(family, SOCK_DGRAM, (ANY[family], 53)) for each in (peer, pod))
    with host_socket(family, 53) as resolver:
        client.sendto(QUERY, (node, 53))
        assert resolver.recv(512) == QUERY
        with masquerade(family, port + 1):
            neighbour.sendto(secret[1], address)
        assert (client.has_input(), is_open(pod, secret[0])) == (False, False)
        resolver.sendto(secret[1], address)
        assert (client.recv(512), is_open(pod, secret[0])) == (secret[1], True)
    with firewall(service_rule(family, port + 2, pod) + masquerade_rule(family, port + 3)):
        assert own.sendto(secret[1], (ABSENT[family], port + 2)) == "EPERM"


@families
@kinds
def test_a_resolver_behind_a_service_opens_addresses(pod, peer, family, kind, secret):
    pod.apply(egress=[{"fqdn": "a.test"}], dns={"resolvers": [ABSENT[family]]})
    server = peer.server(family, kind, (ANY[family], 54))
    client = pod.socket(family, kind)
    with service(family, 53, peer):
        assert client.connect((ABSENT[family], 53)) is None
        if kind == SOCK_STREAM:
            client.send(framed(QUERY))
            server.accept()[0].send(framed(secret[1]))
        else:
            client.send(QUERY)
            server.sendto(secret[1], server.recvfrom(512)[1])
        assert client.recv(512).endswith(secret[1])
    assert is_open(pod, secret[0])


@families
@pytest.mark.parametrize("opener", [None, "pod", "node"])
def test_leave_to_talk_to_the_node_opens_no_flow_to_a_neighbour(pod, peer, port, family, opener):
    address, shown = (pod.addresses[family], port), (node_of(family), port + 1)
    pod.apply(egress=[{"cidr": shown[0]}], ingress=[{"cidr": shown[0]}])
    inside = pod.server(family, SOCK_DGRAM, address)
    neighbour = peer.server(family, SOCK_DGRAM, (ANY[family], port + 1))
    with host_socket(family, port + 1) as host:
        if opener == "pod":
            assert (inside.sendto(b"x", shown), host.recv(1)) == (1, b"x")
        elif opener == "node":
            assert (host.sendto(b"x", address), inside.recv(1)) == (1, b"x")
    with masquerade(family, port):
        neighbour.sendto(b"x", address)
        assert inside.sendto(b"x", shown) == "EPERM"
        neighbour.sendto(b"x", address)
    assert (inside.has_input(), neighbour.has_input()) == (False, False)


@families
def test_calls_that_cross_make_no_connection_to_a_masqueraded_neighbour(pod, peer, port, family):
    def bound(place, number):
        sock = place.socket(family)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        sock.setblocking(False)
        assert sock.bind((ANY[family], number)) is None
        return sock

    def refusals():
        return counter("netiso_policy_verdicts_total", pod=pod.name, verdict="deny")

    pod.apply(egress=[{"cidr": node_of(family)}])
    # With a listener, the neighbour's call is dropped, and so is neither reset nor forgotten.
    listener, inside, neighbour = bound(pod, port), bound(pod, port), bound(peer, port + 1)
    assert listener.listen() is None
    with masquerade(family, port):
        assert neighbour.connect((pod.addresses[family], port)) == "EINPROGRESS"
        assert inside.connect((node_of(family), port + 1)) == "EINPROGRESS"
        before = refusals()
        wait_until(lambda: refusals() > before)
        for sock in inside, neighbour:
            assert sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) == SYN_SENT
        pod.close_sockets()
        peer.close_sockets()


@families
def test_a_flow_stays_with_the_neighbour_that_opened_it(pod, peer, port, family):
    address, shown = (pod.addresses[family], port), (node_of(family), port + 1)
    rule = {"cidr": peer.addresses[family]}
    pod.apply(ingress=[rule])
    inside = pod.server(family, SOCK_DGRAM, address)
    neighbour = peer.server(family, SOCK_DGRAM, (ANY[family], port + 1))
    with masquerade(family, port):
        neighbour.sendto(b"x", address)
        assert inside.recvfrom(1)[1][:2] == shown
        pod.apply(ingress=[rule, {"ports": 1}])
        assert (inside.sendto(b"x", shown), neighbour.recv(1)) == (1, b"x")
        pod.apply(ingress=[{"cidr": shown[0]}])
        assert inside.sendto(b"x", shown) == "EPERM"
        neighbour.sendto(b"x", address)
        assert not inside.has_input()
        pod.apply(ingress=[rule])
        assert (neighbour.sendto(b"x", address), inside.recv(1)) == (1, b"x")
    with host_socket(family, port + 1) as host:
        assert inside.sendto(b"x", shown) == "EPERM"
        host.sendto(b"x", address)
        assert not inside.has_input()


@families
def test_the_host_is_answered_when_it_is_masqueraded(pod, port, family):
    pod.apply(ingress=[{"cidr": node_of(family)}])
    inside = pod.server(family, SOCK_DGRAM, (ANY[family], port))
    other = {AF_INET: "192.0.2.7", AF_INET6: "2001:db8:7::7"}[family]
    subprocess.run(["ip", "address", "add", other, "dev", "lo", "nodad"], check=True)
    try:
        with masquerade(family, port), socket.socket(family, SOCK_DGRAM) as host:
            host.settimeout(20)
            host.bind((other, 0))
            host.sendto(b"x", (pod.addresses[family], port))
            shown = inside.recvfrom(1)[1]
            assert (shown[0], inside.sendto(b"y", shown)) == (node_of(family), 1)
    finally:
        prefix = f"{other}/{32 if family == AF_INET else 128}"
        subprocess.run(["ip", "address", "del", prefix, "dev", "lo"], check=True)


@families
@kinds
def test_another_program_answers_a_masqueraded_neighbour_only_if_it_may(
    pod, peer, port, family, kind
):
    rule = {"cidr": peer.addresses[family]}
    pod.apply(ingress=[rule | {"binary": PYTHON}, {"cidr": node_of(family)}])
    inside = pod.server(family, kind, (ANY[family], port))
    with masquerade(family, port):
        client = peer.socket(family, kind)
        assert (client.connect((pod.addresses[family], port)), client.send(b"x")) == (None, 1)
        if kind == SOCK_STREAM:
            inside = inside.accept()[0]
        else:
            inside.connect(inside.recvfrom(1)[1])
        assert pod(hand_over, inside) == (1, 1)
        assert pod.verdicts("binary", "peer") == [(os.path.realpath("/bin/echo"), rule["cidr"])]
        pod.apply(ingress=[rule | {"binary": PYTHON}, rule])
        assert pod(hand_over, inside) == (0, 1)
