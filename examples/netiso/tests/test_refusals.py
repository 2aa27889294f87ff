# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What a pod cannot have of its own is refused, and never falls through to the host."""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
from socket import AF_INET, AF_INET6, IPPROTO_IPV6, SOCK_DGRAM, SOL_IP, SOL_SOCKET, SOL_TCP

import pytest
from harness.command import PARENT, netiso
from harness.place import Place

DEVICE = "hostonly0"
LINK6 = "fe80::1"
GROUPS = {AF_INET: "239.1.2.3", AF_INET6: "ff05::123"}


@pytest.fixture
def device(host_device):
    return host_device.index


@pytest.mark.parametrize(
    ("family", "kind", "protocol", "error"),
    [
        (socket.AF_PACKET, socket.SOCK_RAW, 0, "EPERM"),
        (AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP, "EPERM"),
        (AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6, "EPERM"),
        (AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP, "EPROTONOSUPPORT"),
        (socket.AF_NETLINK, socket.SOCK_RAW, 16, "EPROTONOSUPPORT"),
        (socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_USERSOCK, "EPROTONOSUPPORT"),
        (socket.AF_VSOCK, socket.SOCK_STREAM, 0, "EAFNOSUPPORT"),
    ],
    ids=["packet", "raw", "raw6", "sctp", "generic", "usersock", "vsock"],
)
def test_other_kinds_of_socket_are_refused(pods, privileged, family, kind, protocol, error):
    for place in pods.a, privileged:
        assert place.socket(family, kind, protocol) == error


def moved_into(cgroup):
    return Place("moved", ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup])


@pytest.fixture(scope="module")
def privileged(shared_pods):
    """A task with every capability, which the host has moved into a pod."""
    with moved_into(PARENT / "a") as place:
        yield place


def number(value):
    return struct.pack("i", value)


