# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Unmodified servers, each in two pods at once on its default port."""

import contextlib
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from socket import AF_INET, SOCK_STREAM

import pytest
from harness.command import netiso, wait_until

BUILT = Path(os.environ["PROGRAMS"])
POSTGRESQL = Path("/usr/lib/postgresql/15/bin")


@pytest.fixture
def serve(pods):
    """Starts a command in each pod. `command` takes the pod's name."""
    with contextlib.ExitStack() as stack:

        def start(command, *options, **pipes):
            servers = {}
            for place in pods.a, pods.b:
                line = ["netiso", "exec", *options, place.name, "--", *command(place.name)]
                servers[place] = stack.enter_context(subprocess.Popen(line, cwd="/", **pipes))
                stack.callback(servers[place].terminate)
            return servers

        yield start


def pairs(pods):
    """Each pod as the caller, with the other and the other's addresses."""
    return [
        (pods.a, pods.b, *pods.b.addresses.values()),
        (pods.b, pods.a, *pods.a.addresses.values()),
    ]


def answer(place, *command):
    """The output of a client, once its server is there."""

    def attempt():
        status, text = place.output(*map(str, command))
        print(text)
        return status == 0 and text

    return wait_until(attempt).strip()


HELLO = {
    "musl": [BUILT / "musl"],
    "i386": [BUILT / "i386"],
    "io_uring": [BUILT / "io_uring"],
    "go": [BUILT / "go"],
    "python": [sys.executable, "-I", Path(__file__).with_name("hello.py")],
    "node": ["node", Path(__file__).with_name("hello.js")],
    "java": ["java", "-Xint", "-cp", BUILT, "Hello"],
}


@pytest.mark.parametrize("runtime", HELLO)
def test_a_runtime_lists_the_pods_interfaces_and_sees_its_client(pods, serve, runtime):
    servers = serve(lambda _: HELLO[runtime], stdout=subprocess.PIPE, text=True)
    for place, server in servers.items():
        listed = sorted(server.stdout.readline() for _ in range(3))
        assert listed == [f"eth0 {place.addresses[AF_INET]}\n", "lo 127.0.0.1\n", "ready\n"]
    for caller, callee, address, _ in pairs(pods):
        client = caller.socket(AF_INET)
        assert client.connect((address, 7000)) is None
        client.settimeout(120)
        assert client.recv(64).decode() == caller.addresses[AF_INET]
        if runtime in ("musl", "i386", "io_uring"):
            assert (client.send(b"echo"), client.recv(64)) == (4, b"echo")
        # A reset leaves no TIME_WAIT on the port that the next runtime binds.
        client.setsockopt(1, 13, b"\1\0\0\0\0\0\0\0")
        client.close()
        assert servers[callee].wait(120) == 0


def test_redis(pods, serve):
    serve(
        lambda name: [
            "redis-server",
            "--protected-mode",
            "no",
            "--save",
            "",
            "--syslog-ident",
            name,
        ]
    )
    for caller, callee, ipv4, ipv6 in pairs(pods):
        ask = ["config", "get", "syslog-ident"]
        for address, owner in (ipv4, callee), (ipv6, callee), ("localhost", caller):
            assert answer(caller, "redis-cli", "-h", address, *ask).split()[1] == owner.name


def test_iperf3(pods, serve):
    serve(lambda _: ["iperf3", "--server"])
    for caller, _, *addresses in pairs(pods):
        for address, own, options in zip(
            addresses, caller.addresses.values(), ([], ["-u"]), strict=True
        ):
            command = [
                "iperf3",
                "--json",
                "--get-server-output",
                "-n",
                "100K",
                "-c",
                address,
                *options,
            ]
            wait_until(lambda c=caller: ":5201" in c.output("ss", "-tln")[1])
            report = json.loads(answer(caller, *command))
            assert f"Accepted connection from {own}," in report["server_output_text"]


