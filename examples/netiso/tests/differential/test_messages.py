# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Control messages, and the roads other than connect()."""

import socket
import struct
from socket import AF_INET, AF_INET6, IPPROTO_IPV6, SOCK_DGRAM, SOCK_STREAM, SOL_IP

from harness.traffic import ANY, LOOPBACK, deliver, families

IP_PKTINFO = 8
ASK_PKTINFO = {AF_INET: (SOL_IP, IP_PKTINFO), AF_INET6: (IPPROTO_IPV6, socket.IPV6_RECVPKTINFO)}
ASK_ERRORS = {AF_INET: (SOL_IP, 11), AF_INET6: (IPPROTO_IPV6, 25)}


def pktinfo(family, source, interface):
    address = socket.inet_pton(family, source)
    if family == AF_INET:
        return SOL_IP, IP_PKTINFO, struct.pack("i4s4x", interface, address)
    return IPPROTO_IPV6, socket.IPV6_PKTINFO, struct.pack("16si", address, interface)


@families
def test_pktinfo_shows_the_pods_interfaces_and_can_be_sent_back(same, family, port):
    @same
    def scenario(w):
        server = w.a.server(family, SOCK_DGRAM, (ANY[family], port))
        server.setsockopt(*ASK_PKTINFO[family], 1)
        own = w.a.addresses[family]
        for place, address in (w.b, own), (w.host, own), (w.a, own), (w.a, LOOPBACK[family]):
            client = place.socket(family, SOCK_DGRAM)
            client.sendto(b"x", (address, port))
            _, control, _, peer = server.recvmsg(1, 256)
            assert server.sendmsg([b"y"], control, 0, peer) == 1
            assert client.recvfrom(1)[1][0] == address


@families
def test_pktinfo_cannot_speak_for_anyone_else(same, family, port):
    @same
    def scenario(w):
        server = w.b.server(family, SOCK_DGRAM, (ANY[family], port))
        client = w.a.socket(family, SOCK_DGRAM)
        to = (w.b.addresses[family], port)
        for other in w.host, w.b:
            error = client.sendmsg([b"x"], [pktinfo(family, other.addresses[family], 0)], 0, to)
            assert isinstance(error, str)
        assert client.sendmsg([b"x"], [pktinfo(family, ANY[family], 7)], 0, to) == "ENODEV"
        assert not server.has_input()


@families
def test_the_error_queue_names_the_pod_that_refused(same, family, port):
    @same
    def scenario(w):
        client = w.a.socket(family, SOCK_DGRAM)
        client.setsockopt(*ASK_ERRORS[family], 1)
        client.sendto(b"x", (w.b.addresses[family], port))
        client.await_input()
        assert client.recvmsg(1, 256, socket.MSG_ERRQUEUE)[3][0] == w.b.addresses[family]


@families
def test_fast_open_starts_from_the_pod(same, family, port):
    @same
    def scenario(w):
        servers = [place.server(family, SOCK_STREAM, (ANY[family], port)) for place in w.places]
        for address, server in (w.b.addresses[family], servers[2]), (LOOPBACK[family], servers[1]):
            client = w.a.socket(family)
            client.setblocking(True)
            assert client.sendto(b"early", socket.MSG_FASTOPEN, (address, port)) == 5
            assert server.accept()[0].recv(5) == b"early"


@families
def test_mptcp_keeps_to_the_pod(same, family, port):
    @same
    def scenario(w):
        mptcp = socket.IPPROTO_MPTCP
        servers = [p.server(family, SOCK_STREAM, (ANY[family], port), mptcp) for p in w.places]
        for protocol in mptcp, 0:
            for address, server in (w.b.addresses[family], 2), (LOOPBACK[family], 1):
                client = w.a.socket(family, SOCK_STREAM, protocol)
                deliver(client, (address, port), servers[server], SOCK_STREAM)


def hand_over(giver, sock, taker, path):
    """Passes `sock` through a unix socket, and returns it as `taker` has it."""
    door = taker.server(socket.AF_UNIX, SOCK_DGRAM, path)
    courier = giver.socket(socket.AF_UNIX, SOCK_DGRAM)
    courier.connect(path)
    giver(lambda c, s: socket.send_fds(c, [b"x"], [s.fileno()]), courier, sock)
    return taker(lambda d: socket.socket(fileno=socket.recv_fds(d, 1, 1)[1][0]), door)


def test_a_socket_that_is_passed_on_stays_where_it_was_made(same, port, tmp_path):
    @same
    def scenario(w):
        path = tmp_path / "door"
        for giver, taker in (w.a, w.b), (w.host, w.a), (w.a, w.host):
            path.unlink(missing_ok=True)
            server = giver.server(AF_INET, SOCK_DGRAM, ("127.0.0.1", port))
            client = hand_over(giver, giver.socket(AF_INET, SOCK_DGRAM), taker, str(path))
            deliver(client, ("127.0.0.1", port), server, SOCK_DGRAM)
            server.close()


def test_a_datagram_queued_before_pktinfo_was_set_has_no_interface(same, port):
    @same
    def scenario(w):
        server = w.a.server(AF_INET, SOCK_DGRAM, ("", port))
        w.a.socket(AF_INET, SOCK_DGRAM).sendto(b"x", ("127.0.0.2", port))
        server.await_input()
        server.setsockopt(0, 8, 1)  # IP_PKTINFO
        assert server.recvmsg(1, 64)[1][0][2][:8] == bytes(8)
