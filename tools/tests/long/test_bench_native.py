# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""tools/bench --native, with a guest for its host."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from lib import userspace
from lib.bench import fleets, node
from lib.bench.fleets import Fleet
from lib.cache import CHECKOUT
from lib.report import ToolError

COMMAND = [CHECKOUT / "tools/bench", "--no-build", "--native", "traffic"]

_LOOK = """
ip address; ip route show table all; cat /proc/mounts
ls /run /dev/shm /sys/fs/bpf /sys/fs/cgroup; ls /tmp | grep '^bench\\.'
cat /proc/sys/net/ipv6/conf/default/addr_gen_mode
cat /proc/[0-9]*/comm | grep -E 'netiso|bench-'
"""


def host_state():
    return subprocess.run(["sh", "-c", _LOOK], capture_output=True, text=True, check=False).stdout


@pytest.fixture(autouse=True)
def the_host_is_left_as_it_was():
    before = host_state()
    yield
    assert host_state() == before


def test_a_run_prints_its_targets_and_writes_times():
    output = subprocess.check_output(COMMAND, text=True)
    record = json.loads((userspace.BUILD / "bench/traffic.json").read_text())
    assert "≥ 0.98x" in output.partition("## targets")[2]
    assert record["conditions"]["method"].startswith("Nanoseconds")
    assert {key.partition("/")[0] for key in record["results"]} == set(node.CONTENDERS)


def test_pods_are_started_and_removed_on_several_cpus():
    chosen = [Fleet("veth", way, 8, 4) for way in fleets.WAYS]
    results = node.measure(fleets.script(chosen), native=True)
    assert [results[f"{fleet}/start"]["count"] for fleet in chosen] == [8, 8]


def test_an_interrupted_run_clears_up():
    with subprocess.Popen(COMMAND, start_new_session=True) as run:
        while not Path("/sys/fs/cgroup/netiso/server").exists():
            assert run.poll() is None
            time.sleep(0.1)
        os.killpg(run.pid, signal.SIGINT)
    assert run.returncode == 128 + signal.SIGINT


def test_a_failed_run_clears_up():
    lines = [node.CONTENDERS["veth"].prepare, "bench-pod start veth 0 sleep infinity", "false"]
    with pytest.raises(ToolError, match="the benchmark failed"):
        node.measure(lines, native=True)


def test_a_host_whose_netiso_is_up_is_left_alone(capfd):
    (state := Path("/run/netiso")).mkdir()
    with pytest.raises(ToolError):
        node.measure(["true"], native=True)
    state.rmdir()
    assert "netiso is up" in capfd.readouterr().err
