# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Rules by domain and by program, with real curl, dnsmasq and nginx."""

import contextlib
import os
import shutil
import socket
import struct
import subprocess
import time
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness.command import failure, netiso, start, wait_until
from harness.lookups import CNAME, A, framed, is_open, message, wire
from harness.policies import DIAL, NODE, PYTHON

CURL = "/usr/bin/curl"
WEB, WEB6 = "10.244.0.30", "fd00:10:244::30"
TCP_ROADS = ["tcp", "mapped", "mptcp", "fastopen", "mapped-fastopen", "fastopen-connect"]
UDP_ROADS = ["udp", "connected-udp", "mapped-udp", "udplite"]
RING_ROADS = ["uring", "uring-worker", "uring-polled", "uring-udp"]
MANY = [f"10.244.7.{n}" for n in range(1, 121)]

NGINX = """
daemon off;
master_process off;
pid {0}/web.pid;
error_log /dev/null;
events {{}}
http {{ access_log off; server {{ listen 80; listen [::]:80; return 200 "page of $host"; }} }}
"""


@pytest.fixture(scope="module", autouse=True)
def servers(shared_guarded, folder):
    (folder / "web.conf").write_text(NGINX.format(folder))
    start("web", f"--ip={WEB}", f"--ip={WEB6}", command=["nginx", "-c", folder / "web.conf"])
    records = [
        f"--host-record=www.allowed.test,{WEB},{WEB6}",
        f"--host-record=forbidden.test,{WEB}",
        "--host-record=cdn.elsewhere.test,10.244.0.31",
        "--cname=alias.allowed.test,cdn.elsewhere.test",
        "--host-record=brief.allowed.test,10.244.0.32,2",
        "--host-record=one.allowed.test,two.allowed.test,10.244.0.33",
        "--host-record=first.allowed.test,second.allowed.test,10.244.0.36",
        "--host-record=db.corp.test,10.244.0.34",
        "--host-record=listed.test,10.244.0.35",
        *(f"--host-record=many.allowed.test,{address}" for address in MANY),
    ]
    options = ["-k", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/test/"]
    options += ["--bind-interfaces", f"--listen-address={NODE[0]}", "--local-ttl=600", "-q"]
    options += [f"--pid-file={folder}/dns.pid", f"--log-facility={folder}/dns.log", "--user=root"]
    with subprocess.Popen(["dnsmasq", *options, *records]) as dnsmasq:
        wait_until(lambda: (folder / "web.pid").exists() and (folder / "dns.pid").exists())
        yield
        dnsmasq.terminate()
    netiso("rm", "web")


def curl(pod, *arguments, program=CURL):
    return pod.output(program, "--silent", "--noproxy", "*", *arguments)


def resolve(name):
    try:
        return sorted({found[4][0] for found in socket.getaddrinfo(name, 80, socket.AF_INET)})
    except socket.gaierror:
        return None


def test_curl_reaches_an_allowed_domain_at_once_and_nothing_else_does(pod, folder):
    pod.apply(egress=[{"fqdn": "*.allowed.test", "ports": [80], "binary": CURL}])
    assert curl(pod, WEB)[0] == 7
    for family in "-4", "-6":
        assert curl(pod, family, "www.allowed.test") == (0, "page of www.allowed.test")

    assert pod(resolve, "www.allowed.test") == [WEB]
    assert pod.socket(AF_INET).connect(("www.allowed.test", 80)) == "EPERM"
    impostor = shutil.copy(DIAL, folder / "curl")
    assert pod.dial(WEB, 80, "tcp", program=[impostor]) == {"tcp": "EPERM"}
    roads = TCP_ROADS + UDP_ROADS
    assert pod.dial(WEB, 80, *roads, *RING_ROADS) == dict.fromkeys(roads + RING_ROADS, "EPERM")
    assert pod.dial(WEB, 80, *roads, program=[DIAL + "-i386"]) == dict.fromkeys(roads, "EPERM")
    seen = pod.verdicts("binary", "domain")
    assert (PYTHON, "www.allowed.test") in seen
    assert (str(impostor), "www.allowed.test") in seen


def test_an_allowed_program_may_take_every_road(pod):
    pod.apply(egress=[{"fqdn": "www.allowed.test", "binary": b} for b in (DIAL, DIAL + "-i386")])
    pod(resolve, "www.allowed.test")
    roads = TCP_ROADS + UDP_ROADS
    assert pod.dial(WEB, 80, *roads, *RING_ROADS) == dict.fromkeys(roads + RING_ROADS, "ok")
    assert pod.dial(WEB, 80, *roads, program=[DIAL + "-i386"]) == dict.fromkeys(roads, "ok")


def test_only_allowed_names_reach_the_resolver(pod, folder):
    pod.apply(
        egress=[{"fqdn": "no.allowed.test", "action": "deny"}, {"fqdn": "*.allowed.test"}],
        dns={"lookups": ["listed.test"]},
    )
    refused = ["forbidden.test", "allowed.test", "notallowed.test", "no.allowed.test"]
    assert [pod(resolve, name + ".") for name in refused] == [None] * len(refused)
    assert pod(resolve, "WWW.Allowed.Test") == [WEB]
    assert pod(resolve, "listed.test") == ["10.244.0.35"]
    assert not is_open(pod, "10.244.0.35")
    log = wait_until(lambda: "listed" in (text := (folder / "dns.log").read_text()) and text)
    assert not [name for name in refused if f"] {name} from" in log]
    assert pod.verdicts("operation", "domain", "rule")[:4] == [
        *(("lookup", name, "default") for name in refused[:3]),
        ("lookup", "no.allowed.test", "egress[0]"),
    ]


def test_a_search_list_still_works(pod):
    pod.apply(egress=[{"fqdn": "db.corp.test"}, {"fqdn": "www.allowed.test"}])
    assert pod(resolve, "db") == ["10.244.0.34"]
    assert is_open(pod, "10.244.0.34")
    assert pod.output("env", "RES_OPTIONS=ndots:5", "getent", "hosts", "www.allowed.test")[0] == 0
    assert pod.verdicts() == []


def test_an_alias_opens_the_address_that_it_leads_to(pod):
    pod.apply(egress=[{"fqdn": "alias.allowed.test"}])
    assert not is_open(pod, "10.244.0.31")
    assert pod(resolve, "alias.allowed.test") == ["10.244.0.31"]
    assert is_open(pod, "10.244.0.31")


def test_an_address_closes_when_its_ttl_ends(pod):
    pod.apply(egress=[{"fqdn": "brief.allowed.test"}], dns={"min_ttl": 0})
    asked = time.monotonic()
    pod(resolve, "brief.allowed.test")
    wait_until(lambda: not is_open(pod, "10.244.0.32"))
    assert time.monotonic() - asked >= 2


def test_names_share_an_address_and_outlast_a_policy(pod):
    pod.apply(egress=[{"fqdn": "*.allowed.test"}])
    assert pod(resolve, "one.allowed.test") == pod(resolve, "two.allowed.test") == ["10.244.0.33"]
    pod.apply(
        egress=[{"fqdn": "one.allowed.test", "ports": 1}, {"fqdn": "two.allowed.test", "ports": 2}]
    )
    assert [is_open(pod, "10.244.0.33", port) for port in (1, 2, 3)] == [True, True, False]
    pod.apply(egress=[{"cidr": "10.244.0.0/24", "action": "deny"}, {"fqdn": "*.allowed.test"}])
    assert not is_open(pod, "10.244.0.33")


def test_a_denied_name_opens_nothing_and_closes_nothing_that_another_opens(pod):
    pod.apply(
        egress=[{"fqdn": "first.allowed.test", "ports": 1, "action": "deny"}, {"fqdn": "*.test"}]
    )
    assert not is_open(pod, "10.244.0.36", 2)
    assert pod(resolve, "first.allowed.test") == ["10.244.0.36"]
    assert [is_open(pod, "10.244.0.36", port) for port in (1, 2)] == [False, True]
    assert pod.verdicts("domain", "rule") == [
        (None, "default"),
        ("first.allowed.test", "egress[0]"),
    ]
    pod(resolve, "second.allowed.test")
    assert is_open(pod, "10.244.0.36", 1)


def test_a_denial_that_the_address_would_get_round_is_not_applied(pod):
    pod.apply(default="deny")
    pod.file.write_text("default: allow\negress: [{fqdn: forbidden.test, action: deny}]")
    assert ":2: the pod could get round" in failure("policy", "apply", pod.name, pod.file)
    assert not is_open(pod, WEB)


def test_an_answer_too_large_for_udp_is_learnt_over_tcp(pod):
    pod.apply(egress=[{"fqdn": "many.allowed.test"}])
    assert pod(resolve, "many.allowed.test") == sorted(MANY)
    assert all(is_open(pod, address) for address in MANY)


@pytest.fixture
def resolver(pod, peer):
    """Makes the peer the pod's resolver, for a test to play. Gives its address."""
    pod.apply(
        egress=[{"fqdn": "*.allowed.test"}, {"cidr": NODE[0]}],
        ingress=[{"protocol": "udp"}],
        dns={"resolvers": [peer.ip4]},
    )
    return peer.ip4, 53


@contextlib.contextmanager
def stream(pod, peer, resolver):
    listener = peer.socket(AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    assert listener.bind(resolver) is listener.listen() is None
    client = pod.socket(AF_INET, SOCK_STREAM)
    assert client.connect(resolver) is None
    server = listener.accept()[0]
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    yield client, server
    for sock in client, server, listener:
        sock.close()


def test_only_the_resolvers_answer_to_a_query_opens_an_address(pod, peer, resolver):
    def answer(address, **options):
        return message("x.allowed.test", ("x.allowed.test", A, address), **options)

    server = peer.server(AF_INET, SOCK_DGRAM, resolver)
    client = pod.socket(AF_INET, SOCK_DGRAM)
    client.sendto(message("x.allowed.test"), resolver)
    source = server.recvfrom(512)[1]

    own = pod.server(AF_INET, SOCK_DGRAM, ("0.0.0.0", 53))
    own.sendto(answer("10.244.8.1"), source)
    own.sendto(answer("10.244.8.2"), ("127.0.0.1", source[1]))
    peer.socket(AF_INET, SOCK_DGRAM).sendto(answer("10.244.8.3"), source)
    server.sendto(message("y.allowed.test", ("y.allowed.test", A, "10.244.8.4")), source)
    server.sendto(answer("10.244.8.5").replace(b"test\0\0\1", b"test\0\0\x1c", 1), source)
    for bit in range(16):
        server.sendto(answer("10.244.8.6", ident=7 ^ 1 << bit), source)
    chain = ("x.allowed.test", CNAME, "z.test"), ("z.test", A, "10.244.8.7")
    server.sendto(message("x.allowed.test", *chain, ("y.allowed.test", A, "10.244.8.8")), source)
    assert all(client.recv(512) for _ in range(22))
    assert [n for n in range(1, 9) if is_open(pod, f"10.244.8.{n}")] == [7]


def test_a_query_is_answered_once_and_only_on_its_own_socket(pod, peer, resolver):
    def ask(client, ident):
        client.sendto(message("x.allowed.test", ident=ident), resolver)
        return server.recvfrom(512)[1]

    def opens(number, client, source, **options):
        record = "x.allowed.test", A, f"10.244.10.{number}"
        server.sendto(message("x.allowed.test", record, **options), source)
        assert client.recv(512)
        return is_open(pod, record[2])

    server = peer.server(AF_INET, SOCK_DGRAM, resolver)
    one, other = pod.socket(AF_INET, SOCK_DGRAM), pod.socket(AF_INET, SOCK_DGRAM)
    source, _, elsewhere = ask(one, 1), ask(one, 2), ask(other, 3)
    assert not opens(1, other, elsewhere, ident=1)
    assert opens(2, one, source, ident=1)
    assert not opens(3, one, source, ident=1)
    assert not opens(4, one, source, ident=2, flags=0x8185)
    assert not opens(5, one, source, ident=2)
    assert opens(6, one, ask(one, 1), ident=1)


def test_a_query_cannot_carry_an_answer_or_a_second_name(pod, resolver):
    client = pod.socket(AF_INET, SOCK_DGRAM)
    record = ("x.allowed.test", A, "10.244.8.9")
    dotted = message("x.allowed.test").replace(b"\7allowed\4test", b"\14allowed.test")
    for text in message("x.allowed.test", record, flags=0x0100), dotted, b"", b"junk":
        assert client.sendto(text, resolver) == "EPERM"
    first = message("x.allowed.test")
    extended = first[:11] + b"\1" + first[12:]
    for text in first + b"secret", extended + wire("secret") + struct.pack("!HHIH", 16, 1, 0, 0):
        assert client.sendto(text, resolver) == "EPERM"
    edns = extended + struct.pack("!BHHIH", 0, 41, 1232, 0, 0)
    assert client.sendto(edns, resolver) == len(edns)
    assert client.setsockopt(socket.IPPROTO_UDP, 103, len(first)) is None  # UDP_SEGMENT
    assert client.sendto(first + message("forbidden.test"), resolver) == "EPERM"


def test_answers_over_tcp_are_learnt_however_they_are_cut(pod, peer, resolver):
    names = "a.allowed.test", "b.allowed.test"
    queries = b"".join(framed(message(name)) for name in names)
    answers = b"".join(
        framed(message(name, (name, A, f"10.244.9.{n}"))) for n, name in enumerate(names)
    )
    with stream(pod, peer, resolver) as (client, server):
        client.send(queries[:2])
        client.send(queries[2:])
        assert server.recv(len(queries)) == queries
        for piece in answers[:1], answers[1:9], answers[9:-3], answers[-3:]:
            assert not is_open(pod, "10.244.9.1")
            server.send(piece)
            assert client.recv(999) == piece
    assert is_open(pod, "10.244.9.0")
    assert is_open(pod, "10.244.9.1")


def test_a_forbidden_name_does_not_leave_over_tcp(pod, peer, resolver):
    with stream(pod, peer, resolver) as (client, server):
        client.send(framed(message("a.allowed.test")) + framed(message("forbidden.test")))
        assert not server.has_input()
    assert ("lookup", "tcp", "forbidden.test") in pod.verdicts("operation", "protocol", "domain")


def test_a_socket_that_had_another_connection_has_its_queries_checked(pod, peer, resolver, port):
    def disconnect(sock):
        return __import__("ctypes").CDLL(None).connect(sock.fileno(), bytes(16), 16)

    listener = peer.socket(AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    assert listener.bind(resolver) is listener.listen() is None
    client = pod.socket(AF_INET)
    with socket.create_server((NODE[0], port)):
        assert (client.connect((NODE[0], port)), client.send(b"x")) == (None, 1)
        assert pod(disconnect, client) == 0
    client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    assert client.connect(resolver) is None
    client.send(framed(message("forbidden.test")))
    assert not listener.accept()[0].has_input()
    assert ("tcp", "forbidden.test") in pod.verdicts("protocol", "domain")


def test_a_query_whose_pages_the_pod_can_still_change_does_not_leave(pod, peer, resolver):
    def send_from_file(sock, text):
        file = os.memfd_create("query")
        os.write(file, text)
        return os.sendfile(sock.fileno(), file, 0, len(text))

    with stream(pod, peer, resolver) as (client, server):
        pod(send_from_file, client, framed(message("a.allowed.test")))
        assert not server.has_input()
    client = pod.socket(AF_INET, SOCK_DGRAM)
    client.connect(resolver)
    assert pod(send_from_file, client, message("a.allowed.test")) == "EPERM"
