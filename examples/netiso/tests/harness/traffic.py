# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Steps that scenarios share."""

import socket
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

import pytest

ANY = {AF_INET: "0.0.0.0", AF_INET6: "::"}
LOOPBACK = {AF_INET: "127.0.0.1", AF_INET6: "::1"}
ABSENT = {AF_INET: "10.244.200.99", AF_INET6: "fd00:10:244::a:99"}

families = pytest.mark.parametrize("family", [AF_INET, AF_INET6], ids=["ipv4", "ipv6"])
kinds = pytest.mark.parametrize("kind", [SOCK_STREAM, SOCK_DGRAM], ids=["tcp", "udp"])


def deliver(client, address, server, kind):
    """Has `client` greet `address`, and `server` answer. Returns the address the server saw."""
    assert client.connect(address) is None
    client.send(b"hello")
    if kind == SOCK_STREAM:
        connection, peer = server.accept()
        assert connection.recv(9) == b"hello"
        connection.getsockname()
        connection.send(b"reply")
    else:
        greeting, peer = server.recvfrom(9)
        assert greeting == b"hello"
        server.sendto(b"reply", peer)
    assert client.recv(9) == b"reply"
    assert client.getsockname()[1] == peer[1]
    client.getpeername()
    return peer[0]


def reach(place, family, kind, address, server):
    return deliver(place.socket(family, kind), address, server, kind)


def refusal(place, family, kind, address):
    """The error that `place` gets from talking to `address`."""
    client = place.socket(family, kind)
    if kind == SOCK_STREAM:
        return client.connect(address)
    level, name = (socket.SOL_IP, 11) if family == AF_INET else (socket.IPPROTO_IPV6, 25)
    client.setsockopt(level, name, 1)  # IP_RECVERR: report the soft errors too
    error = client.connect(address) or client.send(b"x")
    return error if isinstance(error, str) else client.recv(1)
