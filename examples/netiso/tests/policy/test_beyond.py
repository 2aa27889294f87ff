# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Rules hold in the pod's view where the node translates addresses and ports."""

import socket
import subprocess
from pathlib import Path
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness.command import wait_until
from harness.outside import ROUTER, SECOND_UPLINK, UPLINK, call
from harness.policies import NODE, Guarded


@pytest.fixture(scope="module")
def public(router, folder):
    ports = [
        f"--publish={UPLINK[AF_INET]}:18080:80/udp",
        f"--publish={SECOND_UPLINK[AF_INET]}:18080:81/udp",
        "--publish=18080:80",
    ]
    with Guarded("public", 25, folder, "--tenant=green", *ports) as pod:
        yield pod


def test_the_outside_is_judged_by_its_own_addresses_and_the_pods_own_ports(public, router, port):
    public.apply(
        egress=[{"cidr": address, "ports": port} for address in ROUTER.values()],
        ingress=[{"cidr": ROUTER[AF_INET], "ports": 80}],
    )
    for kind in SOCK_STREAM, SOCK_DGRAM:
        for family in AF_INET, AF_INET6:
            server = router.server(family, kind, (ROUTER[family], port))
            assert call(public, family, kind, (ROUTER[family], port), server) == UPLINK[family]
        server = public.server(AF_INET, kind, ("", 80))
        assert call(router, AF_INET, kind, (UPLINK[AF_INET], 18080), server) == ROUTER[AF_INET]

    closed = public.server(AF_INET, SOCK_DGRAM, ("", 81))
    router.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (SECOND_UPLINK[AF_INET], 18080))
    assert public.socket(AF_INET).connect((ROUTER[AF_INET], port + 1)) == "EPERM"
    assert not closed.has_input()
    assert sorted(public.verdicts("operation", "local", "local_port", "peer")) == [
        ("egress", None, None, ROUTER[AF_INET]),
        ("ingress", public.ip4, 81, ROUTER[AF_INET]),
    ]


def test_a_resolver_on_the_hosts_loopback_opens_addresses(public, router, port):
    def read_conf():
        with open("/etc/resolv.conf") as file:
            return file.read()

    conf = Path("/etc/resolv.conf")
    before = conf.read_text()
    dnsmasq = ["dnsmasq", "-kRh", "-C/dev/null", "-x/run/dnsmasq.pid", "-z", "-a127.0.0.53"]
    server = router.server(AF_INET, SOCK_STREAM, (ROUTER[AF_INET], port))
    with subprocess.Popen([*dnsmasq, f"-A/out.test/{ROUTER[AF_INET]}"]) as resolver:
        try:
            conf.write_text("nameserver 127.0.0.53\noptions edns0\n")
            wait_until(lambda: public(read_conf) == f"nameserver {NODE[0]}\noptions edns0\n")
            wait_until(Path("/run/dnsmasq.pid").exists)
            public.apply(egress=[{"fqdn": "out.test"}])
            assert public.socket(AF_INET).connect((ROUTER[AF_INET], port)) == "EPERM"
            address = public(lambda name: socket.gethostbyname(name + "."), "out.test")
            assert call(public, AF_INET, SOCK_STREAM, (address, port), server) == UPLINK[AF_INET]
        finally:
            resolver.terminate()
            conf.write_text(before)
