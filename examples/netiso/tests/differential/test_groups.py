# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Multicast and broadcast, within a pod."""

import socket
import struct
from socket import AF_INET, AF_INET6, IPPROTO_IPV6, SOCK_DGRAM, SOL_IP, SOL_SOCKET, inet_aton

import pytest
from harness.place import Place
from harness.traffic import ANY, families

GROUP = {AF_INET: "239.1.2.3", AF_INET6: "ff05::123"}
LEVEL = {AF_INET: SOL_IP, AF_INET6: IPPROTO_IPV6}
JOIN = {AF_INET: socket.IP_ADD_MEMBERSHIP, AF_INET6: socket.IPV6_JOIN_GROUP}
LEAVE = {AF_INET: socket.IP_DROP_MEMBERSHIP, AF_INET6: socket.IPV6_LEAVE_GROUP}
LOOP = {AF_INET: socket.IP_MULTICAST_LOOP, AF_INET6: socket.IPV6_MULTICAST_LOOP}
ASK_PKTINFO = {AF_INET: 8, AF_INET6: socket.IPV6_RECVPKTINFO}
IP_ADD_SOURCE_MEMBERSHIP, MCAST_JOIN_GROUP = 39, 42


def membership(family, index, group=None):
    packed = socket.inet_pton(family, group or GROUP[family])
    return packed + struct.pack("4xi" if family == AF_INET else "i", index)


def listener(place, family, port):
    sock = place.server(family, SOCK_DGRAM, (ANY[family], port))
    sock.setsockopt(LEVEL[family], ASK_PKTINFO[family], 1)
    return sock


def member(place, family, port, index=0, group=None):
    sock = listener(place, family, port)
    assert sock.setsockopt(LEVEL[family], JOIN[family], membership(family, index, group)) is None
    return sock


def hears(sock):
    """The sender. The interface and the addresses of IP_PKTINFO are compared too."""
    return sock.recvmsg(16, 256)[3][0]


@families
@pytest.mark.parametrize("index", [0, 2], ids=["default", "eth0"])
def test_a_member_hears_its_pod_until_it_leaves(same, host_device, family, index, port):
    @same
    def scenario(w):
        sock, to = member(w.a, family, port, index), (GROUP[family], port)
        assert w.a.socket(family, SOCK_DGRAM).sendto(b"x", to) == 1
        assert hears(sock) == w.a.addresses[family]
        sender = w.a.socket(family, SOCK_DGRAM)
        assert (sender.connect(to), sender.send(b"x")) == (None, 1)
        assert hears(sock) == sender.getsockname()[0]

        sender.setsockopt(LEVEL[family], LOOP[family], 0)
        assert (sender.send(b"x"), sock.has_input()) == (1, False)
        sender.setsockopt(LEVEL[family], LOOP[family], 1)
        assert sock.setsockopt(LEVEL[family], LEAVE[family], membership(family, index)) is None
        assert (sender.send(b"x"), sock.has_input()) == (1, False)


@families
def test_joining_and_leaving_fail_as_they_should(same, family):
    @same
    def scenario(w):
        sock = w.a.socket(family, SOCK_DGRAM)
        for option in JOIN[family], LEAVE[family]:
            for index in 1, 2, 2, 0, 9:
                sock.setsockopt(LEVEL[family], option, membership(family, index))
            sock.setsockopt(LEVEL[family], option, membership(family, 9, w.a.addresses[family]))
            sock.setsockopt(LEVEL[family], option, b"short")
        w.a.socket(family).setsockopt(LEVEL[family], JOIN[family], membership(family, 2))


def test_an_address_names_the_interface_of_a_group(same, port):
    @same
    def scenario(w):
        for address in w.a.addresses[AF_INET], "127.0.0.1", w.b.addresses[AF_INET]:
            sock, sender = listener(w.a, AF_INET, port), w.a.socket(AF_INET, SOCK_DGRAM)
            request = inet_aton(GROUP[AF_INET]) + inet_aton(address)
            joined = sock.setsockopt(SOL_IP, JOIN[AF_INET], request) is None
            sender.setsockopt(SOL_IP, socket.IP_MULTICAST_IF, inet_aton(address))
            sender.getsockopt(SOL_IP, socket.IP_MULTICAST_IF, 4)
            assert joined == (address != w.b.addresses[AF_INET])
            if joined:
                sender.sendto(b"x", (GROUP[AF_INET], port))
                assert hears(sock) == address
            sock.close()


