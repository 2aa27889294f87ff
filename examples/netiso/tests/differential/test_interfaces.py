# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Netlink and the interface ioctls."""

import array
import fcntl
import json
import re
import socket
import struct
from socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, SOCK_DGRAM, SOCK_RAW, SOCK_STREAM

import pytest
from harness.traffic import ANY, reach

RTM_NEWLINK, RTM_GETLINK, RTM_NEWADDR, RTM_GETADDR, RTM_DELROUTE = 16, 18, 20, 22, 25
REQUEST, ACK, DUMP = 1, 4, 0x300
RTM_GETROUTE = 26
SOL_NETLINK, NETLINK_GET_STRICT_CHK, NETLINK_KOBJECT_UEVENT = 270, 12, 15

# What only a real veth has: its peer, and the routes of multicast.
VETH_ONLY = {"link", "link_index", "link_netnsid", "uid"}


def ip(place, arguments):
    status, text = place.output("ip", "-json", *arguments.split())
    if status:
        return place.record("ip", arguments, text)
    items = [item for item in json.loads(text) if item.get("type") != "multicast"]
    shown = [{key: item[key] for key in item.keys() - VETH_ONLY} for item in items]
    return place.record("ip", arguments, shown)


@pytest.mark.parametrize(
    "arguments",
    [
        "address",
        "-6 address show dev eth0",
        "link show lo",
        "link show nosuch",
        "route",
        "-6 route",
        "route show table all",
        "route get 192.0.2.1",
        "route get 10.244.3.4",
        "route get 10.244.200.10",
        "route get 127.0.0.1",
        "route get 2001:db8::1",
        "route get fd00:10:244::5",
        "route get ::1",
        "route show dev eth0 proto kernel",
        "-6 route show table local",
        "rule",
        "-6 rule",
        "neighbour show nud permanent",
        "address add 10.244.9.9/16 dev eth0",
        "link set eth0 down",
        "route del default",
    ],
)
def test_ip_shows_the_pods_view(same, arguments):
    same(lambda w: ip(w.a, arguments))


def message(kind, flags, body, sequence=7):
    return struct.pack("IHHII", 16 + len(body), kind, flags, sequence, 0) + body