def test_dnsmasq_and_dig(pods, serve):
    options = ["--keep-in-foreground", "--conf-file=/dev/null", "--no-resolv", "--pid-file="]
    # Naming an interface makes dnsmasq judge each query by its IP_PKTINFO.
    serve(lambda name: ["dnsmasq", *options, "--interface=eth0", f"--txt-record=who.test,{name}"])
    for caller, callee, ipv4, ipv6 in pairs(pods):
        for server, owner in (
            ([f"@{ipv4}"], callee),
            ([f"@{ipv6}", "+tcp"], callee),
            (["@127.0.0.1"], caller),
        ):
            assert answer(caller, "dig", "+short", *server, "who.test", "TXT") == f'"{owner.name}"'


def test_sshd(pods, serve, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    Path("/run/sshd").mkdir(exist_ok=True)
    options = [
        f"-oAuthorizedKeysFile={key}.pub",
        "-oStrictModes=no",
        "-oPidFile=none",
        "-oUsePAM=yes",
    ]
    serve(lambda _: ["/usr/sbin/sshd", "-De", "-f/dev/null", "-h", key, *options])
    ssh = [
        "ssh",
        "-qF/dev/null",
        "-i",
        key,
        "-oStrictHostKeyChecking=no",
        "-oUserKnownHostsFile=/dev/null",
    ]
    for caller, callee, ipv4, _ in pairs(pods):
        words = (
            answer(caller, *ssh, ipv4, "echo $SSH_CONNECTION $(hostname)").splitlines()[-1].split()
        )
        assert words[:1] + words[2:] == [caller.addresses[AF_INET], ipv4, "22", callee.name]


def test_postgresql(pods, serve):
    root = Path("/run/netiso-test-postgresql")
    root.mkdir()
    shutil.chown(root, "nobody")
    initdb = [POSTGRESQL / "initdb", "--no-sync", "--no-locale", "-A", "trust", root / "a"]
    subprocess.run(initdb, user="nobody", cwd="/", check=True)
    (root / "a" / "pg_hba.conf").write_text("host all all samenet trust\n")
    subprocess.run(["cp", "-a", root / "a", root / "b"], check=True)
    options = ["-h", "*", "-k", "", "-c", "fsync=off"]
    serve(
        lambda name: [
            POSTGRESQL / "postgres",
            "-D",
            root / name,
            *options,
            f"--cluster_name={name}",
        ],
        "--user=nobody",
    )
    query = "select current_setting('cluster_name'), inet_client_addr()"
    for caller, callee, *addresses in pairs(pods):
        for address, own in zip(addresses, caller.addresses.values(), strict=True):
            psql = [POSTGRESQL / "psql", "-XAt", "-h", address, "-U", "nobody", "postgres"]
            assert answer(caller, *psql, "-c", query) == f"{callee.name}|{own}"


def test_the_usual_tools_show_each_pod_itself(pods):
    for place in pods.places:
        place.server(AF_INET, SOCK_STREAM, (place.addresses[AF_INET], 7001))
    for place, other, *_ in pairs(pods):
        own = place.addresses[AF_INET]
        for command in "ip addr", "ip route", "ss -tln", "netstat -tln", "ifconfig", "hostname -I":
            text = answer(place, *command.split())
            assert (own in text, other.addresses[AF_INET] in text) == (True, False)
        assert answer(place, "hostname") == place.name
        assert own in answer(place, "hostname", "-i").split()


def test_ping(pods):
    # Debian's file asks for this, but the guest may not see the host's attributes.
    ping = shutil.copy(shutil.which("ping"), "/run/netiso-test-ping")
    os.setxattr(ping, "security.capability", struct.pack("5I", 0x2000001, 1 << 13, 0, 0, 0))
    for caller, _, ipv4, ipv6 in pairs(pods):
        for address in ipv4, ipv6, "127.0.0.1", "::1":
            assert f"64 bytes from {address}:" in answer(caller, ping, "-nc1", address)
    assert "1 received" in answer(pods.a, ping, "-nc1", "-I", "eth0", pods.b.addresses[AF_INET])
    assert "1 received" in netiso("exec", "--user=nobody", "a", "--", ping, "-nc1", "::1", cwd="/")
    assert "Unreachable" in pods.a.output(ping, "-nc1", "10.244.200.99")[1]
