# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Pods with a policy."""

import contextlib
import json
import os
import shutil
import subprocess
import sys

from .command import events, netiso, start
from .place import Place

PYTHON = os.path.realpath(sys.executable)
DIAL = shutil.which("netiso-dial")
NODE = ("10.244.0.1", "fd00:10:244::1")


class Guarded(Place):
    """A pod whose policy a test can change. JSON is YAML, so a policy is given as keywords."""

    def __init__(self, name, number, folder, *options, **policy):
        self.file = folder / f"{name}.yaml"
        self.file.write_text(json.dumps(policy))
        self.ip4, self.ip6 = f"10.244.0.{number}", f"fd00:10:244::{number}"
        options = [f"--name={name}", f"--ip={self.ip4}", f"--ip={self.ip6}", *options]
        if policy:
            options.append(f"--policy={self.file}")
        super().__init__(name, ["netiso", "run", *options, "--"], (self.ip4, self.ip6))
        self.close_sockets()

    def apply(self, **policy):
        self.file.write_text(json.dumps(policy))
        netiso("policy", "apply", self.name, self.file)

    def verdicts(self, *keys):
        """Those keys of each verdict since the last policy was applied, with no repeats."""
        found = []
        for event in events(self.name):
            if event["type"] == "policy":
                found.append(tuple(event.get(key) for key in keys))
            elif event.get("reason") == "policy-applied":
                found.clear()
        return list(dict.fromkeys(found))

    def dial(self, address, port, *roads, program=(DIAL,)):
        status, text = self.output(*map(str, program), address, str(port), *roads)
        assert status == 0, text
        return dict(line.split("=") for line in text.splitlines())


def hand_over(sock):
    """The status of another program that sends on `sock`, and the result of sending again."""
    echo = subprocess.run(["/bin/echo"], stdout=sock, stderr=subprocess.DEVNULL, check=False)
    return echo.returncode, sock.send(b"x")


def counter(name, **labels):
    """The sum of the samples of `netiso metrics` that have those labels."""
    wanted = [f'{key}="{value}"' for key, value in labels.items()]
    samples = (line for line in netiso("metrics").splitlines() if line.startswith(name + "{"))
    return sum(int(line.split()[-1]) for line in samples if all(each in line for each in wanted))


@contextlib.contextmanager
def learn_and_enforce(name, folder, options, command, use):
    """Runs a server in alert mode, and then under what was learnt, which must refuse nothing.

    Gives the learnt policy while a third run is going.
    """

    def run(policy):
        (folder / f"{name}.yaml").write_text(policy)
        start(name, f"--policy={folder}/{name}.yaml", *options, command=command)
        use()

    run("mode: alert\nsockets: []\ncapabilities: []\nfiles: []\n")
    netiso("rm", "--timeout=120", name)
    policy = netiso("policy", "learn", name)
    assert "mode: enforce\n" in policy
    run(policy)
    assert counter("netiso_policy_verdicts_total", pod=name, verdict="allow") > 0
    netiso("rm", "--timeout=120", name)
    assert [event for event in events(name) if event.get("verdict") == "deny"] == []
    run(policy)
    yield policy
    netiso("rm", "--timeout=120", name)
