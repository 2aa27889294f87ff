# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A policy holds in the pods' own addresses and ports, on each transport."""

import json
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

from conversations import converse, tenants

# What the link carries for the default tenant, and for another.
CARRIERS = {"fast": ["plain"], "vxlan": ["vxlan"], "direct": ["direct", "plain"]}


def apply(node, pod, **policy):
    node.shell(f"echo '{json.dumps(policy)}' | netiso policy apply {pod.name} /dev/stdin")


def test_rules_allow_and_refuse_the_same_on_each_transport(cluster, port):
    cluster.join()
    allowed, refused = f"{port}-{port + 2}", port + 3
    with tenants(cluster, ["default", "red"]) as pairs:

        def guard(node):
            for client, server in pairs.values():
                if node.number:
                    rules = [{"cidr": ip, "ports": allowed} for ip in client.addresses.values()]
                    apply(node, server, ingress=rules)
                else:
                    ports = [allowed, refused]
                    rules = [{"cidr": ip, "ports": ports} for ip in server.addresses.values()]
                    apply(node, client, egress=rules)

        def refusals():
            lines = cluster.two.run("netiso", "events", "--json").splitlines()
            verdicts = (event for event in map(json.loads, lines) if "verdict" in event)
            return [(e["pod"], e["protocol"], e["peer"], e["local_port"]) for e in verdicts]

        cluster.both(guard)
        closed = [
            server.server(AF_INET, kind, ("", refused))
            for _, server in pairs.values()
            for kind in (SOCK_STREAM, SOCK_DGRAM)
        ]
        for number, (transport, carriers) in enumerate(CARRIERS.items()):
            if number:
                cluster.switch(transport)
            earlier, expected = len(refusals()), set()
            for client, server in pairs.values():
                address = server.addresses[AF_INET]
                assert client.socket(AF_INET).connect((address, refused + 1)) == "EPERM"
                client.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (address, refused))
                caller = client.socket(AF_INET)
                caller.setblocking(False)
                caller.connect((address, refused))
                caller.close()
                peer = client.addresses[AF_INET]
                expected |= {(server.name, kind, peer, refused) for kind in ("tcp", "udp")}
            converse(pairs.values(), port + number).settle(cluster, *carriers)
            assert set(refusals()[earlier:]) == expected
            assert not any(sock.has_input() for sock in closed)
