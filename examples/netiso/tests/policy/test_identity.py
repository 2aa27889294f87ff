# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What counts as the program that a rule names."""

import mmap
import os
import shutil
import socket
import subprocess
from pathlib import Path
from socket import AF_INET, SOCK_STREAM

import pytest
from harness.command import failure
from harness.policies import DIAL, PYTHON, hand_over

STOWAWAY = Path(DIAL).parent.parent / "lib/libnetiso-stowaway.so"
BASH, SLEEP = os.path.realpath("/bin/bash"), os.path.realpath("/bin/sleep")
ALLOWED, REFUSED = {"tcp": "ok"}, {"tcp": "EPERM"}


@pytest.fixture
def target(peer, port):
    peer.server(AF_INET, SOCK_STREAM, (peer.ip4, port))
    return peer.ip4, port, "tcp"


@pytest.fixture
def named(pod, folder, port):
    """A program that a rule names, and that the test may spoil."""
    program = shutil.copy(DIAL, folder / f"named-{port}")
    pod.apply(egress=[{"binary": str(program)}])
    return program


def test_the_file_counts_and_not_what_it_is_called(pod, named, target, folder):
    link = folder / "by-another-name"
    link.symlink_to(named)
    assert pod.dial(*target, program=[link]) == ALLOWED
    assert pod.dial(*target, program=[BASH, "-c", f'exec -a other {named} "$@"', "-"]) == ALLOWED
    assert pod.dial(*target, program=[BASH, "-c", f'exec -a {named} {DIAL} "$@"', "-"]) == REFUSED
    assert pod.dial(*target, program=[shutil.copy2(named, folder / "copy")]) == REFUSED
    assert pod.dial(*target, program=["/lib64/ld-linux-x86-64.so.2", named]) == REFUSED


@pytest.mark.parametrize("command", ["cp -p {new} {named}", "mv {new} {named}"])
def test_a_file_put_in_its_place_is_another_program(pod, named, target, folder, command):
    new = shutil.copy2(named, folder / "new")
    assert pod.output(*command.format(new=new, named=named).split()) == (0, "")
    assert pod.dial(*target, program=[named]) == REFUSED
    pod.apply(egress=[{"binary": str(named)}])
    assert pod.dial(*target, program=[named]) == ALLOWED


def test_it_cannot_be_changed_through_a_mapping(pod, named):
    def map_for_writing(path):
        with open(path, "r+b") as file:
            mmap.mmap(file.fileno(), 0).close()

    assert pod(map_for_writing, str(named)) == "EPERM"
    assert pod.verdicts("operation") == [("tamper",)]


def test_the_loader_ignores_the_environment_for_it(pod, named, target):
    preload = ["env", f"LD_PRELOAD={STOWAWAY}"]
    assert pod.dial(*target, program=[*preload, DIAL]) == {"stowaway": "aboard"} | REFUSED
    assert pod.dial(*target, program=[*preload, named]) == ALLOWED


def test_with_a_library_newer_than_the_policy_it_is_no_program(pod, named, target, folder):
    preload = Path("/etc/ld.so.preload")
    preload.write_text(str(shutil.copy2(STOWAWAY, folder / "stowaway.so")))
    try:
        assert pod.dial(*target, program=[named]) == {"stowaway": "aboard"} | REFUSED
    finally:
        preload.unlink()
    assert pod.verdicts("binary", "doubt") == [(str(named), "new-code")]


def run_traced(command):
    ctypes = __import__("ctypes")
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        os.dup2(writer, 1)
        ctypes.CDLL(None).ptrace(0, 0, 0, 0)  # PTRACE_TRACEME
        os.execv(command[0], command)
    os.close(writer)
    os.waitpid(pid, 0)
    ctypes.CDLL(None).ptrace(17, pid, 0, 0)  # PTRACE_DETACH
    os.waitpid(pid, 0)
    return os.read(reader, 99)


def test_started_under_a_tracer_it_is_no_program(pod, named, target):
    assert pod(run_traced, [str(named), *map(str, target)]) == b"tcp=EPERM\n"
    assert pod.verdicts("doubt") == [("traced",)]


def test_its_memory_is_closed_to_the_rest_of_the_pod(pod):
    def open_memory():
        with subprocess.Popen([SLEEP, "1000"]) as child:
            try:
                open(f"/proc/{child.pid}/mem", "r+b").close()
            finally:
                child.kill()

    pod.apply(egress=[{"binary": DIAL}])
    assert pod(open_memory) is None
    pod.apply(egress=[{"binary": SLEEP}])
    assert pod(open_memory) == "EACCES"


