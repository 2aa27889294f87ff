# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What the edge promises beyond the reference: published ports, the resolver, firewalls."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness import outside
from harness.command import failure, holdings, inspect, netiso, start, wait_until
from harness.outside import (
    PUBLISHED,
    RESOLV_CONF,
    ROUTER,
    UPLINK,
    call,
    converse,
    firewall,
    pod,
    resolv_conf,
)
from harness.traffic import ANY, LOOPBACK, families, kinds, refusal

RESERVED = Path("/proc/sys/net/ipv4/ip_local_reserved_ports")
PASSING = ("10.244.201.20", "fd00:10:244::b:20")


@pytest.fixture(scope="module")
def shared_world(node):
    with outside.pods_and_a_stranger(PASSING) as world:
        yield world


@pytest.fixture
def w(shared_world):
    yield shared_world
    shared_world.close_sockets()


@families
@kinds
def test_the_host_and_every_pod_reach_a_published_port(w, family, kind):
    server = outside.published_server(w, family, kind)
    node = w.host.addresses[family]
    nobody = "10.244.0.0" if family == AF_INET else "fd00:10:244::"
    for caller, address, seen in [
        (w.host, LOOPBACK[family], node),
        (w.client, UPLINK[family], w.client.addresses[family]),
        (w.web, node, w.web.addresses[family]),
        (w.red, UPLINK[family], nobody),
        (w.red, node, nobody),
    ]:
        assert call(caller, family, kind, (address, PUBLISHED), server) == seen
    for address in LOOPBACK[family], w.web.addresses[family]:
        assert refusal(w.client, family, kind, (address, PUBLISHED)) == "ECONNREFUSED"


@kinds
def test_the_host_cannot_take_a_published_port_but_a_pod_has_its_own(w, kind):
    taken = [(AF_INET, "0.0.0.0"), (AF_INET, "127.0.0.1"), (AF_INET6, "::1")]
    for family, address in *taken, (AF_INET6, "::"), (AF_INET6, "::ffff:127.0.0.1"):
        sock = w.host.socket(family, kind)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        assert sock.bind((address, PUBLISHED)) == "EADDRINUSE"
    w.client.server(AF_INET, kind, ("", PUBLISHED))


def test_a_port_published_at_one_address_is_there_alone_and_goes_with_its_pod(w, port):
    with pod("brief", f"--publish=127.0.0.1:{port}:80", addresses=PASSING) as brief:
        server = brief.server(AF_INET, SOCK_STREAM, ("", 80))
        assert inspect("brief")["published"] == [f"127.0.0.1:{port}:80/tcp"]
        call(w.host, AF_INET, SOCK_STREAM, ("127.0.0.1", port), server)
        for caller in w.router, w.client, w.host:
            assert refusal(caller, AF_INET, SOCK_STREAM, (UPLINK[AF_INET], port)) == "ECONNREFUSED"
        for family in AF_INET, AF_INET6:
            assert w.host.socket(family).bind((ANY[family], port)) == "EADDRINUSE"
        for family, kind in (AF_INET6, SOCK_STREAM), (AF_INET, SOCK_DGRAM):
            w.host.server(family, kind, (ANY[family], port))
    server = w.host.server(AF_INET, SOCK_STREAM, ("", port))
    assert call(w.host, AF_INET, SOCK_STREAM, ("127.0.0.1", port), server) == "127.0.0.1"