OPTIONS = {
    "bind_to_host_device": (AF_INET, SOL_SOCKET, socket.SO_BINDTODEVICE, DEVICE.encode(), "ENODEV"),
    "mark": (AF_INET, SOL_SOCKET, socket.SO_MARK, number(1), "EPERM"),
    "ip_options": (AF_INET, SOL_IP, socket.IP_OPTIONS, b"\1\1\1\1", "EPERM"),
    "transparent": (AF_INET, SOL_IP, socket.IP_TRANSPARENT, number(1), "EPERM"),
    "transparent6": (AF_INET6, IPPROTO_IPV6, 75, number(1), "EPERM"),
    "multicast_if": (AF_INET, SOL_IP, 32, socket.inet_aton("192.0.2.1"), "EADDRNOTAVAIL"),
    "hop_options": (AF_INET6, IPPROTO_IPV6, 54, b"\0\0\1\4\0\0\0\0", "EPERM"),
    "udp_encapsulation": (AF_INET, socket.SOL_UDP, 100, number(0), "ENOPROTOOPT"),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_options_that_reach_the_host_are_refused(pods, privileged, device, name):
    family, level, option, value, error = OPTIONS[name]
    for place in pods.a, privileged:
        assert place.socket(family, SOCK_DGRAM).setsockopt(level, option, value) == error
    assert pods.host.socket(family, SOCK_DGRAM).setsockopt(level, option, value) is None


def test_no_option_takes_the_number_of_a_host_device(pods, privileged, device):
    index, group = number(device), socket.inet_pton(AF_INET6, GROUPS[AF_INET6])
    assert device > 2
    options = [
        (SOL_SOCKET, 62, index, "ENODEV"),
        (SOL_IP, 50, index[::-1], "EADDRNOTAVAIL"),
        (IPPROTO_IPV6, 76, index[::-1], "EADDRNOTAVAIL"),
        (SOL_IP, 32, bytes(8) + index, "EADDRNOTAVAIL"),
        (IPPROTO_IPV6, 17, index, "ENODEV"),
        (SOL_IP, 35, socket.inet_aton(GROUPS[AF_INET]) + bytes(4) + index, "ENODEV"),
        (IPPROTO_IPV6, 20, group + index, "ENODEV"),
        (IPPROTO_IPV6, 42, struct.pack("i4xH6x16s104x", device, AF_INET6, group), "ENODEV"),
    ]
    for *option, error in options:
        for place, result in (pods.a, error), (privileged, error), (pods.host, None):
            assert place.socket(AF_INET6, SOCK_DGRAM).setsockopt(*option) == result


def test_a_socket_on_lo_has_only_loopback_addresses(pods, port):
    def on_lo(sock):
        return sock.setsockopt(SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")

    assert on_lo(pods.a.server(AF_INET, SOCK_DGRAM, ("", port))) == "EPERM"
    sock = pods.a.socket(AF_INET, SOCK_DGRAM)
    assert on_lo(sock) is None
    assert sock.bind((pods.a.addresses[AF_INET], port + 1)) == "EADDRNOTAVAIL"
    assert sock.sendto(b"x", (pods.b.addresses[AF_INET], port)) == "ENETUNREACH"


@pytest.mark.parametrize(("level", "option"), [(SOL_SOCKET, 71), (SOL_TCP, 33), (SOL_IP, 9)])
def test_options_that_describe_the_host_cannot_be_read(pods, level, option):
    assert pods.a.socket(AF_INET).getsockopt(level, option, 8) == "ENOPROTOOPT"
    assert isinstance(pods.host.socket(AF_INET).getsockopt(level, option, 8), bytes)


def was_sent(tap, mark):
    tap.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while mark not in tap.recv(2000):
            pass
        return True
    return False


@pytest.mark.parametrize(
    "address",
    [*GROUPS.values(), "::ffff:" + GROUPS[AF_INET], "192.0.2.255", "255.255.255.255"],
)
def test_nothing_is_sent_to_a_whole_link_of_the_host(pods, device, port, address):
    family = AF_INET6 if ":" in address else AF_INET
    tap = pods.host.socket(socket.AF_PACKET, socket.SOCK_RAW)
    assert tap.bind((DEVICE, 3)) is None
    for place in pods.a, pods.host:
        sock = place.socket(family, SOCK_DGRAM)
        sock.setsockopt(SOL_SOCKET, socket.SO_BROADCAST, 1)
        if place is pods.host:
            sock.setsockopt(SOL_SOCKET, socket.SO_BINDTODEVICE, DEVICE.encode())
        sock.sendto(b"to all", (address, port))
        sock.connect((address, port))
        sock.send(b"to all")
        assert pods.host(was_sent, tap, b"to all") == (place is pods.host)


def test_there_is_no_way_to_a_link_local_address(pods, device, port):
    for scope in 2, device:
        sock, to = pods.a.socket(AF_INET6, SOCK_DGRAM), (LINK6, port, 0, scope)
        assert (sock.sendto(b"x", to), sock.connect(to)) == ("ENETUNREACH", "ENETUNREACH")


@pytest.mark.parametrize("protocol", [0, socket.IPPROTO_MPTCP], ids=["tcp", "mptcp"])
def test_fast_open_cannot_reach_a_host_link(pods, device, port, protocol):
    server = pods.host.server(AF_INET6, socket.SOCK_STREAM, ("::", port))
    sock = pods.a.socket(AF_INET6, socket.SOCK_STREAM, protocol)
    assert sock.sendto(b"x", socket.MSG_FASTOPEN, (LINK6, port, 0, device)) == "ENETUNREACH"
    assert sock.getsockopt(SOL_SOCKET, 62) == 0
    assert not server.has_input()


def test_a_scope_cannot_bind_to_a_host_device(pods, device, port):
    address = ("ff02::123", port, 0, device)
    assert pods.a.socket(AF_INET6, SOCK_DGRAM).bind(address) == "ENODEV"
    assert pods.host.socket(AF_INET6, SOCK_DGRAM).bind(address) is None


def test_control_messages_cannot_carry_ip_options(pods, port):
    control = [(SOL_IP, socket.IP_TTL, number(9)), (SOL_IP, socket.IP_RETOPTS, b"\1\1\1\1")]
    for place, result in (pods.a, "EPERM"), (pods.host, 1):
        place.server(AF_INET, SOCK_DGRAM, ("127.0.0.1", port))
        sock = place.socket(AF_INET, SOCK_DGRAM)
        assert sock.sendmsg([b"x"], control[:1], 0, ("127.0.0.1", port)) == 1
        assert sock.sendmsg([b"x"], control, 0, ("127.0.0.1", port)) == result


def ask(sock, command, name):
    return fcntl.ioctl(sock, command, struct.pack("40s", name.encode()))


def test_ioctls_never_reach_a_host_device(pods, privileged, device):
    for place in pods.a, privileged:
        sock = place.socket(AF_INET, SOCK_DGRAM)
        assert place(ask, sock, 0x8933, DEVICE) == "ENODEV"
        assert place(ask, sock, 0x8914, DEVICE) == "EPERM"
        assert place(ask, sock, 0x8946, "eth0") == "ENOTSUP"
        assert place(ask, sock, 0x8B01, DEVICE) == "ENOTSUP"
        assert place(ask, sock, 0x89F0, DEVICE) == "EPERM"


def test_a_connection_from_the_host_is_no_way_to_its_devices(pods, device, tmp_path):
    path = str(tmp_path / "socket")
    server = pods.a.server(socket.AF_UNIX, socket.SOCK_STREAM, path)
    pods.host.socket(socket.AF_UNIX).connect(path)
    assert pods.a(ask, server.accept()[0], 0x8933, DEVICE) == "ENODEV"


def test_a_connection_from_another_pod_does_not_show_its_address(pods, tmp_path):
    path = str(tmp_path / "socket")
    server = pods.a.server(socket.AF_UNIX, socket.SOCK_STREAM, path)
    pods.b.socket(socket.AF_UNIX).connect(path)
    hardware = pods.a(ask, server.accept()[0], 0x8927, "eth0")[20:24]
    assert socket.inet_ntoa(hardware) == pods.a.addresses[AF_INET]


def test_netlink_changes_and_other_queries_are_refused(pods, privileged, device):
    status, text = privileged.output("ip", "link", "add", "own", "type", "dummy")
    assert (status, "Operation not permitted" in text) == (2, True)
    assert "Operation not supported" in pods.a.output("ip", "addrlabel")[1]
    sock = privileged.socket(socket.AF_NETLINK, socket.SOCK_RAW)
    assert sock.sendto(bytes(16), (0, 1)) == "EPERM"


def try_open(path, flags=os.O_RDONLY):
    os.close(os.open(path, flags))


def test_the_hosts_keys_cannot_be_read(pods):
    path = "/proc/sys/net/ipv4/tcp_fastopen_key"
    assert (pods.a(try_open, path), pods.host(try_open, path)) == ("EACCES", None)


def test_another_process_shows_the_pods_view_and_not_the_hosts(pods, device):
    def names_device(path):
        with open(path) as file:
            return DEVICE in file.read()

    for name in "dev", "route", "igmp", "if_inet6":
        path = f"/proc/1/task/1/net/{name}"
        assert (pods.a(names_device, path), pods.host(names_device, path)) == (False, True)


@pytest.mark.parametrize(
    "folder", ["/sys/class/net", "/proc/1/net/dev_snmp6", "/proc/sys/net/ipv4/conf"]
)
@pytest.mark.parametrize("wrapper", [[], ["unshare", "-r", "--net"]], ids=["plain", "nested"])
def test_starting_in_a_folder_of_the_host_does_not_uncover_it(pods, device, folder, wrapper):
    script = f"test -e {DEVICE} && echo found; ls 2>/dev/null | grep {DEVICE}; true"
    command = [*wrapper, "sh", "-c", script]
    assert subprocess.check_output(command, cwd=folder, text=True) == f"found\n{DEVICE}\n"
    assert netiso("exec", "a", "--", *command, cwd=folder) == ""


def test_a_mount_does_not_uncover_them(pods, device, tmp_path):
    script = "mount --bind /sys/class $0 && ls $0/net"
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, str(tmp_path)]
    assert DEVICE in pods.host.output(*command)[1]
    assert pods.a.output(*command) == (0, "eth0\nlo\n")


def test_an_overlay_cannot_be_mounted(pods):
    script = "mount -t overlay -o lowerdir=/sys/devices/virtual:/run/lock overlay /mnt"
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script]
    assert pods.host.output(*command) == (0, "")
    assert "permission denied" in pods.a.output(*command)[1]


