# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import itertools
import select
import socket
from socket import AF_INET, SO_REUSEADDR, SO_REUSEPORT, SOCK_DGRAM, SOCK_STREAM, SOL_SOCKET

from harness.traffic import ANY, families, kinds, reach, refusal


@families
@kinds
def test_host_and_pods_hold_one_wildcard_port_in_every_order(same, family, kind, port):
    @same
    def scenario(w):
        for number, order in enumerate(itertools.permutations(w.places), port):
            servers = {place: place.server(family, kind, (ANY[family], number)) for place in order}
            for caller, callee in itertools.permutations(w.places, 2):
                address = (callee.addresses[family], number)
                seen = reach(caller, family, kind, address, servers[callee])
                assert seen == caller.addresses[family]


@families
@kinds
def test_a_closed_port_never_reaches_the_hosts_wildcard(same, family, kind, port):
    @same
    def scenario(w):
        server = w.host.server(family, kind, (ANY[family], port))
        for caller in w.places:
            assert refusal(caller, family, kind, (w.a.addresses[family], port)) == "ECONNREFUSED"
        assert not server.has_input()


@families
@kinds
def test_ports_conflict_inside_a_pod(same, family, kind, port):
    @same
    def scenario(w):
        w.a.server(family, kind, (ANY[family], port))
        for address in ANY[family], w.a.addresses[family]:
            assert w.a.socket(family, kind).bind((address, port)) == "EADDRINUSE"


@families
@kinds
def test_reuseaddr_shares_what_it_would_in_a_namespace(same, family, kind, port):
    @same
    def scenario(w):
        for place, address in itertools.product(w.places, (ANY[family], None, ANY[family])):
            sock = place.socket(family, kind)
            sock.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
            sock.bind((address or place.addresses[family], port))
            sock.listen()


@families
@kinds
def test_reuseport_groups_never_span_pods(same, family, kind, port):
    @same
    def scenario(w):
        groups = {place: [place.socket(family, kind) for _ in range(2)] for place in w.places}
        for sock in itertools.chain(*groups.values()):
            sock.setsockopt(SOL_SOCKET, SO_REUSEPORT, 1)
            assert sock.bind((ANY[family], port)) is None
            sock.listen()
        for _ in range(12):
            client = w.host.socket(family, kind)
            assert client.connect((w.a.addresses[family], port)) is None
            client.send(b"x")
        assert w.a(lambda s: bool(select.select(s, [], [], 20)[0]), groups[w.a])
        assert not any(sock.has_input() for sock in groups[w.b] + groups[w.host])


@families
@kinds
def test_port_zero_picks_a_port_that_others_can_reach(same, family, kind):
    @same
    def scenario(w):
        server = w.a.server(family, kind, (ANY[family], 0))
        reach(w.b, family, kind, (w.a.addresses[family], server.getsockname()[1]), server)


@families
def test_listen_without_bind_picks_a_port(same, family):
    @same
    def scenario(w):
        server = w.a.socket(family)
        server.listen()
        reach(w.b, family, SOCK_STREAM, (w.a.addresses[family], server.getsockname()[1]), server)


@families
def test_udp_binds_itself_to_the_wildcard_on_its_first_send(same, family, port):
    @same
    def scenario(w):
        server = w.b.server(family, SOCK_DGRAM, (ANY[family], port))
        client = w.a.socket(family, SOCK_DGRAM)
        client.sendto(b"x", (w.b.addresses[family], port))
        assert client.getsockname()[0] == ANY[family]
        server.sendto(b"y", server.recvfrom(1)[1])
        assert client.recvfrom(1)[0] == b"y"


def test_udp_lite_has_ports_of_its_own_too(same, port):
    @same
    def scenario(w):
        lite = socket.IPPROTO_UDPLITE
        servers = [place.server(AF_INET, SOCK_DGRAM, ("", port), lite) for place in w.places]
        w.b.socket(AF_INET, SOCK_DGRAM, lite).sendto(b"x", (w.a.addresses[AF_INET], port))
        servers[1].await_input()
        assert [server.has_input() for server in servers] == [False, True, False]
