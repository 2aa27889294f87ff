# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The files that describe the network, and the host name."""

import errno
import os
import re
import socket
import stat
from socket import AF_UNIX, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness.traffic import ANY, reach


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


def test_the_routing_trie_has_the_pods_addresses(same):
    def leaves(text):
        return sorted(re.findall(r"^\w+:|\|-- (.*)\n +(.*)", text, re.MULTILINE))

    same(lambda w: w.a.record("leaves", (), leaves(w.a.quietly(read, "/proc/net/fib_trie"))))


def test_the_tables_of_sockets_list_only_the_pods(same, port):
    def rows(name):
        lines = [line.split() for line in read(f"/proc/net/{name}").splitlines()[1:]]
        if name == "unix":
            return [row[7:] for row in lines]
        lines = [" ".join(row[1:4]) for row in lines if f":{port:04X}" in row[1]]
        return sorted(re.sub(r":[89A-F]...", ":ephemeral", line) for line in lines)

    @same
    def scenario(w):
        for family, any_address in ANY.items():
            for kind in SOCK_STREAM, SOCK_DGRAM:
                servers = [place.server(family, kind, (any_address, port)) for place in w.places]
                reach(w.b, family, kind, (w.a.addresses[family], port), servers[1])
        for place in w.places:
            place.server(AF_UNIX, SOCK_STREAM, f"\0{place.name}")
        counts = [len(w.a(rows, name)) for name in ("tcp", "tcp6", "udp", "udp6", "unix")]
        assert counts == [2, 2, 1, 1, 1]


def survey(top):
    """What each entry under `top` is, and where it leads or what it holds."""
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders + files):
            try:
                mode = os.lstat(path).st_mode
                if stat.S_ISLNK(mode):
                    found[path] = os.readlink(path), os.path.isdir(path)
                else:
                    found[path] = stat.filemode(mode), stat.S_ISREG(mode) and read(path)
            except OSError as error:
                found[path] = error.errno
    return found


def compare_tree(world, top, tidy):
    found = world.a.quietly(survey, top)
    assert found.pop("/proc/net/port_spaces", (None, ""))[1] == ""
    for path, entry in sorted(found.items()):
        # Unset, it gives EIO in a namespace, and is empty in a pod.
        if path.endswith("/stable_secret"):
            assert entry in (errno.EIO, ("-rw-------", ""))
            continue
        world.a.record("entry", path, entry if isinstance(entry, int) else tidy(path, entry))
    return found


def test_sysfs_has_the_pods_devices_and_their_attributes(same, host_device):
    def tidy(path, entry):
        # Counters, and the number that the other end of the veth has on the host.
        if re.search("/statistics/|/iflink$|/carrier_.*(count|changes)$", path):
            return entry[0], entry[1].strip().isdigit()
        return entry

    @same
    def scenario(w):
        assert sorted(compare_tree(w, "/sys/class/net", tidy)) == [
            "/sys/class/net/eth0",
            "/sys/class/net/lo",
        ]
        assert len(compare_tree(w, "/sys/devices/virtual/net", tidy)) > 100
        assert w.b(read, "/sys/class/net/eth0/address") != w.a(read, "/sys/class/net/eth0/address")
        assert w.a(lambda: os.path.realpath("/sys/class/net/eth0")).endswith("/virtual/net/eth0")


@pytest.mark.parametrize("folder", ["ipv4/conf", "ipv4/neigh", "ipv6/conf", "ipv6/neigh"])
def test_each_of_the_pods_devices_has_its_settings(same, host_device, folder):
    def tidy(path, entry):
        # The reference gives up on neighbours early.
        return None if "/retrans_time" in path else entry

    @same
    def scenario(w):
        assert f"/proc/sys/net/{folder}/eth0" in compare_tree(w, f"/proc/sys/net/{folder}", tidy)


def test_every_file_of_proc_net_can_be_read_and_names_no_host_device(same, host_device):
    def tidy(path, entry):
        assert host_device.name not in str(entry[1])
        return entry[0]

    @same
    def scenario(w):
        found = compare_tree(w, "/proc/net/", tidy)
        for name in "snmp", "netstat", "snmp6", "sockstat", "dev_snmp6/eth0", "raw", "packet":
            # A type of ICMP has a line only once it has been counted.
            text = re.sub(r"(Icmp6\w+Type|IcmpMsg:).*\n", "", found[f"/proc/net/{name}"][1])
            w.a.record("outline", name, re.sub(r"[\d\s]+", " ", text))


def probe(path):
    """What each way of asking says of a path."""
    results = [os.access(path, os.F_OK)]
    for ask in os.stat, os.lstat, os.readlink, os.listdir, os.listxattr, os.statvfs, read:
        try:
            ask(path)
        except OSError as error:
            results.append(error.errno)
    return results


def test_no_call_confirms_the_name_of_a_host_device(same, host_device):
    folders = ["/sys/class/net", "/sys/devices/virtual/net", "/sys/class/net/lo/subsystem"]
    folders += ["/sys/class/net/lo/..", "/proc/net/dev_snmp6", "/proc/sys/net/ipv4/conf"]
    folders += ["/proc/sys/net/ipv6/neigh", "/proc/sys/net/ipv6/conf/lo/.."]

    @same
    def scenario(w):
        for folder in folders:
            assert os.path.exists(f"{folder}/{host_device.name}")
            path = f"{folder}/{host_device.name}"
            assert w.a(probe, path) == w.a(probe, path + "x") == [False] + [2] * 7


def test_a_walk_comes_back_out_of_the_devices_where_it_went_in(same):
    @same
    def scenario(w):
        for folder in "/sys/class", "/sys/devices/virtual":
            assert w.a(os.path.samefile, f"{folder}/net/..", folder)
        assert w.a(read, "../eth0/mtu", "/sys/class/net/lo") == "1500\n"
        status, text = w.a.output("find", "/sys/devices/virtual", "-name", "limit_max")
        assert (status, text.count("\n")) == (0, text.count("limit_max"))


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
        for name in "core/somaxconn", "ipv4/ip_local_port_range", "ipv4/ping_group_range":
            assert w.a(read, f"/proc/sys/net/{name}").endswith("\n")


def test_each_pod_has_its_own_host_name(same):
    @same
    def scenario(w):
        for place in w.a, w.b:
            assert place(socket.gethostname) == place.name
            assert place(read, "/proc/sys/kernel/hostname") == place.name + "\n"
            assert place(socket.sethostname, "other") == "EPERM"
        assert w.host(socket.gethostname) == socket.gethostname()