def test_a_taken_port_is_an_error_that_leaves_nothing(w, port):
    w.host.server(AF_INET6, SOCK_DGRAM, ("::1", port + 1))
    before = holdings()
    for second, cause in [
        (f"{port + 1}:53/UDP", f"[::]:{port + 1}/udp: the host is using that port"),
        (f"127.0.0.1:{PUBLISHED}:80", f"pod web has published 0.0.0.0:{PUBLISHED}/tcp"),
        (f"{port}:81", "pod twice has published"),
        ("203.0.113.99:80:80", "the host has no such address"),
        (f"{PASSING[0]}:80:80", "the host has no such address"),
    ]:
        ports = f"--publish={port}:80", f"--publish={second}"
        assert cause in failure("run", "--name=twice", *ports, "true")
    assert "no address of that family" in failure(
        "run", "--ip=10.244.201.99", "--publish=[::1]:80:80", "true"
    )
    assert holdings() == before
    w.host.server(AF_INET, SOCK_STREAM, ("", port))


def test_a_malformed_publication_names_its_fault():
    for text, cause in {
        "80": "expected [ADDR:]HOST:POD",
        "0:80": '"0" is not a port',
        "80:65536": '"65536" is not a port',
        "80:+80": '"+80" is not a port',
        ":80": '"" is not a port',
        "80:80/sctp": "tcp or udp",
        "::1:80:80": "brackets",
        "localhost:80:80": "not an IP address",
        "224.0.0.1:80:80/udp": "multicast",
        "1" * 300 + ":80": "expected",
    }.items():
        assert cause in failure("run", f"--publish={text}", "true")


def test_ephemeral_ports_that_the_edge_uses_are_reserved_until_down(no_node):
    ephemeral = RESERVED.with_name("ip_local_port_range")
    usual = ephemeral.read_text()
    RESERVED.write_text("50000-50001\n")
    ephemeral.write_text("32768 62000")
    try:
        netiso("up")
        start("vpn", "--publish=51820:51820/udp", "--publish=50000:80", "--publish=8080:80")
        assert RESERVED.read_text() == "50000-50001,51820,61000-62000\n"
        netiso("down", "--force")
        assert RESERVED.read_text() == "50000-50001\n"
        assert not list(Path("/sys/fs/bpf").glob("netiso*"))
    finally:
        RESERVED.write_text("\n")
        ephemeral.write_text(usual)


def test_names_resolve_through_a_resolver_on_the_hosts_loopback(w):
    dnsmasq = "dnsmasq -kRh -C/dev/null -x/run/dnsmasq.pid -z -a127.0.0.53 -A/x.test/192.0.2.7"
    with (
        subprocess.Popen(dnsmasq.split()) as server,
        contextlib.ExitStack() as stack,
    ):
        stack.callback(server.terminate)
        wait_until(lambda: w.host.socket(AF_INET).connect(("127.0.0.53", 53)) is None)
        for option in "edns0", "use-vc":
            text = f"nameserver {{}}\noptions {option}\n"
            with resolv_conf(w.client, text.format("127.0.0.53"), text.format("10.244.0.1")):
                for place in w.client, w.red:
                    assert place(lambda: socket.gethostbyname("x.test")) == "192.0.2.7"


@families
@kinds
def test_the_resolver_is_all_that_a_pod_reaches_of_the_hosts_loopback(w, family, kind, port):
    messy = (
        "\ufeffnameserver\t127.0.0.1 # ours\r\n\r\n; note\r\nnameserver 127.0.0.2\r\n"
        "nameserver ::1\r\nnameserver 192.0.2.53\r\nsearch x.test"
    )
    clean = (
        "nameserver 10.244.0.1\nnameserver fd00:10:244::1\nnameserver 192.0.2.53\nsearch x.test\n"
    )
    resolver, other = (w.host.server(family, kind, (LOOPBACK[family], n)) for n in (53, port))
    node = w.host.addresses[family]
    with resolv_conf(w.client, messy, clean):
        for place in w.client, w.red:
            assert call(place, family, kind, (node, 53), resolver) == LOOPBACK[family]
            for address in (node, port), (LOOPBACK[family], 53), (UPLINK[family], 53):
                assert refusal(place, family, kind, address) == "ECONNREFUSED"
    assert not other.has_input()


