# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Ways to the network other than the C library's usual calls."""

import ctypes
import errno
import os
import socket
import struct
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness.command import netiso
from harness.place import PUPPET
from harness.traffic import ABSENT, ANY, LOOPBACK, families

ECHO = {AF_INET: (socket.IPPROTO_ICMP, 8), AF_INET6: (socket.IPPROTO_ICMPV6, 128)}
ASK_ERRORS = {AF_INET: (socket.SOL_IP, 11), AF_INET6: (socket.IPPROTO_IPV6, 25)}


@pytest.mark.parametrize("road", ["static", "i386", "io_uring"])
def test_a_program_gets_the_same_on_any_road(same, host_device, road, port):
    @same
    def scenario(w):
        w.host.server(AF_INET, SOCK_STREAM, ("", port))
        stream, datagrams = (w.b.server(AF_INET, k, ("", port)) for k in (SOCK_STREAM, SOCK_DGRAM))
        status, text = w.a.output(f"netiso-road-{road}", w.b.addresses[AF_INET], str(port))
        w.a.record("output", (), text.splitlines())
        assert (status, text.count(": ok\n")) == (0, 12), text
        assert stream.accept()[1][0] == datagrams.recvfrom(1)[1][0] == w.a.addresses[AF_INET]


def send_many(sock, messages):
    """sendmmsg() of a byte to each (IPv4 address, port, interface)."""
    buffers, vector = [], b""

    def place(data):
        buffers.append(ctypes.create_string_buffer(data))
        return ctypes.addressof(buffers[-1])

    for address, port, interface in messages:
        name = struct.pack("H", AF_INET) + struct.pack("!H4s8x", port, socket.inet_aton(address))
        data = struct.pack("PN", place(b"x"), 1)
        control = struct.pack("Niii12x", 28, socket.SOL_IP, 8, interface)
        vector += struct.pack("PIPNPN16x", place(name), 16, place(data), 1, place(control), 32)
    libc = ctypes.CDLL(None, use_errno=True)
    sent = libc.sendmmsg(sock.fileno(), ctypes.c_void_p(place(vector)), len(messages), 0)
    return sent if sent >= 0 else errno.errorcode[ctypes.get_errno()]


def test_each_message_of_a_batch_is_judged_alone(same, host_device, port):
    @same
    def scenario(w):
        servers = [place.server(AF_INET, SOCK_DGRAM, ("", port)) for place in w.places]
        client, other = w.a.socket(AF_INET, SOCK_DGRAM), w.b.addresses[AF_INET]
        batch = [("127.0.0.1", port, 1), (other, port, 2), (other, port, 3), (other, port, 0)]
        assert w.a(send_many, client, batch) == 2
        assert w.a(send_many, client, batch[2:]) == "ENODEV"
        senders = [server.recvfrom(1)[1][0] for server in servers[1:]]
        assert senders == ["127.0.0.1", w.a.addresses[AF_INET]]
        assert not any(server.has_input() for server in servers)


@families
def test_every_pod_can_ping_with_the_same_identifier(same, family, port):
    protocol, kind = ECHO[family]

    @same
    def scenario(w):
        sockets = [p.server(family, SOCK_DGRAM, (ANY[family], port), protocol) for p in (w.a, w.b)]
        request = struct.pack("B7x", kind)
        for address in *(place.addresses[family] for place in w.places), LOOPBACK[family]:
            for sock in sockets:
                assert sock.sendto(request + sock.place.name.encode(), (address, 0)) == 9
            for sock in sockets:
                reply, sender = sock.recvfrom(16)
                assert (reply[8:].decode(), sender[0]) == (sock.place.name, address)
        sockets[0].setsockopt(*ASK_ERRORS[family], 1)
        sockets[0].sendto(request, (ABSENT[family], 0))
        assert sockets[0].recv(16) == "EHOSTUNREACH"
        stranger = w.a.socket(family, SOCK_DGRAM, protocol)
        assert stranger.bind((w.b.addresses[family], 0)) == "EADDRNOTAVAIL"


def serve_in_child(listener):
    """As inetd does: a new program, which makes no socket, answers on one that it inherits."""
    connection, _ = listener.accept()
    connection.setblocking(True)
    actions = [(os.POSIX_SPAWN_DUP2, connection.fileno(), 1)]
    child = os.posix_spawnp("hostname", ["hostname"], os.environ, file_actions=actions)
    connection.close()
    return os.waitpid(child, 0)[1]


def test_a_child_serves_on_the_socket_that_it_inherits(same, port):
    @same
    def scenario(w):
        listener, client = w.a.server(AF_INET, SOCK_STREAM, ("", port)), w.b.socket(AF_INET)
        client.connect((w.a.addresses[AF_INET], port))
        assert (w.a(serve_in_child, listener), client.recv(16)) == (0, b"a\n")


def test_a_listener_of_the_host_that_a_new_pod_inherits_stays_the_hosts(node, port):
    """As with socket activation, where a namespace would not change the socket either."""
    script = "import socket; s = socket.socket(fileno=0); s.accept()[0].send(b'inherited')"
    with socket.create_server(("127.0.0.1", port)) as listener:
        client = socket.create_connection(("127.0.0.1", port))
        netiso("run", "--", *PUPPET[:-1], "-c", script, stdin=listener)
    with client:
        assert client.recv(16) == b"inherited"
