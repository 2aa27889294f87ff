# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Callers that the node's NAT, or the edge, could make look like the node."""

import os
from pathlib import Path
from socket import AF_INET, AF_INET6, SO_REUSEADDR, SOCK_DGRAM, SOCK_STREAM, SOL_SOCKET

import pytest
from harness.lookups import A, is_open, message
from harness.outside import ROUTER, UPLINK, call, firewall
from harness.policies import NODE, PYTHON, Guarded, hand_over
from harness.traffic import ABSENT, ANY, families, kinds

IP = {AF_INET: "ip", AF_INET6: "ip6"}
GATEWAY = dict(zip((AF_INET, AF_INET6), NODE, strict=True))
NOBODY = {AF_INET: "10.244.0.0", AF_INET6: "fd00:10:244::"}
PUBLISHED, INNER = 18090, 90


def chain(hook, port, family, action):
    priority = -100 if action.startswith("dnat") else 100
    verb, address = action.split()
    return f"""chain on_{hook} {{ type nat hook {hook} priority {priority}
        meta l4proto {{ tcp, udp }} th dport {port} {verb} {IP[family]} to {address}; }}\n"""


def lead(hook, port, family, pod):
    return chain(hook, port, family, f"dnat {pod.addresses[family]}")


def mask(hook, port, family):
    return chain(hook, port, family, f"snat {GATEWAY[family]}")


def refused_as(pod, caller, family, kind, address, server):
    """The peer that `pod` names as it refuses `caller`."""
    client = caller.socket(family, kind)
    client.setblocking(False)
    client.connect(address) if kind == SOCK_STREAM else client.sendto(b"x", address)
    (verdict, peer), *others = pod.verdicts("verdict", "peer")
    client.close()
    assert (verdict, others, server.has_input()) == ("deny", [], False)
    return peer


def listening(pod, family, kind):
    sock = pod.socket(family, kind)
    sock.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
    assert sock.bind((ANY[family], INNER)) is None
    assert kind == SOCK_DGRAM or sock.listen() is None
    return sock


@pytest.fixture(scope="module")
def shared_public(node, folder):
    ports = [f"--publish={PUBLISHED}:{INNER}/{kind}" for kind in ("tcp", "udp")]
    with Guarded("published", 26, folder, *ports) as pod:
        yield pod


@pytest.fixture
def public(shared_public):
    yield shared_public
    shared_public.close_sockets()


@pytest.fixture(scope="module")
def stranger(node, folder):
    with Guarded("stranger", 27, folder, "--tenant=grey") as pod:
        yield pod


@families
@kinds
@pytest.mark.parametrize("hook", ["postrouting", "input"])
def test_a_neighbour_is_itself_at_a_published_port(public, peer, family, kind, hook):
    address, server = (GATEWAY[family], PUBLISHED), listening(public, family, kind)
    with firewall(mask(hook, f"{{ {PUBLISHED}, {INNER} }}", family)):
        public.apply(ingress=[{"cidr": GATEWAY[family]}])
        assert refused_as(public, peer, family, kind, address, server) == peer.addresses[family]
        public.apply(ingress=[{"cidr": peer.addresses[family]}])
        seen = GATEWAY[family] if hook == "input" else peer.addresses[family]
        assert call(peer, family, kind, address, server) == seen


def test_a_neighbour_is_itself_when_nat_leads_it_to_the_hosts_loopback(public, peer):
    server, switch = (
        listening(public, AF_INET, SOCK_DGRAM),
        "/proc/sys/net/ipv4/conf/lo/route_localnet",
    )
    rules = chain("output", PUBLISHED, AF_INET, "dnat 127.0.0.1")
    public.apply(ingress=[{"cidr": NODE[0]}])
    Path(switch).write_text("1")
    try:
        with firewall(rules + mask("postrouting", PUBLISHED, AF_INET)):
            address = ABSENT[AF_INET], PUBLISHED
            assert refused_as(public, peer, AF_INET, SOCK_DGRAM, address, server) == peer.ip4
    finally:
        Path(switch).write_text("0")


@families
@kinds
def test_another_tenant_has_no_address_of_the_nodes(public, stranger, router, family, kind):
    address, server = (UPLINK[family], PUBLISHED), listening(public, family, kind)
    public.apply(ingress=[{"cidr": UPLINK[family]}, {"cidr": GATEWAY[family]}])
    assert refused_as(public, stranger, family, kind, address, server) == NOBODY[family]


