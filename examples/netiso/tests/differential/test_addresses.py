# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import ctypes
import socket
from socket import AF_INET, AF_INET6, IPPROTO_IPV6, IPV6_V6ONLY, SOCK_DGRAM, SOCK_STREAM

from harness.traffic import ABSENT, ANY, LOOPBACK, deliver, families, kinds, reach, refusal


def disconnect(sock):
    return ctypes.CDLL(None).connect(sock.fileno(), bytes(16), 16)


@families
@kinds
def test_a_wildcard_hears_the_pods_own_address_and_loopback(same, family, kind, port):
    @same
    def scenario(w):
        server = w.a.server(family, kind, (ANY[family], port))
        for address in w.a.addresses[family], LOOPBACK[family]:
            assert reach(w.a, family, kind, (address, port), server) == address


@families
@kinds
def test_dialling_the_wildcard_reaches_the_pod_itself(same, family, kind, port):
    @same
    def scenario(w):
        servers = [place.server(family, kind, (ANY[family], port)) for place in w.places]
        assert reach(w.a, family, kind, (ANY[family], port), servers[1]) == LOOPBACK[family]


@families
@kinds
def test_a_foreign_address_cannot_be_bound(same, family, kind, port):
    @same
    def scenario(w):
        for place in w.places:
            others = [other.addresses[family] for other in w.places if other is not place]
            for address in *others, ABSENT[family]:
                assert place.socket(family, kind).bind((address, port)) == "EADDRNOTAVAIL"


@families
@kinds
def test_a_socket_bound_to_one_address_hears_no_other(same, family, kind, port):
    @same
    def scenario(w):
        server = w.a.server(family, kind, (w.a.addresses[family], port))
        reach(w.b, family, kind, (w.a.addresses[family], port), server)
        assert refusal(w.a, family, kind, (LOOPBACK[family], port)) == "ECONNREFUSED"


@kinds
def test_a_dual_stack_wildcard_hears_both_families(same, kind, port):
    @same
    def scenario(w):
        servers = [place.socket(AF_INET6, kind) for place in w.places]
        for server in servers:
            assert server.bind(("::", port)) is None
            server.listen()
        seen = reach(w.b, AF_INET, kind, (w.a.addresses[AF_INET], port), servers[1])
        assert seen == "::ffff:" + w.b.addresses[AF_INET]
        reach(w.b, AF_INET6, kind, (w.a.addresses[AF_INET6], port), servers[1])
        reach(w.a, AF_INET, kind, ("127.0.0.1", port), servers[1])
        assert w.a.socket(AF_INET, kind).bind(("", port)) == "EADDRINUSE"


@kinds
def test_v6only_leaves_ipv4_free(same, kind, port):
    @same
    def scenario(w):
        w.a.server(AF_INET6, kind, ("::", port))
        assert refusal(w.b, AF_INET, kind, (w.a.addresses[AF_INET], port)) == "ECONNREFUSED"
        w.a.server(AF_INET, kind, ("", port))
        client = w.b.socket(AF_INET6, kind)
        client.setsockopt(IPPROTO_IPV6, IPV6_V6ONLY, 1)
        assert client.connect(("::ffff:" + w.a.addresses[AF_INET], port)) == "ENETUNREACH"


@kinds
def test_v4_mapped_addresses_are_the_ipv4_ones(same, kind, port):
    @same
    def scenario(w):
        own, other = ("::ffff:" + place.addresses[AF_INET] for place in (w.a, w.b))
        assert w.a.socket(AF_INET6, kind).bind((other, port)) == "EADDRNOTAVAIL"
        server = w.a.socket(AF_INET6, kind)
        assert server.bind((own, port)) is None
        server.listen()
        assert reach(w.b, AF_INET6, kind, (own, port), server) == other


@families
@kinds
def test_a_socket_can_connect_to_itself(same, family, kind, port):
    @same
    def scenario(w):
        for address in w.a.addresses[family], LOOPBACK[family]:
            sock = w.a.socket(family, kind)
            sock.bind((address, port))
            assert sock.connect((address, port)) is None
            sock.send(b"echo")
            assert sock.recv(4) == b"echo"


@families
@kinds
def test_a_disconnected_socket_can_connect_elsewhere(same, family, kind, port):
    @same
    def scenario(w):
        servers = [place.server(family, kind, (ANY[family], port)) for place in (w.a, w.b)]
        client = w.a.socket(family, kind)
        deliver(client, (LOOPBACK[family], port), servers[0], kind)
        assert w.a(disconnect, client) == 0
        client.getsockname()
        client.getpeername()
        client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        seen = deliver(client, (w.b.addresses[family], port), servers[1], kind)
        assert seen == w.a.addresses[family]


@families
@kinds
def test_loopback_is_private(same, family, kind, port):
    @same
    def scenario(w):
        address = (LOOPBACK[family], port)
        wildcard = w.host.server(family, kind, (ANY[family], port))
        assert refusal(w.a, family, kind, address) == "ECONNREFUSED"
        servers = {place: place.server(family, kind, address) for place in (w.a, w.b)}
        for place, server in {w.host: wildcard, **servers}.items():
            reach(place, family, kind, address, server)
        assert refusal(w.b, family, kind, (w.a.addresses[family], port)) == "ECONNREFUSED"


@kinds
def test_all_of_127_is_private(same, kind, port):
    @same
    def scenario(w):
        address = ("127.3.2.1", port)
        server = w.a.server(AF_INET, kind, address)
        assert reach(w.a, AF_INET, kind, address, server) == "127.0.0.1"
        for place in w.b, w.host:
            assert refusal(place, AF_INET, kind, address) == "ECONNREFUSED"


@families
def test_equal_loopback_connections_in_two_pods_stay_apart(same, family, port):
    @same
    def scenario(w):
        for place in w.places:
            server = place.server(family, SOCK_STREAM, (LOOPBACK[family], port))
            client = place.socket(family)
            assert client.bind((LOOPBACK[family], port + 1)) is None
            deliver(client, (LOOPBACK[family], port), server, SOCK_STREAM)


@kinds
def test_a_loopback_source_cannot_leave_the_pod(same, kind, port):
    @same
    def scenario(w):
        client = w.a.socket(AF_INET, kind)
        client.bind(("127.0.0.1", 0))
        assert client.connect((w.b.addresses[AF_INET], port)) == "EINVAL"


@families
@kinds
def test_an_absent_pod_is_unreachable(same, family, kind, port):
    @same
    def scenario(w):
        server = w.host.server(family, kind, (ANY[family], port))
        for place in w.a, w.host:
            assert refusal(place, family, kind, (ABSENT[family], port)) == "EHOSTUNREACH"
        assert not server.has_input()


@families
def test_a_udp_reply_comes_from_the_pods_address(same, family, port):
    @same
    def scenario(w):
        server = w.a.server(family, SOCK_DGRAM, (ANY[family], port))
        for place in w.b, w.host:
            client = place.socket(family, SOCK_DGRAM)
            client.sendto(b"x", (w.a.addresses[family], port))
            server.sendto(b"y", server.recvfrom(1)[1])
            assert client.recvfrom(1)[1][:2] == (w.a.addresses[family], port)
