# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A node with 10,000 pods on one port, and 1,000,000 sockets."""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness.command import holdings, inspect, map_size, netiso, wait_until

PODS = int(os.environ.get("NETISO_PODS", "10000"))
SOCKETS_EACH = 100
HOUR = 3600


def name_at(address):
    try:
        with socket.create_connection((address, 80), timeout=60) as connection:
            return connection.recv(99).decode()
    except ConnectionRefusedError:
        return None


def sockets_in_use():
    return int(re.search(r"sockets: used (\d+)", Path("/proc/net/sockstat").read_text())[1])


@pytest.fixture
def programs():
    """Copies in memory, which start many times faster than the host's files do."""
    folder = Path("/dev/shm/scale")
    folder.mkdir()
    for name in "netiso", "netiso-resident", "busybox":
        shutil.copy(shutil.which(name), folder)
    return folder


@pytest.mark.usefixtures("no_node")
def test_each_of_many_pods_answers_for_itself_and_all_go(programs):
    Path("/proc/sys/fs/file-max").write_text(str(2 * PODS * SOCKETS_EACH + 100000))
    netiso("up")
    empty = holdings()
    start = f"./netiso run --detach --name p$n -- ./netiso-resident {SOCKETS_EACH} >/dev/null"
    script = f"for n in $(./busybox seq {PODS}); do {start}; done"
    subprocess.run([programs / "busybox", "sh", "-ec", script], cwd=programs, check=True)

    pods = json.loads(netiso("ps", "--json", timeout=HOUR))
    assert len(pods) == PODS
    for pod in pods:
        assert wait_until(lambda pod=pod: name_at(pod["addresses"][0])) == pod["name"]
    assert sockets_in_use() >= PODS * SOCKETS_EACH
    assert sum(entry["protocol"] == "udp" for entry in inspect("p1")["sockets"]) == 50
    client = ["busybox", "nc", pods[0]["addresses"][0], "80"]
    assert netiso("run", "--", *client, stdin=subprocess.DEVNULL) == "p1"

    Path("/sys/fs/cgroup/netiso/cgroup.kill").write_text("1")
    wait_until(lambda: holdings() == empty, seconds=HOUR)
    assert (map_size("pods"), map_size("members")) == (0, 0)
