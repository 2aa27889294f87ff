# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""netiso events, for the start and end of pods."""

import json
import os
import re
import signal
import subprocess
from datetime import UTC, datetime

from harness.command import agent_pid, attempt, events, failure, inspect, netiso, start


def follower():
    return subprocess.Popen(["netiso", "events", "--follow", "--json"], stdout=subprocess.PIPE)


def test_a_pod_starts_and_ends_with_its_addresses_and_the_time(node):
    before = datetime.now(UTC)
    start("noted")
    addresses = inspect("noted")["addresses"]
    netiso("rm", "noted")
    seen = events("noted")
    assert [(event["type"], event["addresses"]) for event in seen] == [
        ("start", addresses),
        ("end", addresses),
    ]
    started, ended = (datetime.fromisoformat(event["time"]) for event in seen)
    assert before < started < ended < datetime.now(UTC)
    line = rf"^\S+Z start pod=noted addresses={re.escape(','.join(addresses))}$"
    assert re.search(line, netiso("events"), re.MULTILINE)


def test_a_pod_that_is_refused_leaves_no_event(node):
    failure("run", "--name", "refused", "--ip", "192.0.2.1", "--", "true")
    assert events("refused") == []


def test_a_follower_ends_when_nobody_reads_its_output(node):
    done = subprocess.run("netiso events --follow | true", shell=True, check=False, timeout=120)
    assert done.returncode == 0


def test_followers_each_get_everything_with_no_agent_and_end_with_the_node(no_node):
    assert "not up" in failure("events")
    netiso("up")
    os.kill(agent_pid(), signal.SIGKILL)
    netiso("run", "--name", "early", "--", "true")
    with follower() as one, follower() as other:
        firsts = [reader.stdout.readline() for reader in (one, other)]
        assert attempt("run", "--name", "late", "--", "false").returncode == 1
        netiso("down")
        for first, reader in zip(firsts, (one, other), strict=True):
            seen = [json.loads(line) for line in (first, *reader.stdout)]
            assert [(event["type"], event["pod"]) for event in seen if "addresses" in event] == [
                ("start", "early"),
                ("end", "early"),
                ("start", "late"),
                ("end", "late"),
            ]
            assert reader.wait() == 0
