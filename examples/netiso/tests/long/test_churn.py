# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Pods start and end under traffic, on few addresses, while the agent is killed at random."""

import concurrent.futures
import os
import random
import signal
import socket
import subprocess
import threading

import pytest
from harness.command import agent_pid, holdings, map_size, netiso, wait_until

PODS = int(os.environ.get("NETISO_PODS", "2000"))
WORKERS = 4


def greeting(address):
    try:
        with socket.create_connection((address, 7000), timeout=60) as connection:
            return connection.makefile().read()
    except OSError:
        return None


def one_life(number, address):
    """Returns what the pod at `address` said."""
    name = f"churn{number}"
    command = ["busybox", "nc", "-l", "-p", "7000", "-e", "busybox", "echo", name]
    detach = ["--detach"] if number % 2 else []
    line = ["netiso", "run", *detach, "--name", name, "--ip", address, "--", *command]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as run:
        heard = wait_until(lambda: greeting(address))
        assert run.wait(90) == 0
    return heard


def work(worker, done):
    for number in range(worker, PODS, WORKERS):
        if done.is_set():
            return
        assert one_life(number, f"10.9.0.{2 + worker}") == f"churn{number}\n"
        events = f"/sys/fs/cgroup/netiso/churn{number}/cgroup.events"
        wait_until(lambda events=events: has_ended(events))


def has_ended(events):
    try:
        with open(events) as file:
            return "populated 0" in file.read()
    except OSError:
        return True


@pytest.mark.usefixtures("no_node")
def test_no_connection_is_misdelivered_and_nothing_is_left():
    netiso("up", "--pod-cidr=10.9.0.0/29")
    empty, done, chance = holdings(), threading.Event(), random.Random(1)

    def harass():
        while not done.wait(chance.uniform(0, 20)):
            os.kill(agent_pid(), signal.SIGKILL)
            done.wait(chance.uniform(0, 20))
            netiso("up")

    with (
        socket.create_server(("", 7000)) as hosts,
        concurrent.futures.ThreadPoolExecutor(WORKERS + 1) as pool,
    ):
        harasser = pool.submit(harass)
        try:
            workers = [pool.submit(work, worker, done) for worker in range(WORKERS)]
            for worker in concurrent.futures.as_completed(workers):
                worker.result()
        finally:
            done.set()
        harasser.result()
        hosts.setblocking(False)
        with pytest.raises(BlockingIOError):
            hosts.accept()
    wait_until(lambda: holdings() == empty)
    assert (map_size("pods"), map_size("members")) == (0, 0)