def test_a_pod_cannot_save_its_resolv_conf_as_the_hosts(w, tmp_path):
    target = tmp_path / "stub.conf"
    target.write_text("nameserver 127.0.0.53\nsearch linked.test\n")
    with resolv_conf(w.client, "nameserver 127.0.0.53\n", "nameserver 10.244.0.1\n"):
        assert w.client.output("sed", "-i", "s/x/y/", str(RESOLV_CONF))[0] != 0
        RESOLV_CONF.unlink()
        RESOLV_CONF.symlink_to(target)
        wait_until(lambda: "10.244.0.1\nsearch" in w.client.output("cat", str(RESOLV_CONF))[1])
        for path in RESOLV_CONF, target:
            assert w.client(os.unlink, str(path)) == "EROFS"
            assert w.client(os.open, str(path), os.O_WRONLY) == "EROFS"


def test_a_flow_follows_the_host_to_a_new_address(w, port):
    def route_from(source):
        ip = f"ip route replace {ROUTER[AF_INET]} dev uplink src {source}"
        outside.configure(w.host, f"ip address add {source}/32 dev uplink; {ip}")

    def source_seen():
        client.send(b"x")
        return server.recvfrom(1)[1][0]

    server = w.router.server(AF_INET, SOCK_DGRAM, ("", port))
    client = w.client.socket(AF_INET, SOCK_DGRAM)
    client.connect((ROUTER[AF_INET], port))
    route_from("203.0.113.50")
    assert source_seen() == "203.0.113.50"
    outside.configure(w.host, "ip address del 203.0.113.50/32 dev uplink")
    wait_until(lambda: source_seen() == UPLINK[AF_INET])


def test_answers_to_netfilters_masquerade_never_reach_a_pod(w, port):
    server = w.router.server(AF_INET, SOCK_DGRAM, ("", port))
    client, address = w.client.socket(AF_INET, SOCK_DGRAM), (ROUTER[AF_INET], port)
    ip, number = translated = converse(client, address, server, SOCK_DGRAM)
    rule = f"udp sport {port} snat ip to {ip}:{number}"
    with firewall(f"chain nat {{ type nat hook postrouting priority 100; {rule}; }}"):
        other = w.host.server(AF_INET, SOCK_DGRAM, ("", port))
        assert converse(other, address, server, SOCK_DGRAM) == translated
        assert converse(client, address, server, SOCK_DGRAM) != translated


@pytest.mark.parametrize("choice", ["", ":60000-65535 fully-random"])
def test_netfilters_masquerade_keeps_off_the_edges_ports(w, port, choice):
    server = w.router.server(AF_INET, SOCK_DGRAM, ("", port))
    rule = f"udp dport {port} snat ip to {outside.SECOND_UPLINK[AF_INET]}{choice}"
    with firewall(f"chain nat {{ type nat hook postrouting priority 100; {rule}; }}"):
        for own in range(62000, 62005):
            client = w.host.server(AF_INET, SOCK_DGRAM, ("", own))
            assert converse(client, (ROUTER[AF_INET], port), server, SOCK_DGRAM)[1] < 61000


@families
def test_no_pod_can_use_anothers_way_back(w, family, port):
    server = w.router.server(family, SOCK_DGRAM, (ANY[family], port))
    client = w.client.socket(family, SOCK_DGRAM)
    client.sendto(b"x", (ROUTER[family], port))
    translated = server.recvfrom(1)[1][:2]
    for place in w.web, w.red:
        sock = place.server(family, SOCK_DGRAM, (ANY[family], port))
        assert (sock.connect(translated), sock.send(b"y")) == (None, 1)
        assert sock.recv(1) == "ECONNREFUSED"
    assert not client.has_input()


