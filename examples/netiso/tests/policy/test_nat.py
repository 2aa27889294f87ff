# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Policies on a host that translates addresses, as kube-proxy does."""

from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

from harness.outside import firewall
from harness.policies import NODE
from harness.traffic import ABSENT, ANY, families, kinds, reach

IP = {AF_INET: "ip", AF_INET6: "ip6"}


def service(family, port, server):
    """Leads `port` of an address that nobody has to the next port of `server`."""
    address = server.addresses[family] if family == AF_INET else f"[{server.addresses[family]}]"
    return firewall(f"""chain out {{ type nat hook output priority -100
        meta l4proto {{ tcp, udp }} {IP[family]} daddr {ABSENT[family]} th dport {port} \
            dnat {IP[family]} to {address}:{port + 1}; }}""")


@families
@kinds
def test_a_call_is_judged_as_it_was_dialled_and_gets_its_answer(pod, peer, port, family, kind):
    server = peer.server(family, kind, (ANY[family], port + 1))
    dialled = ABSENT[family], port
    with service(family, port, peer):
        pod.apply(egress=[{"cidr": ABSENT[family], "ports": port}])
        assert reach(pod, family, kind, dialled, server) == pod.addresses[family]
        pod.apply(egress=[{"cidr": peer.addresses[family]}])
        client = pod.socket(family, kind)
        assert (client.connect(dialled) or client.send(b"x")) == "EPERM"


@families
def test_a_datagram_through_a_service_can_be_answered(pod, peer, port, family):
    server = pod.server(family, SOCK_DGRAM, (ANY[family], port + 1))
    pod.apply(ingress=[{"ports": port + 1}])
    with service(family, port, pod):
        reach(peer, family, SOCK_DGRAM, (ABSENT[family], port), server)


@families
@kinds
def test_a_masqueraded_neighbour_does_not_pass_for_the_node(pod, peer, port, family, kind):
    node, address = NODE[family == AF_INET6], (pod.addresses[family], port)
    server = pod.server(family, kind, (ANY[family], port))
    with firewall(f"""chain out {{ type nat hook postrouting priority 100
        meta l4proto {{ tcp, udp }} th dport {port} snat {IP[family]} to {node}; }}"""):
        pod.apply(ingress=[{"cidr": peer.addresses[family]}])
        assert reach(peer, family, kind, address, server) == node
        pod.apply(ingress=[{"cidr": node}])
        client = peer.socket(family, kind)
        client.setblocking(False)
        client.connect(address) if kind == SOCK_STREAM else client.sendto(b"x", address)
        assert pod.verdicts("verdict", "peer") == [("deny", peer.addresses[family])]
        assert not server.has_input()
