# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Rules by address, port and protocol."""

import contextlib
import ctypes
import os
import socket
import struct
from pathlib import Path
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness.bpf import LINK_CREATE, PROG_LOAD, bpf
from harness.command import PARENT, wait_until
from harness.policies import PYTHON, Guarded, counter

FAMILIES = pytest.mark.parametrize("family", [AF_INET, AF_INET6], ids=["4", "6"])


def connect(place, address, port):
    return place.socket(AF_INET6 if ":" in address else AF_INET).connect((address, port))


def begin_connecting(place, family, address):
    client = place.socket(family)
    client.setblocking(False)
    assert client.connect(address) == "EINPROGRESS"


@FAMILIES
def test_egress_is_by_range_port_and_protocol(pod, peer, port, family):
    address = peer.addresses[family]
    for each in range(port, port + 4):
        peer.server(family, SOCK_STREAM, (address, each))
    cidr = "10.244.0.0/24" if family == AF_INET else "fd00:10:244::/112"
    pod.apply(egress=[{"cidr": cidr, "ports": [f"{port + 1}-{port + 2}"], "protocol": "tcp"}])
    results = [connect(pod, address, each) for each in range(port, port + 4)]
    assert results == ["EPERM", None, None, "EPERM"]
    assert pod.socket(family, SOCK_DGRAM).sendto(b"x", (address, port + 1)) == "EPERM"
    assert connect(pod, peer.ip6 if family == AF_INET else peer.ip4, port + 1) == "EPERM"


def test_a_refusal_is_an_event_with_its_process_and_rule(pod, peer, port):
    pod.apply(default="allow", egress=[{"ports": 1}, {"cidr": peer.ip4, "action": "deny"}])
    before = counter("netiso_policy_verdicts_total", pod="guarded", verdict="deny")
    assert connect(pod, peer.ip4, port) == "EPERM"
    assert connect(pod, peer.ip4, 1) == connect(pod, peer.ip6, port) == "ECONNREFUSED"
    keys = "verdict", "operation", "protocol", "peer", "peer_port", "pid", "binary", "rule", "line"
    assert pod.verdicts(*keys) == [
        ("deny", "egress", "tcp", peer.ip4, port, pod.pid, PYTHON, "egress[1]", 1)
    ]
    assert counter("netiso_policy_verdicts_total", pod="guarded", verdict="deny") == before + 1


def test_all_of_ipv6_is_none_of_ipv4(pod, peer, port):
    pod.apply(egress=[{"cidr": "::/0"}])
    assert connect(pod, peer.ip6, port) == "ECONNREFUSED"
    assert connect(pod, peer.ip4, port) == connect(pod, f"::ffff:{peer.ip4}", port) == "EPERM"


def test_a_pod_always_reaches_itself(pod, port):
    pod.apply(default="deny")
    pod.server(AF_INET, SOCK_STREAM, ("0.0.0.0", port))
    pod.server(AF_INET6, SOCK_STREAM, ("::", port))
    for address in "127.0.0.1", "127.1.2.3", "0.0.0.0", pod.ip4, "::1", "::", pod.ip6:
        assert connect(pod, address, port) is None
    server = pod.server(AF_INET, SOCK_DGRAM, ("0.0.0.0", port))
    for address in "127.0.0.1", pod.ip4:
        pod.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (address, port))
        assert server.recv(1) == b"x"
    assert pod.verdicts() == []


@FAMILIES
@pytest.mark.parametrize("protocol", [0, socket.IPPROTO_MPTCP], ids=["tcp", "mptcp"])
def test_ingress_is_by_source_and_own_port(pod, peer, port, family, protocol):
    address = pod.addresses[family]
    pod.apply(ingress=[{"cidr": peer.addresses[family], "ports": port, "binary": PYTHON}])
    allowed = pod.server(family, SOCK_STREAM, (address, port), protocol)
    other = pod.server(family, SOCK_STREAM, (address, port + 1), protocol)
    begin_connecting(peer, family, (address, port + 1))
    with socket.socket(family) as from_host:
        from_host.setblocking(False)
        from_host.connect_ex((address, port))
        assert not allowed.has_input()
    assert not other.has_input()
    client = peer.socket(family)
    client.connect((address, port))
    allowed.accept()[0].send(b"hello")
    assert client.recv(9) == b"hello"
    assert ("ingress", peer.addresses[family], port + 1, PYTHON) in pod.verdicts(
        "operation", "peer", "local_port", "binary"
    )


def test_ingress_for_another_program_is_refused(pod, peer, port):
    pod.apply(ingress=[{"ports": port, "binary": "/usr/bin/curl"}])
    server = pod.server(AF_INET, SOCK_DGRAM, (pod.ip4, port))
    peer.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (pod.ip4, port))
    assert not server.has_input()
    assert pod.verdicts("verdict", "binary") == [("deny", PYTHON)]


@FAMILIES
def test_datagrams_are_answered_in_both_directions_and_only_answered(pod, peer, port, family):
    own, theirs = pod.addresses[family], peer.addresses[family]
    pod.apply(egress=[{"ports": port}], ingress=[{"ports": port + 1}])
    for client_side, server_side, address in (
        (pod, peer, (theirs, port)),
        (peer, pod, (own, port + 1)),
    ):
        server = server_side.server(family, SOCK_DGRAM, address)
        client = client_side.socket(family, SOCK_DGRAM)
        client.sendto(b"question", address)
        _, source = server.recvfrom(9)
        assert server.sendto(b"answer", source) == 6
        assert client.recv(9) == b"answer"
        if client_side is pod:
            peer.socket(family, SOCK_DGRAM).sendto(b"stranger", source)
            assert not client.has_input()
        else:
            assert server.sendto(b"unasked", (theirs, port + 5)) == "EPERM"