@pytest.mark.parametrize("tenant", ["default", "blue"])
def test_a_reused_address_inherits_no_flow(w, tenant, port):
    server = w.router.server(AF_INET, SOCK_DGRAM, ("", port))
    with pod("first", f"--tenant={tenant}", addresses=PASSING) as first:
        sock = first.server(AF_INET, SOCK_DGRAM, ("", port))
        translated = converse(sock, (ROUTER[AF_INET], port), server, SOCK_DGRAM)
    with pod("second", f"--tenant={tenant}", addresses=PASSING) as second:
        sock = second.server(AF_INET, SOCK_DGRAM, ("", port))
        assert (server.connect(translated), server.send(b"late")) == (None, 4)
        assert server.recv(1) == "ECONNREFUSED"
        assert not sock.has_input()


@pytest.mark.parametrize("callee", ["host", "router"])
def test_what_a_pod_wrote_last_arrives_after_it_has_gone(w, callee, port):
    def write_until_full(sock):
        sock.setblocking(False)
        return sock.send(bytes(1 << 22))

    place = getattr(w, callee)
    server = place.server(AF_INET, SOCK_STREAM, ("", port))
    server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    with pod("hasty", "--tenant=hasty", addresses=PASSING) as hasty:
        sock = hasty.socket(AF_INET)
        sock.connect((place.addresses[AF_INET], port))
        written = hasty(write_until_full, sock)
    assert written > 16384
    assert place(lambda s: len(s.makefile("rb").read()), server.accept()[0]) == written


def test_a_port_that_the_host_binds_later_is_the_hosts(w, port):
    server = w.router.server(AF_INET, SOCK_DGRAM, ("", port))
    client, address = w.client.socket(AF_INET, SOCK_DGRAM), (ROUTER[AF_INET], port)
    translated = converse(client, address, server, SOCK_DGRAM)
    latecomer = w.host.server(AF_INET, SOCK_DGRAM, ("", translated[1]))
    assert converse(latecomer, address, server, SOCK_DGRAM) == translated
    assert converse(client, address, server, SOCK_DGRAM) != translated


@families
@kinds
def test_a_caller_with_a_route_is_answered_from_the_address_it_called(w, family, kind, port):
    hidden = inspect("red")["backing"][family == AF_INET6]
    routes = "10.244.0.0/15" if family == AF_INET else "fd00:10::/32"
    outside.configure(w.router, f"ip route add {routes} via {UPLINK[family]}")
    try:
        for place, address in (w.client, w.client.addresses[family]), (w.red, hidden):
            server = place.server(family, kind, (ANY[family], port))
            assert call(w.router, family, kind, (address, port), server) == ROUTER[family]
    finally:
        outside.configure(w.router, f"ip route del {routes}")


STRICT = """chain input { type filter hook input priority 0; policy drop;
    ct state invalid drop; ct state established,related accept; iif lo accept;
    icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept; th dport 80 accept; }
chain forward { type filter hook forward priority 0; policy drop; }
chain output { type filter hook output priority 0; ct state invalid drop; }
"""
MASQUERADE = "chain nat { type nat hook postrouting priority 100; oifname uplink masquerade; }"


@pytest.mark.parametrize("rules", [STRICT, STRICT + MASQUERADE], ids=["filter", "nat"])
@families
def test_all_of_it_works_beside_a_stateful_firewall(w, rules, family, port):
    with firewall(rules):
        for kind in SOCK_STREAM, SOCK_DGRAM:
            greeting = bytes(1000 if kind == SOCK_STREAM else 4000)
            for callee in w.router, w.host:
                server = callee.server(family, kind, (ANY[family], port))
                for place in w.client, w.red:
                    address = callee.addresses[family], port
                    converse(place.socket(family, kind), address, server, kind, greeting)
            assert refusal(w.red, family, kind, (ROUTER[family], port + 1)) == "ECONNREFUSED"
            server = outside.published_server(w, family, kind)
            for caller, address in (w.router, UPLINK), (w.host, LOOPBACK), (w.red, UPLINK):
                call(caller, family, kind, (address[family], PUBLISHED), server)
