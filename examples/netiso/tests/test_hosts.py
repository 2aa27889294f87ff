# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A pod's host name resolves to its addresses, beside the host's own entries."""

import socket
from pathlib import Path

import pytest
from harness.command import wait_until

HOSTS = Path("/etc/hosts")


@pytest.fixture
def hosts_file():
    original = HOSTS.read_bytes()
    yield
    HOSTS.write_bytes(original)


def resolve(name):
    # As bytes, the name needs no IDNA codec to be imported.
    found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    return sorted(entry[4][0] for entry in found)


def read_hosts():
    with open("/etc/hosts", "rb") as file:
        return file.read()


def test_a_pods_name_resolves_to_its_addresses(pods):
    for place in pods.a, pods.b:
        assert place(resolve, place.name) == sorted(place.addresses.values())
    assert "127.0.0.1" in pods.a(resolve, "localhost")
    assert b"10.244.200" not in pods.host(read_hosts)


@pytest.mark.usefixtures("hosts_file")
@pytest.mark.parametrize("replace", [False, True], ids=["written", "replaced"])
def test_pods_follow_changes_to_the_hosts_file(pods, replace):
    text = b"# padding\r\n" * 4000 + b"192.0.2.9 a\n192.0.2.8 added"
    target = HOSTS.with_name("hosts.new") if replace else HOSTS
    target.write_bytes(b"\xef\xbb\xbf" + text)
    target.rename(HOSTS)
    wait_until(lambda: pods.a(read_hosts).endswith(b"\ta\n" + text))
    assert pods.a(socket.gethostbyname, b"a") == "10.244.200.10"
    assert pods.a(resolve, "added") == ["192.0.2.8"]


@pytest.mark.usefixtures("hosts_file")
def test_a_file_past_the_limit_is_left_as_it_is(pods):
    text = b"#" * (64 << 10)
    HOSTS.write_bytes(text)
    wait_until(lambda: pods.a(read_hosts) == text)


@pytest.mark.usefixtures("hosts_file")
def test_a_pod_cannot_save_its_view_as_the_hosts_file(pods, tmp_path):
    HOSTS.write_bytes(text := b"127.0.0.1 localhost\n")
    wait_until(lambda: pods.a(read_hosts).endswith(text))
    for script in "echo >>/etc/hosts", "sed -i 1p /etc/hosts", "rm /etc/hosts":
        assert "Read-only file system" in pods.a.output("sh", "-c", script)[1]
    assert HOSTS.read_bytes() == text
    own = "cd $0; cp /etc/hosts .; sed -i 1p hosts; rm hosts"
    assert pods.a.output("sh", "-ec", own, str(tmp_path)) == (0, "")