@families
def test_the_options_for_both_families_join_too(same, family, port):
    group = socket.inet_pton(family, GROUP[family])
    request = struct.pack("i4xH2x124s" if family == AF_INET else "i4xH6x120s", 2, family, group)

    @same
    def scenario(w):
        sock = listener(w.a, family, port)
        assert sock.setsockopt(LEVEL[family], MCAST_JOIN_GROUP, request) is None
        w.a.socket(family, SOCK_DGRAM).sendto(b"x", (GROUP[family], port))
        assert hears(sock) == w.a.addresses[family]


def test_a_member_can_choose_its_sources(same, port):
    @same
    def scenario(w):
        for source in w.b, w.a:
            sock = listener(w.a, AF_INET, port)
            addresses = GROUP[AF_INET], "0.0.0.0", source.addresses[AF_INET]
            sock.setsockopt(SOL_IP, IP_ADD_SOURCE_MEMBERSHIP, b"".join(map(inet_aton, addresses)))
            w.a.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (GROUP[AF_INET], port))
            assert sock.has_input() == (source is w.a)
            sock.close()


def test_a_group_of_the_link_has_eth0_as_its_scope(same, port):
    group = "ff02::fb"

    @same
    def scenario(w):
        sock = w.a.server(AF_INET6, SOCK_DGRAM, (group, port, 0, 2))
        sock.setsockopt(IPPROTO_IPV6, JOIN[AF_INET6], membership(AF_INET6, 2, group))
        assert sock.getsockname()[3] == sock.getsockopt(SOL_SOCKET, 62) == 2
        senders = [w.a.socket(AF_INET6, SOCK_DGRAM) for _ in range(4)]
        senders[0].sendto(b"0", (group, port, 0, 2))
        senders[1].connect((group, port, 0, 2))
        senders[1].send(b"1")
        assert senders[1].getpeername()[3] == 2
        for index in 9, 1, 0, 2:
            senders[2].setsockopt(IPPROTO_IPV6, socket.IPV6_MULTICAST_IF, index)
            senders[2].getsockopt(IPPROTO_IPV6, socket.IPV6_MULTICAST_IF)
        senders[2].sendto(b"2", (group, port))
        pktinfo = (IPPROTO_IPV6, socket.IPV6_PKTINFO, struct.pack("16xi", 2))
        senders[3].sendmsg([b"3"], [pktinfo], 0, (group, port))
        assert [sock.recv(1) for _ in senders] == [b"0", b"1", b"2", b"3"]
        assert isinstance(senders[0].sendto(b"x", (group, port, 0, 9)), str)


@pytest.mark.parametrize("address", ["255.255.255.255", "10.244.255.255", "127.255.255.255"])
def test_a_broadcast_needs_the_option_and_is_heard_in_the_pod(same, host_device, address, port):
    @same
    def scenario(w):
        sock, sender = listener(w.a, AF_INET, port), w.a.socket(AF_INET, SOCK_DGRAM)
        assert sender.sendto(b"x", (address, port)) == sender.connect((address, port)) == "EACCES"
        sender.setsockopt(SOL_SOCKET, socket.SO_BROADCAST, 1)
        assert sender.sendto(b"x", (address, port)) == 1
        hears(sock)
        assert (sender.connect((address, port)), sender.send(b"x")) == (None, 1)
        assert hears(sock) == sender.getsockname()[0]
        assert not sock.has_input()
        assert w.a.socket(AF_INET, SOCK_DGRAM).bind((address, port + 1)) is None


@pytest.mark.parametrize("address", [*GROUP.values(), "255.255.255.255", "10.244.255.255"])
def test_nobody_else_hears_a_pod_or_is_heard_by_it(pods, host_device, address, port):
    """A bridge would flood these to all."""
    family = AF_INET6 if ":" in address else AF_INET
    members = {place: member(place, family, port) for place in pods.places}
    for speaker in pods.a, pods.b, pods.host:
        sender = speaker.socket(family, SOCK_DGRAM)
        sender.setsockopt(SOL_SOCKET, socket.SO_BROADCAST, 1)
        sender.sendto(b"x", (address, port))
        if speaker is not pods.host:
            assert members[speaker].recv(1) == b"x"
        assert not any(members[other].has_input() for other in pods.places if other is not speaker)


def test_a_tenants_pod_hears_its_own_groups_and_broadcasts(node, port):
    with Place("grouped", ["netiso", "run", "--tenant", "groups", "--"]) as place:
        members = {family: member(place, family, port) for family in GROUP}
        for family, address in *GROUP.items(), (AF_INET, "255.255.255.255"):
            sender = place.socket(family, SOCK_DGRAM)
            sender.setsockopt(SOL_SOCKET, socket.SO_BROADCAST, 1)
            assert (sender.sendto(b"x", (address, port)), members[family].recv(1)) == (1, b"x")
