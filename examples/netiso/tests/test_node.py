# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""up, down, doctor and the agent, and what a kill leaves behind."""

import fcntl
import json
import os
import random
import select
import struct
import subprocess
import time
from pathlib import Path
from socket import AF_INET, SOCK_STREAM

import pytest
from harness import worlds
from harness.command import (
    PARENT,
    PINS,
    STATE,
    agent_pid,
    attempt,
    failure,
    holdings,
    inspect,
    kill_agent,
    map_size,
    netiso,
    start,
    wait_until,
)
from harness.traffic import reach

pytestmark = pytest.mark.usefixtures("no_node")


def ip(*arguments):
    return subprocess.check_output(["ip", *arguments], text=True)


def host_state():
    spaces = Path("/proc/net/port_spaces")
    return (
        ip("address"),
        ip("route", "show", "table", "all"),
        spaces.read_text() if spaces.exists() else "",
        Path("/proc/mounts").read_text(),
        Path("/proc/sys/net/ipv4/conf/lo/accept_local").read_text(),
        [path.exists() for path in (PARENT, PINS, STATE)],
    )


def test_down_leaves_the_host_as_up_found_it_and_tags_go_on():
    before = host_state()
    netiso("up")
    agent = os.pidfd_open(agent_pid())
    start("last")
    pod = inspect("last")
    assert "pod last is running" in failure("down")
    netiso("down", "--force")
    assert host_state() == before
    assert select.select([agent], [], [], 0)[0]
    assert "not up" in failure("run", "--", "true")
    netiso("down")

    netiso("up")
    start("next")
    assert inspect("next")["port_space"] > pod["port_space"]


