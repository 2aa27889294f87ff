# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Applying, upgrading and clearing policies, and their events under a flood."""

import json
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

from harness.command import agent_pid, attempt, events, failure, holdings, netiso, wait_until
from harness.policies import NODE, Guarded, counter

PINS = Path("/sys/fs/bpf/netiso-policy")
LINKS = Path("/sys/fs/bpf/netiso-policy-links")
LSM_LINKS = Path("/sys/fs/bpf/netiso-policy-lsm")


def entries(name):
    dump = ["bpftool", "-j", "map", "dump", "pinned", PINS / "maps" / name]
    return len(json.loads(subprocess.check_output(dump)))


def test_a_policy_holds_with_no_agent_through_an_upgrade_and_leaves_nothing(no_node, folder, port):
    def attempts():
        return [pod.socket(AF_INET).connect((NODE[0], each)) for each in (port, port + 1)]

    netiso("up")
    with Guarded("late", 22, folder) as pod:
        assert "has no policy" in failure("policy", "show", "late")
        assert not PINS.exists()
        os.kill(agent_pid(), signal.SIGKILL)
        pod.apply(egress=[{"ports": port}])
        assert attempts() == ["ECONNREFUSED", "EPERM"]
        links = [*(PINS / "links").iterdir(), *LSM_LINKS.iterdir()]
        assert not links, "nothing runs for the host's tasks"
        netiso("up")
        assert attempts() == ["ECONNREFUSED", "EPERM"]
        assert netiso("policy", "show", "late") == pod.file.read_text()
        netiso("doctor")
        [link] = LINKS.glob("*-policy_bind")
        subprocess.run(["bpftool", "link", "detach", "pinned", link], check=True)
        assert "pod late has lost a program of its policy" in attempt("doctor").stderr
    wait_until(lambda: not list(LINKS.iterdir()))
    assert [entries(name) for name in ("governed", "tables", "tries", "sources")] == [0] * 4
    netiso("down")
    assert not PINS.exists()
    assert not LINKS.exists()
    assert not LSM_LINKS.exists()


def test_a_bad_file_changes_nothing(pod, peer, port, folder):
    pod.apply(egress=[{"ports": port}])
    good, before = pod.file.read_text(), holdings()
    bad = folder / "bad.yaml"
    for text in "default: allow\negres: []\n", "default: allow\negress: [{binary: /none}]\n":
        bad.write_text(text)
        assert f"{bad}:2: " in failure("policy", "apply", pod.name, bad)
        assert f"{bad}:2: " in failure("run", "--policy", bad, "--", "echo", "ran")
    assert pod.socket(AF_INET).connect((peer.ip4, port + 1)) == "EPERM"
    assert (netiso("policy", "show", pod.name), holdings()) == (good, before)
    assert "no pod named absent" in failure("policy", "apply", "absent", pod.file)
    assert "given twice" in failure("run", "--policy", pod.file, "--policy", pod.file, "--", "true")


def dial_until(stop, address, ports):
    seen = set()
    while not os.path.exists(stop):
        for port in ports:
            with socket.socket() as sock:
                seen.add((port, os.strerror(sock.connect_ex((address, port)))))
    return sorted(seen)


def test_no_call_sees_half_of_an_update(pod, peer, port, folder):
    """The two policies agree on both ports, and any mixture of them would not."""
    policies = [
        {"default": "deny", "egress": [{"ports": port}]},
        {"default": "allow", "egress": [{"ports": port + 1, "action": "deny"}]},
    ]
    pod.apply(**policies[1])

    def alternate():
        try:
            for n in range(6):
                pod.apply(**policies[n % 2])
        finally:
            (folder / "stop").touch()

    (changer := threading.Thread(target=alternate)).start()
    seen = pod(dial_until, str(folder / "stop"), peer.ip4, [port, port + 1])
    changer.join()
    assert seen == [(port, "Connection refused"), (port + 1, "Operation not permitted")]


def test_a_connection_outlives_the_policy_that_allowed_it(pod, peer, port):
    pod.apply(default="allow")
    listener = peer.server(AF_INET, SOCK_STREAM, (peer.ip4, port))
    client = pod.socket(AF_INET)
    client.connect((peer.ip4, port))
    pod.apply(default="deny")
    client.send(b"x")
    assert listener.accept()[0].recv(1) == b"x"


def flood(address, count):
    sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    refused = 0
    for _ in range(count):
        try:
            sock.sendto(b"x", address)
        except PermissionError:
            refused += 1
    return refused


def test_a_flood_hides_no_other_pods_events_and_its_losses_are_counted(node, folder, port):
    with (
        Guarded("quiet", 23, folder, default="deny") as quiet,
        Guarded("loud", 24, folder, default="deny") as loud,
    ):
        assert quiet.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (NODE[0], port)) == "EPERM"
        assert loud(flood, (NODE[0], port), 7000) == 7000
        assert counter("netiso_policy_verdicts_total", pod="loud", verdict="deny") == 7000
        every = [json.loads(line) for line in netiso("events", "--json").splitlines()]
    verdicts = [event["pod"] for event in every if event["type"] == "policy"]
    assert verdicts.count("quiet") == 1
    [lost] = [event for event in every if event["type"] == "lost"]
    assert (lost["source"], lost["count"] + verdicts.count("loud") >= 7000) == ("floods", True)
    assert lost["count"] == counter("netiso_events_overwritten_total", source="floods")


def test_text_that_a_pod_chose_stays_text(node, folder):
    name = b'\x1b[2J\n" pod=other \xff\\'
    os.mknod(bytes(folder) + b"/" + name)
    rules = [{"path": "/usr", "access": ["read", "execute"]}, {"path": "/etc", "access": "read"}]
    (folder / "odd.yaml").write_text(json.dumps({"files": rules}))
    command = ["run", "--name=odd", f"--policy={folder}/odd.yaml", "--", "cat"]
    attempt(*command, bytes(folder) + b"/" + name, errors="replace")
    [event] = [event for event in events("odd") if event["type"] == "policy"]
    assert event["path"] == rf'{folder}/\x1b[2J\x0a" pod=other \xff\x5c'
    assert rf'path="{folder}/\x1b[2J\x0a\x22 pod=other \xff\x5c" access=read' in netiso("events")
