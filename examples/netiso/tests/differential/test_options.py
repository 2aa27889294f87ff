# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Kinds of socket, and their options."""

import socket
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOL_SOCKET

from harness.traffic import ANY, families, kinds, refusal

FREEBIND = {AF_INET: (socket.SOL_IP, 15), AF_INET6: (socket.IPPROTO_IPV6, 78)}


def try_kinds(family):
    results = {}
    for kind in range(13):
        for protocol in 0, 1, 6, 17, 58, 132, 136, 255, 262, 263:
            try:
                socket.socket(family, kind, protocol).close()
            except OSError as error:
                results[kind, protocol] = error.errno
    return results


def test_kinds_of_socket_fail_as_they_do_without_capabilities(same):
    @same
    def scenario(w):
        for family in AF_INET, AF_INET6, AF_UNIX, socket.AF_PACKET, 0, 99:
            assert w.a(try_kinds, family)


@families
@kinds
def test_common_options_read_back_as_they_were_set(same, family, kind):
    options = [(SOL_SOCKET, name) for name in (2, 6, 7, 8, 9, 12, 15, 29, 36, 60)]
    options += [(socket.SOL_IP, name) for name in (1, 2, 8, 10, 11, 15, 19, 24, 33, 34, 49)]
    options += [(socket.IPPROTO_IPV6, name) for name in (16, 18, 19, 26, 49, 67, 75)]
    options += [(socket.SOL_TCP, name) for name in (1, 3, 4, 5, 6, 9, 12, 18, 19, 23)]
    options += [(socket.SOL_UDP, name) for name in (1, 103, 104)]

    def set_and_get(sock, level, name, value):
        sock.setsockopt(level, name, value)
        return sock.getsockopt(level, name)

    @same
    def scenario(w):
        sock = w.a.socket(family, kind)
        for level, name in options:
            sock.getsockopt(level, name)
            w.a(set_and_get, sock, level, name, 1)


@families
@kinds
def test_free_bind_cannot_listen_for_anyone_else(same, family, kind, port):
    @same
    def scenario(w):
        listener = w.a.socket(family, kind)
        listener.setsockopt(*FREEBIND[family], 1)
        assert listener.bind((w.b.addresses[family], port)) is None
        listener.listen()
        assert refusal(w.host, family, kind, (w.b.addresses[family], port)) == "ECONNREFUSED"
        w.b.server(family, kind, (ANY[family], port))


def test_free_bind_cannot_speak_for_anyone_else(same, port):
    @same
    def scenario(w):
        client = w.a.socket(AF_INET, SOCK_DGRAM)
        client.setsockopt(*FREEBIND[AF_INET], 1)
        client.bind((w.b.addresses[AF_INET], port))
        assert client.sendto(b"x", (w.host.addresses[AF_INET], port)) == "ENETUNREACH"


def test_a_namespace_that_the_pod_makes_is_left_alone(same):
    script = "ip link add own type dummy; ip -o link | cut -d: -f2; hostname inner; hostname"

    @same
    def scenario(w):
        result = w.a.output(
            "unshare", "--user", "--map-root-user", "--net", "--uts", "sh", "-ec", script
        )
        assert w.a.record("unshare", (), result) == (0, " lo\n own\ninner\n")


def test_so_are_its_files(same):
    script = """ip link add own type dummy; mount -t sysfs -o ro sysfs /sys
        ls /sys/class/net /proc/sys/net/ipv4/conf /proc/net/dev_snmp6; cut -d: -f1 /proc/net/dev
        cd /proc/sys/net/ipv4; echo 9 >ip_default_ttl; cat ip_default_ttl /proc/net/route"""

    @same
    def scenario(w):
        result = w.a.output("unshare", "-r", "--net", "--mount", "sh", "-ec", script)
        assert w.a.record("unshare", (), result)[1].count("own") == 4
        assert result[0] == 0
