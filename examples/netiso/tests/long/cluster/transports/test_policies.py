# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A policy holds in the pods' own addresses and ports, on each transport."""

import json
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

from conversations import carrier, converse, tenants
from guests import eventually


def apply(node, pod, **policy):
    node.shell(f"echo '{json.dumps(policy)}' | netiso policy apply {pod.name} /dev/stdin")


def refusals(node, port):
    events = map(json.loads, node.run("netiso", "events", "--json").splitlines())
    verdicts = (event for event in events if "verdict" in event and event["local_port"] == port)
    return {(event["pod"], event["protocol"], event["peer"]) for event in verdicts}


def test_rules_allow_and_refuse_the_same(cluster, transport, port):
    refused, kinds = port + 1, {"tcp": SOCK_STREAM, "udp": SOCK_DGRAM}
    with tenants(cluster, ["red"], offset=1) as pairs:
        client, server = pairs["red"]

        def guard(node):
            if node.number:
                rules = [{"cidr": ip, "ports": port} for ip in client.addresses.values()]
                apply(node, server, ingress=rules)
            else:
                rules = [{"cidr": ip, "ports": [port, refused]} for ip in server.addresses.values()]
                apply(node, client, egress=rules)

        cluster.both(guard)
        closed = [server.server(AF_INET, kind, ("", refused)) for kind in kinds.values()]
        converse([(client, server)], port).settle(cluster, carrier(transport, "red"))

        address = server.addresses[AF_INET]
        assert client.socket(AF_INET).connect((address, refused + 1)) == "EPERM"
        client.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (address, refused))
        caller = client.socket(AF_INET)
        caller.setblocking(False)
        caller.connect((address, refused))
        caller.close()
        expected = {(server.name, kind, client.addresses[AF_INET]) for kind in kinds}
        eventually(lambda: refusals(cluster.two, refused), expected)
        assert not any(sock.has_input() for sock in closed)
