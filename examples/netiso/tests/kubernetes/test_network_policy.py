# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Translated NetworkPolicies, against their meaning as Kubernetes states it. Needs no guest."""

import json
import random
import subprocess
from ipaddress import ip_address, ip_network

PORTS = [53, 80, 81, 443]
OUTSIDE = ["192.0.2.1", "10.1.0.200", "2001:db8::1"]
BLOCKS = [
    {"cidr": "0.0.0.0/0", "except": ["10.1.0.0/30", "10.1.0.5/32"]},
    {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/24"]},
    {"cidr": "10.1.0.0/29"},
    {"cidr": "::/0", "except": ["fd00::2/127"]},
]


def translated(cases):
    text = "\n".join(map(json.dumps, cases))
    lines = subprocess.check_output(["netiso-test-translate"], input=text, text=True).splitlines()
    return list(zip(cases, map(json.loads, lines), strict=True))


def verdict(policy, direction, address, protocol, port):
    """By netiso's rules: the first that matches decides."""
    for rule in policy.get(direction, []):
        spans = [str(span).split("-") for span in rule.get("ports", ["0-65535"])]
        if (
            ip_address(address) in ip_network(rule["cidr"])
            and rule.get("protocol", protocol) == protocol
            and any(int(span[0]) <= port <= int(span[-1]) for span in spans)
        ):
            return rule["action"] == "allow"
    return policy["default"][direction] == "allow"


def matches(selector, thing):
    labels = thing["metadata"]["labels"]
    tests = {
        "In": lambda one: labels.get(one["key"]) in one["values"],
        "NotIn": lambda one: labels.get(one["key"]) not in one["values"],
        "Exists": lambda one: one["key"] in labels,
        "DoesNotExist": lambda one: one["key"] not in labels,
    }
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        tests[one["operator"]](one) for one in selector.get("matchExpressions", [])
    )


def addresses(pod):
    return [one["ip"] for one in pod["status"]["podIPs"]]


def is_peer(world, peer, address, owner):
    if block := peer.get("ipBlock"):
        inside = [ip_address(address) in ip_network(one) for one in block.get("except", [])]
        return ip_address(address) in ip_network(block["cidr"]) and not any(inside)
    if not owner or not matches(peer.get("podSelector", {}), owner):
        return False
    home = owner["metadata"]["namespace"]
    if "namespaceSelector" not in peer:
        return home == world["pod"]["metadata"]["namespace"]
    [namespace] = (one for one in world["namespaces"] if one["metadata"]["name"] == home)
    return matches(peer["namespaceSelector"], namespace)


def is_port(wanted, server, protocol, port):
    if wanted["protocol"].lower() != protocol:
        return False
    if isinstance(name := wanted.get("port"), str):
        declared = {"name": name, "containerPort": port, "protocol": wanted["protocol"]}
        return bool(server) and declared in server["spec"]["containers"][0]["ports"]
    return "port" not in wanted or wanted["port"] <= port <= wanted.get("endPort", wanted["port"])


def meaning(world, direction, address, protocol, port):
    pod = world["pod"]
    policies = [
        one["spec"]
        for one in world["policies"]
        if one["metadata"]["namespace"] == pod["metadata"]["namespace"]
        and matches(one["spec"]["podSelector"], pod)
        and direction.title() in one["spec"]["policyTypes"]
    ]
    running = [one for one in world["pods"] if one["status"]["phase"] == "Running"]
    owner = next((one for one in running if address in addresses(one)), None)
    server = pod if direction == "ingress" else owner
    for rule in (rule for spec in policies for rule in spec[direction]):
        peers = rule["from" if direction == "ingress" else "to"]
        if (not peers or any(is_peer(world, one, address, owner) for one in peers)) and (
            not rule["ports"] or any(is_port(one, server, protocol, port) for one in rule["ports"])
        ):
            return True
    return not policies or address in world["local"][direction]


