# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The files that describe the network, and the host name."""

import os
import socket

import pytest


def read(path, directory="/"):
    with open(os.open(path, os.O_RDONLY, dir_fd=os.open(directory, os.O_PATH))) as file:
        return file.read()


def without_counters(text):
    return [line if "|" in line else (line[:7], len(line.split())) for line in text.splitlines()]


def without_references(text):
    rows = [line.split() for line in text.splitlines()]
    return sorted(row[:6] + row[8:] for row in rows if row[0][:2] != "ff" and row[5] != "ffffffff")


@pytest.mark.parametrize(
    ("name", "tidy"),
    [
        ("route", str),
        ("if_inet6", lambda text: sorted(text.splitlines())),
        ("dev", without_counters),
        ("ipv6_route", without_references),
        ("arp", lambda text: text.splitlines()[0]),
    ],
    ids=["route", "if_inet6", "dev", "ipv6_route", "arp"],
)
def test_proc_net_shows_the_pods_view(same, name, tidy):
    same(lambda w: w.a.record("read", name, tidy(w.a.quietly(read, f"/proc/net/{name}"))))


def test_every_path_to_proc_net_leads_to_the_pods_view(same, tmp_path):
    (tmp_path / "link").symlink_to("/proc/net/route")

    @same
    def scenario(w):
        direct = w.a(read, "/proc/net/route")
        assert "eth0" in direct
        assert w.a(read, "/proc/thread-self/net/route") == direct
        assert w.a(read, "/proc/sys/../self//net/./route") == direct
        assert w.a(read, "route", "/proc/net") == direct
        assert w.a(read, str(tmp_path / "link")) == direct
        assert w.a(lambda: read(f"/proc/self/fd/{os.open('/proc/net/route', os.O_PATH)}")) == direct


def test_settings_that_govern_the_pods_sockets_can_be_read(same):
    @same
    def scenario(w):
        for name in "core/somaxconn", "ipv4/ip_local_port_range", "ipv6/conf/all/disable_ipv6":
            assert w.a(read, f"/proc/sys/net/{name}").endswith("\n")


def test_each_pod_has_its_own_host_name(same):
    @same
    def scenario(w):
        for place in w.a, w.b:
            assert place(socket.gethostname) == place.name
            assert place(read, "/proc/sys/kernel/hostname") == place.name + "\n"
            assert place(socket.sethostname, "other") == "EPERM"
        assert w.host(socket.gethostname) == socket.gethostname()
