# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A tenant's pod behind the host's NAT, as a Service of Kubernetes puts it."""

import itertools
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

from harness.command import inspect, netiso
from harness.outside import PODS, ROUTER, UPLINK, converse, firewall, pod, router_beside
from harness.place import Place
from harness.traffic import ANY, reach, refusal
from harness.worlds import NODE

EACH_KIND = list(itertools.product((AF_INET, AF_INET6), (SOCK_STREAM, SOCK_DGRAM)))


def test_destination_nat_enters_a_tenant_from_a_link_but_not_from_another_tenant(no_node, port):
    netiso("up", "--backing-cidr=none")
    rules = "".join(
        f"fib daddr type local meta l4proto {{ tcp, udp }} th dport {port}-{port + 1} dnat {to}\n"
        for to in (f"ip to {PODS['web'][0]}", f"ip6 to {PODS['web'][1]}")
    )
    chains = (
        f"chain from_{hook} {{ type nat hook {hook} priority -100; {rules} }}"
        for hook in ("prerouting", "output")
    )
    with (
        Place("host", (), NODE) as host,
        pod("web", "--tenant=blue") as web,
        pod("client") as default,
        pod("red", "--tenant=red", addresses=("10.244.201.12", "fd00:10:244::b:12")) as red,
        router_beside(host) as router,
        firewall("\n".join(chains)),
    ):
        for family, kind in EACH_KIND:
            server = web.server(family, kind, (ANY[family], port))
            served, closed = (UPLINK[family], port), (UPLINK[family], port + 1)
            assert reach(router, family, kind, served, server) == ROUTER[family]
            assert refusal(router, family, kind, closed) == "ECONNREFUSED"
            if kind == SOCK_DGRAM:
                converse(router.socket(family, kind), served, server, kind, bytes(4000))
            reach(host, family, kind, served, server)
            for stranger in default, red:
                assert refusal(stranger, family, kind, served) == "EHOSTUNREACH"
            assert not server.has_input()


def test_the_host_is_answered_by_a_tenants_pod_through_its_masquerade(pods, port):
    rules = "".join(
        f"meta l4proto {{ tcp, udp }} th dport {port} snat {to}\n"
        for to in (f"ip to {UPLINK[AF_INET]}", f"ip6 to {UPLINK[AF_INET6]}")
    )
    with (
        pod("masked", "--tenant=blue", addresses=PODS["web"]) as web,
        router_beside(pods.host),
        firewall(f"chain out {{ type nat hook postrouting priority 100; {rules} }}"),
    ):
        for family, kind in EACH_KIND:
            server = web.server(family, kind, (ANY[family], port))
            address = inspect("masked")["backing"][family != AF_INET], port
            assert reach(pods.host, family, kind, address, server) == UPLINK[family]