def converse(request, strict=False):
    """Sends, then reads without waiting, as musl does. Returns the outline of each answer."""
    outline = []
    with socket.socket(AF_NETLINK, SOCK_RAW) as sock:
        sock.setsockopt(SOL_NETLINK, NETLINK_GET_STRICT_CHK, strict)
        sock.send(request)
        own = sock.getsockname()[0]
        while True:
            try:
                data, sender = sock.recvfrom(8192, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return outline
            while data:
                size, kind, flags, sequence, pid, code = struct.unpack_from("IHHIIi", data)
                outline.append((kind, flags & 2, sequence, pid == own, sender, kind < 4 and code))
                data = data[size + 3 & ~3 :]


LINK = struct.Struct("HHiII")
REQUESTS = {
    "links": message(RTM_GETLINK, REQUEST | DUMP, bytes(4)),
    "addresses": message(RTM_GETADDR, REQUEST | DUMP, bytes(4)),
    "ipv4_addresses": message(RTM_GETADDR, REQUEST | DUMP | ACK, bytes([AF_INET, 0, 0, 0])),
    "one_link": message(RTM_GETLINK, REQUEST | ACK, LINK.pack(0, 0, 2, 0, 0)),
    "absent_link": message(RTM_GETLINK, REQUEST, LINK.pack(0, 0, 3, 0, 0)),
    "unnamed_link": message(RTM_GETLINK, REQUEST, LINK.pack(0, 0, 0, 0, 0)),
    "short_link": message(RTM_GETLINK, REQUEST, bytes(4)),
    "change": message(RTM_NEWLINK, REQUEST, LINK.pack(0, 0, 2, 0, 1)),
    "batch": b"".join(
        message(kind, REQUEST, bytes(12), kind) for kind in (RTM_NEWADDR, RTM_DELROUTE)
    ),
    "unknown_type": message(999, REQUEST, bytes(4)),
    "not_a_request": message(RTM_GETLINK, ACK, bytes(4)),
    "no_body": message(RTM_GETLINK, REQUEST | DUMP, b""),
    "truncated": message(RTM_GETLINK, REQUEST | DUMP, bytes(16))[:20],
}


@pytest.mark.parametrize("name", REQUESTS)
def test_netlink_is_answered_before_the_send_returns(same, name):
    same(lambda w: w.a(converse, REQUESTS[name]))


def test_strict_checking_makes_a_dump_a_filter(same):
    def address_dump(index):
        return message(RTM_GETADDR, REQUEST | DUMP, struct.pack("4xI", index))

    def route_dump(table):
        return message(RTM_GETROUTE, REQUEST | DUMP, struct.pack("B3xB7x", AF_INET, table))

    @same
    def scenario(w):
        for request in [*map(address_dump, range(3)), *map(route_dump, (0, 5, 254, 255))]:
            assert w.a(converse, request, True)


def test_tc_shows_the_pods_queues(same):
    @same
    def scenario(w):
        for arguments in ["qdisc"], ["class", "show", "dev", "eth0"]:
            assert w.a.record("tc", arguments, w.a.output("tc", *arguments))[0] == 0


def test_every_place_can_choose_the_same_port_id(same):
    request = message(RTM_GETLINK, REQUEST, LINK.pack(0, 0, 1, 0, 0))

    def answers_to(sock):
        sock.send(request)
        return struct.unpack_from("IHHII", sock.recv(8192))[4]

    @same
    def scenario(w):
        for place in w.places:
            sock = place.socket(AF_NETLINK, SOCK_RAW)
            assert (sock.bind((77777, 0)), sock.bind((77777, 1))) == (None, None)
            assert (sock.getsockname()[0], place(answers_to, sock)) == (77777, 77777)
            assert sock.bind((77778, 0)) == "EINVAL"
            assert place.socket(AF_NETLINK, SOCK_RAW).bind((77777, 0)) == "EADDRINUSE"
        sock = w.a.socket(AF_NETLINK, SOCK_RAW)
        assert w.a(lambda s: (s.bind((0, 0)), s.bind((s.getsockname()[0], 1))), sock) == (None,) * 2


def test_a_monitor_of_devices_can_subscribe(same):
    same(lambda w: w.a.socket(AF_NETLINK, SOCK_RAW, NETLINK_KOBJECT_UEVENT).bind((0, 3)))


def test_the_c_library_lists_lo_and_eth0(same):
    @same
    def scenario(w):
        assert w.a(socket.if_nameindex) == [(1, "lo"), (2, "eth0")]
        assert w.a(socket.if_nametoindex, "eth0") == 2
        assert w.a(socket.if_indextoname, 3) == "ENXIO"


def test_a_monitor_subscribes_and_hears_nothing_of_the_host(same):
    @same
    def scenario(w):
        monitors = [place.socket(AF_NETLINK, SOCK_RAW) for place in (w.a, w.host)]
        for monitor in monitors:
            assert monitor.bind((0, 0x1)) is None
            assert monitor.setsockopt(SOL_NETLINK, 1, 5) is None
            assert monitor.place(lambda s: s.getsockname()[1], monitor) == 0x11
            monitor.getsockopt(SOL_NETLINK, 9, 8)
        for verb in "add", "del":
            assert w.host.output("ip", "address", verb, "192.0.2.7", "dev", "lo")[0] == 0
        assert [monitor.has_input() for monitor in monitors] == [False, True]


def ask(sock, command, name, value=b""):
    return fcntl.ioctl(sock, command, struct.pack("16s24s", name, value))


def list_addresses(sock, room):
    buffer = array.array("B", bytes(room))
    request = struct.pack("iP", room, buffer.buffer_info()[0] if room else 0)
    return struct.unpack("iP", fcntl.ioctl(sock, 0x8912, request))[0], buffer.tobytes()


@pytest.mark.parametrize("family", [AF_INET, AF_INET6, AF_UNIX, AF_NETLINK], ids=lambda f: f.name)
def test_interface_ioctls_answer_for_the_pod(same, family):
    getters = [
        0x8913,
        0x8915,
        0x8917,
        0x8919,
        0x891B,
        0x891D,
        0x8921,
        0x8927,
        0x8933,
        0x8942,
        0x8970,
    ]

    @same
    def scenario(w):
        sock = w.a.socket(family, SOCK_DGRAM)
        for name in b"lo", b"eth0", b"eth0:1", b"eth1", b"":
            for command in getters:
                w.a(ask, sock, command, name)
        for index in range(4):
            w.a(ask, sock, 0x8910, b"", struct.pack("i", index))
        for room in 0, 39, 40, 400:
            w.a(list_addresses, sock, room)
        for setter in 0x8914, 0x8922, 0x8923, 0x8924:
            assert w.a(ask, sock, setter, b"eth0") == "EPERM"
        assert w.a(lambda s: fcntl.ioctl(s, 0x8913, 8), sock) == "EFAULT"


def test_ifconfig_shows_the_pods_interfaces(same):
    @same
    def scenario(w):
        status, text = w.a.output("ifconfig")
        assert (status, "inet 10.244.200.10" in text) == (0, True)
        w.a.record("ifconfig", (), re.sub(r".*[RT]X .*\n", "", text))


def test_ss_shows_only_the_pods_sockets(same, port):
    @same
    def scenario(w):
        for family, any_address in ANY.items():
            for kind in SOCK_STREAM, SOCK_DGRAM:
                servers = [place.server(family, kind, (any_address, port)) for place in w.places]
                reach(w.b, family, kind, (w.a.addresses[family], port), servers[1])
        for place in w.places:
            place.server(AF_UNIX, SOCK_STREAM, f"\0{place.name}")
        status, text = w.a.output("ss", "-Htuxna", "exclude", "time-wait")
        lines = [
            re.sub(r"\b\d{5,}\b|(?<=@a) +\d+", "N", line).split() for line in text.splitlines()
        ]
        assert (status, len(lines)) == (0, 7)
        w.a.record("ss", (), sorted(lines))