@families
def test_another_tenant_that_nat_leads_in_from_the_host_is_not_the_host(
    pod, stranger, port, family
):
    server = pod.server(family, SOCK_DGRAM, (ANY[family], port))
    pod.apply(ingress=[{"cidr": GATEWAY[family]}])
    with firewall(lead("prerouting", port, family, pod) + mask("input", port, family)):
        known = refused_as(pod, stranger, family, SOCK_DGRAM, (GATEWAY[family], port), server)
    assert known.startswith(("10.245.", "fd00:10:245:"))


@families
@kinds
def test_a_pod_that_is_led_back_to_itself_needs_no_ingress_rule(public, family, kind):
    server = listening(public, family, kind)
    public.apply(egress=[{"cidr": ABSENT[family]}, {"cidr": GATEWAY[family], "ports": PUBLISHED}])
    rules = mask("postrouting", f"{{ {PUBLISHED}, {INNER} }}", family)
    with firewall(lead("output", INNER, family, public) + rules):
        assert call(public, family, kind, (ABSENT[family], INNER), server) == GATEWAY[family]
        own = public.addresses[family]
        assert call(public, family, kind, (GATEWAY[family], PUBLISHED), server) == own


@families
@kinds
@pytest.mark.parametrize("way", ["service", "published"])
def test_a_machine_outside_is_itself(public, router, family, kind, way):
    address = UPLINK[family], INNER if way == "service" else PUBLISHED
    server, rule = listening(public, family, kind), {"cidr": ROUTER[family]}
    with firewall(lead("prerouting", INNER, family, public) + mask("input", INNER, family)):
        public.apply(ingress=[{"cidr": GATEWAY[family]}])
        assert refused_as(public, router, family, kind, address, server) == ROUTER[family]
        public.apply(ingress=[rule])
        assert call(router, family, kind, address, server) == GATEWAY[family]


@families
@kinds
def test_another_program_answers_a_machine_outside_only_if_it_may(pod, router, port, family, kind):
    rule = {"cidr": ROUTER[family]}
    pod.apply(ingress=[rule | {"binary": PYTHON}, {"cidr": GATEWAY[family]}])
    inside, client = pod.server(family, kind, (ANY[family], port)), router.socket(family, kind)
    with firewall(lead("prerouting", port, family, pod) + mask("input", port, family)):
        assert (client.connect((UPLINK[family], port)), client.send(b"x")) == (None, 1)
        if kind == SOCK_STREAM:
            inside = inside.accept()[0]
        else:
            inside.connect(inside.recvfrom(1)[1])
        assert pod(hand_over, inside) == (1, 1)
        assert pod.verdicts("binary", "peer") == [(os.path.realpath("/bin/echo"), rule["cidr"])]
        pod.apply(ingress=[rule | {"binary": PYTHON}, rule])
        assert pod(hand_over, inside) == (0, 1)


def test_a_machine_outside_does_not_answer_for_the_resolver(pod, router, port):
    address = "10.244.99.99"
    pod.apply(egress=[{"fqdn": "a.test"}], dns={"resolvers": [NODE[0]]})
    client = pod.server(AF_INET, SOCK_DGRAM, ("", port))
    other = router.server(AF_INET, SOCK_DGRAM, ("", 53))
    assert client.sendto(message("a.test"), (NODE[0], 53)) > 0
    with firewall(lead("prerouting", port, AF_INET, pod) + mask("input", port, AF_INET)):
        other.sendto(message("a.test", ("a.test", A, address)), (UPLINK[AF_INET], port))
        assert pod.verdicts("peer", "peer_port") == [(ROUTER[AF_INET], 53)]
    assert (client.has_input(), is_open(pod, address)) == (False, False)


@families
def test_a_neighbour_is_itself_under_nat_that_keeps_no_state(pod, peer, port, family):
    server = pod.server(family, SOCK_DGRAM, (ANY[family], port))
    pod.apply(ingress=[{"cidr": GATEWAY[family]}])
    with firewall(f"""chain post {{ type filter hook postrouting priority 100
            udp dport {port} {IP[family]} saddr set {GATEWAY[family]}; }}"""):
        known = refused_as(pod, peer, family, SOCK_DGRAM, (pod.addresses[family], port), server)
    assert known == peer.addresses[family]