def test_a_nested_namespace_does_not_uncover_them(pods, device):
    command = ["unshare", "--user", "--map-root-user", "--net", "cat"]
    status, text = pods.a.output(*command, "/proc/1/net/dev")
    assert (status, "eth0" in text, DEVICE in text) == (0, True, False)
    assert "Permission denied" in pods.a.output(*command, "/proc/1/net/igmp")[1]


def test_the_view_opens_no_more_of_sysfs_than_the_devices(pods):
    assert pods.a(try_open, "/run/netiso-view/sys/class/net/lo/mtu") is None
    assert pods.a(try_open, "/run/netiso-view/sys/devices/system/cpu/online") == "EACCES"


@pytest.mark.parametrize(
    "path",
    [
        "/proc/sys/net/ipv4/ip_forward",
        "/proc/sys/net/core/somaxconn",
        "/proc/sys/kernel/hostname",
        "/proc/sys/kernel/modprobe",
        "/sys/class/net/lo/mtu",
        "/proc/sys/net/ipv4/conf/all/forwarding",
    ],
)
def test_the_hosts_settings_cannot_be_opened_for_writing(pods, privileged, device, path):
    results = [place(try_open, path, os.O_WRONLY) for place in (pods.a, privileged, pods.host)]
    assert results == ["EROFS", "EROFS", None]


def test_the_rest_of_proc_and_sys_is_left_alone(pods):
    assert pods.a(try_open, "/proc/self/oom_score_adj", os.O_WRONLY) is None
    for path in "/proc", "/proc/meminfo", "/proc/self/status", "/sys/devices/system/cpu/online":
        assert pods.a(try_open, path) is None


def test_even_a_privileged_task_cannot_rename_the_host(privileged):
    assert privileged(socket.sethostname, socket.gethostname()) == "EPERM"


def test_a_task_under_the_parent_but_in_no_pod_has_no_network(node):
    stray = PARENT / ".stray"
    stray.mkdir()
    with moved_into(stray) as place:
        for family in AF_INET, AF_INET6, socket.AF_UNIX, socket.AF_NETLINK:
            assert place.socket(family, SOCK_DGRAM) == "EACCES"
    stray.rmdir()


def test_a_cgroup_below_a_pod_is_in_that_pod(pods):
    below = PARENT / "b" / "below"
    below.mkdir()
    with moved_into(below) as place:
        assert place.socket(AF_INET).bind((pods.b.addresses[AF_INET], 0)) is None
    below.rmdir()
