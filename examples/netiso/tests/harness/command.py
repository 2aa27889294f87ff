# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Running netiso as a user does."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

PARENT = Path("/sys/fs/cgroup/netiso")
PINS = Path("/sys/fs/bpf/netiso")
STATE = Path("/run/netiso")
TIMEOUT = 300


def attempt(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": TIMEOUT, **options}
    return subprocess.run(["netiso", *arguments], check=False, **options)


def netiso(*arguments, **options):
    """The output of a command that must succeed and have nothing to complain of."""
    done = attempt(*arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def failure(*arguments, **options):
    """The message of a command that netiso must refuse."""
    done = attempt(*arguments, **options)
    assert (done.returncode, done.stdout) == (125, "")
    assert done.stderr.startswith("netiso: ")
    return done.stderr


def start(name, *options, command=("sleep", "1000")):
    assert netiso("run", "--detach", "--name", name, *options, "--", *command) == name + "\n"


def inspect(name):
    return json.loads(netiso("inspect", "--json", name))


def events(pod):
    every = map(json.loads, netiso("events", "--json").splitlines())
    return [event for event in every if event.get("pod") == pod]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def map_size(name):
    dump = ["bpftool", "-j", "map", "dump", "pinned", PINS / "maps" / name]
    return len(json.loads(subprocess.check_output(dump)))


def holdings():
    """What pods hold on the node: cgroups, and addresses in the kernel's table."""
    cgroups = sorted(path.name for path in PARENT.iterdir() if path.is_dir())
    table = Path("/proc/net/port_spaces").read_text().splitlines()
    return cgroups, sorted(line for line in table if not line.startswith("border"))


def agent_pid():
    """The holder of the first byte of the state file, or None."""
    inode = (STATE / "state").stat().st_ino
    for line in Path("/proc/locks").read_text().splitlines():
        *_, pid, file, first, last = line.split()
        if file.endswith(f":{inode}") and (first, last) == ("0", "0"):
            return int(pid)
    return None


def kill_agent():
    os.kill(agent_pid(), signal.SIGKILL)
    wait_until(lambda: not agent_pid())