def random_world(dice):
    def some(make, most):
        return [make() for _ in range(dice.randint(0, most))]

    def metadata(name):
        labels = {key: dice.choice("xy") for key in "ab" if dice.random() < 0.7}
        return {"name": name, "namespace": dice.choice("mmn"), "labels": labels}

    def selector():
        test = dice.choice(["In", "NotIn", "Exists", "DoesNotExist"])
        expression = {"key": "b", "operator": test, "values": ["x"]}
        return dice.choice([{}, {"matchLabels": {"a": "x"}}, {"matchExpressions": [expression]}])

    def peer():
        keys = dice.choice([["podSelector"], ["namespaceSelector"], []])
        keys += ["podSelector"] if keys and dice.random() < 0.3 else []
        return {key: selector() for key in keys} or {"ipBlock": dice.choice(BLOCKS)}

    def port():
        span = dice.choice([{}, {"port": 80}, {"port": 80, "endPort": 81}, {"port": "web"}])
        return {"protocol": dice.choice(["TCP", "TCP", "UDP", "SCTP"]), **span}

    def policy():
        spec = {
            "podSelector": selector(),
            "policyTypes": dice.choice([["Ingress"], ["Egress"], ["Ingress", "Egress"]]),
            "ingress": some(lambda: {"from": some(peer, 2), "ports": some(port, 2)}, 2),
            "egress": some(lambda: {"to": some(peer, 2), "ports": some(port, 2)}, 2),
        }
        return {"metadata": metadata("policy"), "spec": spec}

    def pod(number):
        ports = [{"name": "web", "containerPort": dice.choice(PORTS), "protocol": "TCP"}]
        status = {
            "phase": dice.choice(["Running"] * 5 + ["Succeeded"]),
            "podIPs": [{"ip": f"10.1.0.{number}"}, {"ip": f"fd00::{number}"}],
        }
        spec = {"containers": [{"ports": ports}]}
        return {"metadata": metadata(f"pod{number}"), "spec": spec, "status": status}

    pods = [pod(number) for number in range(1, 7)]
    endpoints = [{"addresses": addresses(one)[:1]} for one in dice.sample(pods, 2)]
    home = {"name": "web", "namespace": "m", "labels": {"kubernetes.io/service-name": "web"}}
    service = {"clusterIPs": ["10.96.0.5"], "externalIPs": ["192.0.2.7"]}
    service["ports"] = [{"port": 8000, "nodePort": 30000, "protocol": "TCP"}]
    status = {"loadBalancer": {"ingress": [{"ip": "192.0.2.8"}]}}
    return {
        "pod": pods[0],
        "pods": pods,
        "namespaces": [{"metadata": metadata(name)} for name in "mn"],
        "policies": some(policy, 4),
        "services": [{"metadata": home, "spec": service, "status": status}],
        "service_ranges": [{"spec": {"cidrs": ["10.96.0.0/16"]}}],
        "slices": [{"metadata": home, "ports": [{"port": 80}], "endpoints": endpoints}],
        "local": {"ingress": ["10.1.0.200"], "egress": []},
    }


def test_a_translation_allows_exactly_what_the_network_policies_do():
    dice, outcomes = random.Random(1), set()
    for world, policy in translated([random_world(dice) for _ in range(300)]):
        peers = OUTSIDE + [address for pod in world["pods"] for address in addresses(pod)]
        for _ in range(40):
            call = [
                dice.choice(one) for one in (["ingress", "egress"], peers, ["tcp", "udp"], PORTS)
            ]
            assert verdict(policy, *call) == meaning(world, *call), (world, call)
            outcomes.add((call[0], verdict(policy, *call)))
    assert len(outcomes) == 4


def test_a_service_is_open_exactly_if_all_its_endpoints_are():
    dice, outcomes = random.Random(2), set()
    for world, policy in translated([random_world(dice) for _ in range(500)]):
        behind = [one["addresses"][0] for one in world["slices"][0]["endpoints"]]
        allowed = [meaning(world, "egress", address, "tcp", 80) for address in behind]
        assert verdict(policy, "egress", "10.96.0.5", "tcp", 8000) == all(allowed), world
        for way in (
            ("192.0.2.7", "tcp", 8000),
            ("192.0.2.8", "tcp", 8000),
            ("10.9.9.9", "tcp", 30000),
        ):
            expected = all(allowed) and meaning(world, "egress", *way)
            assert verdict(policy, "egress", *way) == expected, (world, way)
        if not all(allowed):
            assert not verdict(policy, "egress", "10.96.0.6", "tcp", 8000), "an unknown Service"
        outcomes.add(sum(allowed))
    assert outcomes == {0, 1, 2}


def test_translations_are_valid_policies(tmp_path):
    dice, path = random.Random(3), tmp_path / "policy.json"
    for _, policy in translated([random_world(dice) for _ in range(40)]):
        path.write_text(json.dumps(policy, indent=1))
        subprocess.run(["netiso", "policy", "check", path], check=True)