@pytest.mark.parametrize(
    ("ranges", "cause"),
    [
        (["10.9.0.0"], "not a range"),
        (["10.9.0.0/1x"], "not a range"),
        (["10.9.0.0/31"], "from 8 to 30"),
        (["10.9.0.1/16"], "did you mean 10.9.0.0/16?"),
        (["127.9.0.0/16"], "cannot hold pods"),
        (["fe80::/64"], "cannot hold pods"),
        (["10.9.0.0/16", "10.9.3.0/24"], "10.9.3.0/24 overlaps 10.9.0.0/16"),
        ([f"10.{n}.0.0/16" for n in range(9)], "at most 8 ranges"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_range_is_named(ranges, cause):
    assert cause in failure("up", *(f"--pod-cidr={text}" for text in ranges))
    assert not STATE.exists()


def test_a_range_that_the_host_uses_is_refused():
    ip("link", "add", "taken0", "up", "type", "dummy")
    ip("address", "add", "10.244.7.1/24", "dev", "taken0")
    try:
        assert "10.244.0.0/16 overlaps the host's 10.244.7.0/24 on taken0" in failure("up")
        assert "overlaps the host's" in failure("up", "--pod-cidr=10.244.7.128/28")
        assert not STATE.exists()
    finally:
        ip("link", "del", "taken0")


def test_state_of_a_later_format_is_left_alone():
    STATE.mkdir()
    (STATE / "state").write_bytes(struct.pack("I", 2))
    for command in ["up"], ["down", "--force"], ["run", "true"]:
        assert "has format 2" in failure(*command)
    (STATE / "state").unlink()


def race(*commands):
    """Starts all at once. Returns each one's status and error."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(["netiso", *command], **quiet) for command in commands]
    errors = [process.communicate(timeout=300)[1] for process in processes]
    return sorted(zip((process.returncode for process in processes), errors, strict=True))


def test_addresses_are_safe_under_races_and_kills():
    netiso("up", "--pod-cidr=10.9.0.0/29")
    empty = holdings()
    detached = ["run", "--detach"]

    # Each ps sweeps, and must take nothing from a pod that is starting.
    results = race(*[[*detached, "sleep", "1000"], ["ps"]] * 8)
    assert results == [(0, "")] * 13 + [(125, "netiso: no address is free in 10.9.0.0/29\n")] * 3
    pods = json.loads(netiso("ps", "--json"))
    assert sorted(pod["addresses"] for pod in pods) == [[f"10.9.0.{n}"] for n in range(2, 7)]
    netiso("rm", *(pod["name"] for pod in pods))

    for claim in "--name=one", "--ip=10.9.0.6":
        results = race(*[[*detached, claim, "sleep", "1000"]] * 4)
        assert [status for status, _ in results] == [0, 125, 125, 125]
        netiso("rm", json.loads(netiso("ps", "--json"))[0]["name"])

    # With no agent, each start has to recover what the killed ones held.
    kill_agent()
    began = time.monotonic()
    netiso("run", "true")
    duration, chance = time.monotonic() - began, random.Random(1)
    for _ in range(30):
        with subprocess.Popen(["netiso", "run", "true"]) as victim:
            time.sleep(chance.uniform(0, duration))
            victim.kill()
    wait_until(lambda: attempt("run", "--ip=10.9.0.2", "true").returncode == 0)

    start("removed")
    (PARENT / "removed" / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (PARENT / "removed" / "cgroup.events").read_text())
    (PARENT / "removed").rmdir()

    wait_until(lambda: netiso("ps", "--json") == "[]\n" and holdings() == empty)
    assert (map_size("pods"), map_size("members")) == (0, 0)


def program_ids():
    show = ["bpftool", "-j", "prog", "show", "pinned"]
    paths = [PINS / "progs" / name for name in ("control", "answer_netlink", "wall_socket")]
    return {json.loads(subprocess.check_output([*show, path]))["id"] for path in paths}


def test_pods_keep_working_without_the_agent_and_through_an_upgrade(port):
    netiso("up")
    assert "agent is running" in netiso("doctor")
    with worlds.pods() as w:
        address = (w.a.addresses[AF_INET], port)
        server = w.a.server(AF_INET, SOCK_STREAM, ("", port))
        client = w.b.socket(AF_INET)
        client.connect(address)
        connection = server.accept()[0]

        def check():
            client.send(b"x")
            assert connection.recv(1) == b"x"
            assert reach(w.b, AF_INET, SOCK_STREAM, address, server) == w.b.addresses[AF_INET]
            assert w.a.output("hostname", "-I")[1].split()[0] == address[0]
            assert w.b.socket(AF_INET).bind(address) == "EADDRNOTAVAIL"

        kill_agent()
        check()
        ip("route", "del", "local", "fd00:10:244::/64", "dev", "lo", "table", "local")
        ip("address", "add", "10.244.7.1", "dev", "lo")
        done = attempt("doctor")
        ip("address", "del", "10.244.7.1/32", "dev", "lo")
        assert done.returncode == 1
        for problem in "agent is not running", "::/64 is not routed", "host's 10.244.7.1/32 on lo":
            assert problem in done.stderr

        old = program_ids()
        with subprocess.Popen(["netiso", "up", "--foreground"]) as foreground:
            wait_until(lambda: check() or agent_pid() == foreground.pid)
            assert not program_ids() & old
            check()
            netiso("doctor")
            foreground.terminate()
            assert foreground.wait(60) == 0
    netiso("down")


def test_up_recovers_from_a_killed_up_and_down_from_lost_pins():
    before = host_state()
    with subprocess.Popen(["netiso", "up", "--pod-cidr=10.9.0.0/24"]) as victim:
        wait_until(PINS.exists)
        victim.kill()
    if attempt("ps").returncode == 0:
        netiso("down")
    netiso("up")
    assert netiso("run", "hostname", "-I").startswith("10.244.0.2 ")

    subprocess.run(["rm", "-r", PINS], check=True)
    assert "netiso doctor" in failure("run", "true")
    netiso("down")
    assert host_state() == before


def test_no_pod_starts_under_a_parent_cgroup_that_was_made_again():
    netiso("up")
    PARENT.rmdir()
    assert "was removed" in failure("up")
    PARENT.mkdir()
    assert "was removed" in failure("up")
    assert "removed and made again" in failure("run", "--", "true")


def test_rm_and_down_get_past_commands_that_are_stuck():
    def stick(name):
        """A frozen pod, and an exec that holds its name's lock for as long as it is."""
        start(name)
        (PARENT / name / "cgroup.freeze").write_text("1")
        stuck = subprocess.Popen(["netiso", "exec", name, "--", "true"])
        wait_until(lambda: len((PARENT / name / "cgroup.procs").read_text().split()) == 2)
        return stuck

    netiso("up")
    with stick("one"), subprocess.Popen(["netiso", "rm", "--timeout=3600", "one"]) as patient:
        netiso("rm", "--timeout=0", "one")
        patient.wait(60)
    with stick("two"):
        netiso("down", "--force")


@pytest.mark.parametrize("wanted", ["--ip=10.244.0.77", "--publish=18077:80"])
def test_a_run_waits_for_an_ended_pod_that_another_process_is_reaping(wanted):
    netiso("up")
    start("ended", wanted)
    kill_agent()
    (PARENT / "ended" / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (PARENT / "ended" / "cgroup.events").read_text())

    name_hash = 0xCBF29CE484222325
    for byte in b"ended":
        name_hash = (name_hash ^ byte) * 0x100000001B3 % 2**64
    with (STATE / "state").open("r+") as state:
        fcntl.lockf(state, fcntl.LOCK_EX, 1, 1 + name_hash // 4)
        run = subprocess.Popen(["netiso", "run", "--name=next", wanted, "true"])
        waiting = Path(f"/proc/{run.pid}/wchan")
        wait_until(lambda: run.poll() is not None or "nanosleep" in waiting.read_text())
    assert run.wait(90) == 0


def test_a_start_that_is_tried_again_uses_up_one_tag():
    def tags_used():
        dump = ["bpftool", "-j", "map", "dump", "pinned", PINS / "maps" / "counters"]
        return json.loads(subprocess.check_output(dump))[0]["formatted"]["value"]["tags_used"]

    netiso("up")
    start("holder", "--ip=10.244.9.8")
    before = tags_used()
    assert "in use" in failure("run", "--ip=10.244.9.8", "true")
    assert tags_used() == before + 1
