# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Pods behind the edge, in two tenants in turn, against namespaces behind nftables."""

import hashlib
import itertools
import socket
import struct
import threading
from socket import AF_INET, AF_INET6, IPPROTO_IPV6, SOCK_DGRAM, SOCK_STREAM, SOL_IP

import pytest
from harness import outside
from harness.outside import PUBLISHED, ROUTER, SECOND_UPLINK, UPLINK, call, converse
from harness.traffic import ANY, families, kinds, refusal

RECVERR = {AF_INET: (SOL_IP, 11), AF_INET6: (IPPROTO_IPV6, 25)}
MTU = {AF_INET: (SOL_IP, 14), AF_INET6: (IPPROTO_IPV6, 24)}
hosts_beyond = itertools.count(1)


@pytest.fixture(scope="module")
def reference():
    with outside.namespaces() as world:
        yield world


@pytest.fixture(scope="module", params=["default", "red"])
def subject(node, request):
    with outside.pods(request.param) as world:
        yield world


@pytest.fixture
def same(reference, subject):
    def compare(scenario):
        expected = reference.play(scenario)
        assert expected
        assert subject.play(scenario) == expected

    return compare


@families
@kinds
def test_a_pod_calls_out_from_the_hosts_address(same, family, kind, port):
    @same
    def scenario(w):
        server = w.router.server(family, kind, (ANY[family], port))
        assert call(w.client, family, kind, (ROUTER[family], port), server) == UPLINK[family]
        assert refusal(w.client, family, kind, (ROUTER[family], port + 1)) == "ECONNREFUSED"


@families
def test_callers_with_one_source_port_each_get_their_own_answer(same, family, port):
    @same
    def scenario(w):
        server = w.router.server(family, SOCK_DGRAM, (ANY[family], port))
        callers = [p.server(family, SOCK_DGRAM, (ANY[family], port)) for p in w.places[:3]]
        for number, caller in enumerate(callers):
            caller.sendto(bytes([number]), (ROUTER[family], port))
        for _ in callers:
            w.router.quietly(lambda s: s.sendto(*s.recvfrom(1)), server)
        assert [caller.recv(1) for caller in callers] == [b"\0", b"\1", b"\2"]


@families
def test_a_stranger_cannot_use_a_pods_way_back(same, family, port):
    @same
    def scenario(w):
        server = w.router.server(family, SOCK_DGRAM, (ANY[family], port))
        client = w.client.socket(family, SOCK_DGRAM)
        client.sendto(b"x", (ROUTER[family], port))
        assert refusal(w.router, family, SOCK_DGRAM, server.recvfrom(1)[1][:2]) == "ECONNREFUSED"
        assert not client.has_input()


@families
def test_ping_is_answered(same, family):
    @same
    def scenario(w):
        protocol, request = (1, 8) if family == AF_INET else (58, 128)
        sock = w.client.socket(family, SOCK_DGRAM, protocol)
        sock.bind((ANY[family], 77))
        for size in 8, 4000:
            sock.sendto(struct.pack("!BxxxHH", request, 0, 5) + bytes(size), (ROUTER[family], 0))
            assert len(sock.recvfrom(5000)[0]) == 8 + size


def read_error(sock):
    data, control, _, destination = sock.recvmsg(8, 200, socket.MSG_ERRQUEUE)
    return data, control, destination


@families
def test_a_routers_errors_reach_the_socket_in_the_pods_view(same, family, port):
    # Each run has an address whose MTU nobody has learnt yet.
    beyond = outside.BEYOND_NARROW_LINK[family].format(next(hosts_beyond)), port

    @same
    def scenario(w):
        refused = outside.UNREACHABLE[family], port
        assert w.client.socket(family).connect(refused) in ("EHOSTUNREACH", "EACCES")
        sock = w.client.socket(family, SOCK_DGRAM)
        sock.setsockopt(*RECVERR[family], 1)
        sock.connect(beyond)
        sock.send(bytes(1400))
        assert sock.recv(1) == "EMSGSIZE"
        w.client(read_error, sock)
        sock.connect(beyond)
        assert sock.getsockopt(*MTU[family]) == 1300


@families
def test_fragments_pass_both_ways(same, family, port):
    @same
    def scenario(w):
        large = bytes(range(250)) * 40
        server = w.router.server(family, SOCK_DGRAM, (ANY[family], port))
        client = w.client.socket(family, SOCK_DGRAM)
        converse(client, (ROUTER[family], port), server, SOCK_DGRAM, large)
        server = outside.published_server(w, family, SOCK_DGRAM)
        client = w.router.socket(family, SOCK_DGRAM)
        converse(client, (UPLINK[family], PUBLISHED), server, SOCK_DGRAM, large)


def send_in_background(sock, size):
    def send():
        sock.sendall(hashlib.shake_128().digest(size))
        sock.shutdown(socket.SHUT_WR)

    threading.Thread(target=send).start()


def digest_of_rest(sock):
    return hashlib.file_digest(sock.makefile("rb"), "md5").hexdigest()


@families
def test_a_stream_arrives_whole_both_ways(same, family, port):
    @same
    def scenario(w):
        server = w.router.server(family, SOCK_STREAM, (ANY[family], port))
        near = w.client.socket(family)
        near.connect((ROUTER[family], port))
        far, _ = server.accept()
        expected = hashlib.md5(hashlib.shake_128().digest(300_000)).hexdigest()
        for sender, receiver in (near, far), (far, near):
            sender.place(send_in_background, sender, 300_000)
            assert receiver.place(digest_of_rest, receiver) == expected


@families
@kinds
def test_a_published_port_shows_the_real_client_at_every_address(same, family, kind):
    @same
    def scenario(w):
        server = outside.published_server(w, family, kind)
        for address in UPLINK[family], SECOND_UPLINK[family]:
            assert call(w.router, family, kind, (address, PUBLISHED), server) == ROUTER[family]
        assert call(w.host, family, kind, (UPLINK[family], PUBLISHED), server) == UPLINK[family]


@families
@kinds
def test_a_published_port_that_nobody_hears_is_refused(same, family, kind):
    @same
    def scenario(w):
        for caller in w.router, w.host:
            assert refusal(caller, family, kind, (UPLINK[family], PUBLISHED)) == "ECONNREFUSED"


@families
@kinds
def test_the_same_port_of_another_machine_is_not_published(same, family, kind):
    @same
    def scenario(w):
        server = w.router.server(family, kind, (ANY[family], PUBLISHED))
        for caller in w.client, w.host:
            call(caller, family, kind, (ROUTER[family], PUBLISHED), server)