def test_a_process_cannot_swap_its_executable(pod, named):
    def swap(path):
        ctypes = __import__("ctypes")
        # PR_SET_MM, PR_SET_MM_EXE_FILE
        ctypes.CDLL(None, use_errno=True).prctl(35, 13, os.open(path, os.O_RDONLY), 0, 0)
        return os.strerror(ctypes.get_errno())

    assert pod(swap, str(named)) == "Operation not permitted"
    assert pod.verdicts("operation") == [("tamper",)]


def test_a_fork_inherits_and_what_it_executes_does_not(pod, target):
    pod.apply(egress=[{"binary": BASH}])
    script = "exec 3<>/dev/tcp/$0/$1; (echo >&3 && echo fork); /bin/echo >&3; echo >&3 && echo own"
    status, text = pod.output(BASH, "-c", script, *map(str, target))
    assert (status, text.split("\n")) == (
        0,
        ["fork", "/bin/echo: write error: Operation not permitted", "own", ""],
    )
    assert pod.dial(*target, program=[BASH, "-c", f'{DIAL} "$@"; true', "-"]) == REFUSED


def test_a_connection_that_is_passed_on_is_judged_for_its_new_holder(pod, peer, target):
    def hand_to_echo(address):
        with socket.create_connection(address) as connection:
            echo = subprocess.run(
                ["/bin/echo"], stdout=connection, stderr=subprocess.DEVNULL, check=False
            )
            return echo.returncode, connection.send(b"x")

    pod.apply(egress=[{"binary": PYTHON}])
    assert pod(hand_to_echo, target[:2]) == (1, 1)
    pod.apply(egress=[{"binary": PYTHON}, {"cidr": peer.ip4}])
    assert pod(hand_to_echo, target[:2]) == (0, 1)


def test_an_accepted_connection_is_judged_for_its_new_holder_too(pod, peer):
    pod.apply(ingress=[{"binary": PYTHON}])
    listener = pod.socket(AF_INET)
    listener.listen()
    assert peer.socket(AF_INET).connect((pod.ip4, listener.getsockname()[1])) is None
    assert pod(hand_over, listener.accept()[0]) == (1, 1)
    assert pod.verdicts("operation", "binary") == [("ingress", os.path.realpath("/bin/echo"))]


def test_a_listener_that_is_older_than_the_rule_has_its_connections_judged(pod, peer, port):
    pod.apply(ingress=[{"ports": port}])
    listener = pod.server(AF_INET, SOCK_STREAM, (pod.ip4, port))
    pod.apply(ingress=[{"binary": PYTHON}])
    assert peer.socket(AF_INET).connect((pod.ip4, port)) is None
    assert pod(hand_over, listener.accept()[0]) == (1, 1)


def test_a_busy_flow_is_not_open_to_another_program(pod, peer, port):
    def race(address):
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.connect(address)
            with subprocess.Popen(["/bin/cat"], stdout=sock, **pipes) as cat:
                cat.stdin.write(b"x")
                cat.stdin.close()
                while cat.poll() is None:
                    sock.send(b"x")
                return cat.returncode

    pod.apply(egress=[{"binary": PYTHON}])
    peer.server(AF_INET, socket.SOCK_DGRAM, (peer.ip4, port))
    assert pod(race, (peer.ip4, port)) == 1


def test_a_datagram_is_answered_only_by_a_program_that_it_could_have_reached(pod, peer, port):
    pod.apply(ingress=[{"binary": PYTHON}])
    server = pod.server(AF_INET, socket.SOCK_DGRAM, (pod.ip4, port))
    peer.socket(AF_INET, socket.SOCK_DGRAM).sendto(b"x", (pod.ip4, port))
    server.connect(server.recvfrom(1)[1])
    assert pod(hand_over, server) == (1, 1)
    pod.apply(ingress=[{"binary": PYTHON}, {"ports": port}])
    assert pod(hand_over, server) == (0, 1)


def test_a_socket_that_its_first_send_bound_belongs_to_the_sender(pod, peer, port):
    pod.apply(egress=[{"ports": port}], ingress=[{"binary": PYTHON}])
    sock = pod.socket(AF_INET, socket.SOCK_DGRAM)
    sock.sendto(b"x", (peer.ip4, port))
    peer.socket(AF_INET, socket.SOCK_DGRAM).sendto(b"y", (pod.ip4, sock.getsockname()[1]))
    assert sock.recv(1) == b"y"


def test_a_binary_that_is_no_program_is_refused_with_its_line(pod, folder):
    script = folder / "script"
    script.write_text("#!/bin/sh\n")
    for path, cause in (script, "is a script"), (folder, "not a regular"), ("/none", "No such"):
        pod.file.write_text(f"egress:\n  - ports: 1\n  - binary: {path}\n")
        message = failure("policy", "apply", pod.name, pod.file)
        assert f"{pod.file}:3: binary: {path}" in message
        assert cause in message