@FAMILIES
def test_a_busy_flow_opens_no_other_port_or_address(pod, peer, port, family):
    def try_beside(sock, allowed, others):
        passed = []
        for other in others:
            for _ in range(3):
                sock.sendto(b"x", allowed)
            try:
                passed.append((other, sock.sendto(b"x", other)))
            except PermissionError:
                continue
        return passed

    address = peer.addresses[family]
    # These have the same place as the flow among the packets that a CPU remembers.
    twin = {AF_INET: "10.244.1.21", AF_INET6: "fd00:10:244::121"}[family]
    others = [(address, port + 256), (twin, port)]
    pod.apply(egress=[{"cidr": address, "ports": port}])
    peer.server(family, SOCK_DGRAM, (address, port))
    assert pod(try_beside, pod.socket(family, SOCK_DGRAM), (address, port), 5 * others) == []


def test_a_new_policy_ends_the_flows_that_it_forbids_and_no_others(pod, peer, port):
    pod.apply(egress=[{"ports": [port, port + 1]}])
    client = pod.socket(AF_INET, SOCK_DGRAM)
    servers = [peer.server(AF_INET, SOCK_DGRAM, (peer.ip4, port + n)) for n in range(2)]
    for n in range(2):
        client.sendto(b"x", (peer.ip4, port + n))
    source = servers[0].recvfrom(1)[1]
    pod.apply(egress=[{"ports": port + 1}])
    for server, text in zip(servers, (b"ended", b"kept"), strict=True):
        server.sendto(text, source)
    assert client.recv(9) == b"kept"
    assert client.sendto(b"x", (peer.ip4, port)) == "EPERM"


@contextlib.contextmanager
def dropping_program(cgroup):
    """Links `return 0` to the egress of a cgroup, as another tool might."""

    def make(*call):
        fd, _ = bpf(*call)
        assert fd >= 0
        stack.callback(os.close, fd)
        return fd

    code = ctypes.create_string_buffer(struct.pack("QQ", 0xB7, 0x95))
    licence = ctypes.create_string_buffer(b"Dual BSD/GPL")
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder := os.open(cgroup, os.O_RDONLY))
        program = make(PROG_LOAD, "IIQQ", 8, 2, *map(ctypes.addressof, (code, licence)))
        make(LINK_CREATE, "III", program, folder, 1)
        yield


def test_another_tools_program_still_sees_an_established_stream(pod, peer, port):
    pod.apply(egress=[{"ports": port}])
    listener = peer.server(AF_INET, SOCK_STREAM, (peer.ip4, port))
    client = pod.socket(AF_INET)
    client.connect((peer.ip4, port))
    server = listener.accept()[0]
    assert (client.send(b"a"), server.recv(1)) == (1, b"a")
    with dropping_program(PARENT / pod.name):
        client.send(b"b")
        assert not server.has_input()
    assert server.recv(1) == b"b"


def test_ping_needs_a_rule_for_icmp(pod, peer):
    Path("/proc/sys/net/ipv4/ping_group_range").write_text("0 0")
    echo = b"\x08\0\0\0\0\0\0\x01"
    sock = pod.socket(AF_INET, SOCK_DGRAM, socket.IPPROTO_ICMP)
    pod.apply(egress=[{"ports": "1-65535"}])
    assert sock.sendto(echo, (peer.ip4, 0)) == "EPERM"
    pod.apply(egress=[{"protocol": "icmp"}])
    assert sock.sendto(echo, (peer.ip4, 0)) == len(echo)
    assert sock.recv(99)[0] == 0


def test_alert_mode_reports_and_allows(pod, peer, port):
    peer.server(AF_INET, SOCK_STREAM, (peer.ip4, port))
    peer.server(AF_INET, SOCK_STREAM, (peer.ip4, port + 1))
    pod.apply(mode="alert", audit="all", egress=[{"ports": port}])
    assert connect(pod, peer.ip4, port) is connect(pod, peer.ip4, port + 1) is None
    assert pod.verdicts("verdict", "peer_port", "rule") == [
        ("allow", port, "egress[0]"),
        ("alert", port + 1, "default"),
    ]


def test_the_last_of_the_most_rules_decides(pod, peer, port):
    others = [{"cidr": f"10.9.{n // 250}.{n % 250}", "ports": 10000 + n} for n in range(4095)]
    pod.apply(audit="all", egress=[*others, {"cidr": peer.ip4, "ports": port}])
    assert connect(pod, peer.ip4, port) == "ECONNREFUSED"
    assert connect(pod, peer.ip4, 10000) == "EPERM"
    assert pod.verdicts("rule") == [("egress[4095]",), ("default",)]


def test_a_tenants_rules_are_in_its_own_addresses(folder, node, port):
    rules = {"ingress": [{"cidr": "10.244.0.21", "ports": port}]}
    with (
        Guarded("blue-server", 20, folder, "--tenant=blue", **rules) as server,
        Guarded(
            "blue-client", 21, folder, "--tenant=blue", egress=[{"cidr": server.ip4}]
        ) as client,
    ):
        server.server(AF_INET, SOCK_STREAM, (server.ip4, port))
        server.server(AF_INET, SOCK_STREAM, (server.ip4, port + 1))
        assert connect(client, server.ip4, port) is None
        assert connect(client, "10.244.0.1", port) == "EPERM"
        begin_connecting(client, AF_INET, (server.ip4, port + 1))
        seen = wait_until(lambda: server.verdicts("tenant", "local", "peer"))
        assert seen == [("blue", server.ip4, client.ip4)]
