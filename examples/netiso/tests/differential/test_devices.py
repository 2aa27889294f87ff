# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Options that tie a socket to lo or eth0."""

import socket
import struct
from socket import AF_INET, AF_INET6, AF_UNIX, IPPROTO_IPV6, SOCK_DGRAM, SOCK_STREAM, SOL_SOCKET

import pytest
from harness.traffic import ANY, LOOPBACK, deliver, families, kinds, reach, refusal

BY_NAME, BY_INDEX = (SOL_SOCKET, socket.SO_BINDTODEVICE), (SOL_SOCKET, 62)
UNICAST_IF = {AF_INET: (socket.SOL_IP, 50), AF_INET6: (IPPROTO_IPV6, 76)}


def on_device(place, family, kind, name):
    sock = place.socket(family, kind)
    assert sock.setsockopt(*BY_NAME, name) is None
    return sock


def serve(sock, family, kind, port):
    assert sock.bind((ANY[family], port)) is None
    if kind == SOCK_STREAM:
        sock.listen()
    assert sock.getsockname()[0] == ANY[family]
    return sock


@pytest.mark.parametrize("family", [AF_INET, AF_INET6, AF_UNIX], ids=lambda f: f.name)
def test_a_device_is_bound_once_and_reads_back(same, family):
    values = [(*BY_NAME, name) for name in (b"", b"lo", b"eth0\0", b"eth1", b"eth0:1")]
    values += [(*BY_INDEX, index) for index in (0, 1, 2, -1, b"\2")]

    @same
    def scenario(w):
        for value in values:
            sock = w.a.socket(family, SOCK_DGRAM)
            sock.setsockopt(*value)
            sock.getsockopt(*BY_NAME, 16)
            sock.getsockopt(*BY_NAME, 8)
            sock.getsockopt(*BY_INDEX)
            sock.setsockopt(*BY_NAME, b"")
            sock.setsockopt(*BY_NAME, b"eth0")


@families
@kinds
def test_sockets_on_eth0_talk_to_other_pods_and_the_host(same, family, kind, port):
    @same
    def scenario(w):
        server = serve(on_device(w.a, family, kind, b"eth0"), family, kind, port)
        address = (w.a.addresses[family], port)
        deliver(on_device(w.b, family, kind, b"eth0"), address, server, kind)
        reach(w.host, family, kind, address, server)
        if kind == SOCK_STREAM:
            w.b.socket(family).connect(address)
            assert server.accept()[0].getsockopt(*BY_NAME, 16) == b"eth0\0"


@families
@kinds
def test_a_socket_on_lo_hears_only_its_own_pod(same, family, kind, port):
    @same
    def scenario(w):
        server = serve(on_device(w.a, family, kind, b"lo"), family, kind, port)
        deliver(on_device(w.a, family, kind, b"lo"), (LOOPBACK[family], port), server, kind)
        for place in w.b, w.host:
            assert refusal(place, family, kind, (w.a.addresses[family], port)) == "ECONNREFUSED"


@families
@kinds
def test_so_does_one_that_takes_its_port_unasked(same, family, kind, port):
    @same
    def scenario(w):
        sock = on_device(w.a, family, kind, b"lo")
        if kind == SOCK_STREAM:
            sock.listen()
        else:
            sock.sendto(b"x", (LOOPBACK[family], port))
        taken = (w.a.addresses[family], sock.getsockname()[1])
        assert refusal(w.b, family, kind, taken) == "ECONNREFUSED"


def test_a_bind_that_failed_on_lo_leaves_no_trace(same, port):
    @same
    def scenario(w):
        w.a.server(AF_INET, SOCK_DGRAM, ("", port))
        sock = on_device(w.a, AF_INET, SOCK_DGRAM, b"lo")
        assert (sock.bind(("", port)), sock.bind(("127.0.0.1", port + 1))) == ("EADDRINUSE", None)
        assert sock.getsockname()[0] == "127.0.0.1"


@families
def test_the_unicast_interface_reads_back_and_leads_out(same, family, port):
    @same
    def scenario(w):
        server = w.b.server(family, SOCK_DGRAM, (ANY[family], port))
        client = w.a.socket(family, SOCK_DGRAM)
        for index in 1, 0, 9, 2:
            client.setsockopt(*UNICAST_IF[family], struct.pack("!i", index))
            client.getsockopt(*UNICAST_IF[family])
        deliver(client, (w.b.addresses[family], port), server, SOCK_DGRAM)
        on_device(w.a, family, SOCK_DGRAM, b"eth0").setsockopt(*UNICAST_IF[family], b"\0\0\0\2")


def test_a_sticky_pktinfo_may_name_eth0(same, port):
    @same
    def scenario(w):
        server = w.b.server(AF_INET6, SOCK_DGRAM, ("::", port))
        client = w.a.socket(AF_INET6, SOCK_DGRAM)
        client.setsockopt(IPPROTO_IPV6, socket.IPV6_PKTINFO, struct.pack("16xi", 2))
        assert client.sendto(b"x", (w.b.addresses[AF_INET6], port)) == 1
        assert server.recvfrom(1)[1][0] == w.a.addresses[AF_INET6]
