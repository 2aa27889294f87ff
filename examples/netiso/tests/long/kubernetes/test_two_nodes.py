# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A second node joins. Each has a netiso pod, a tenant's pod and an ordinary pod."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from control_plane import eventually
from guest import ADDRESSES, ORDINARY_RANGES
from machine import NAMES, NETISO, Machine
from objects import container, network_policy, pod, service, thing

ECHO = f"/usr/bin/python3 -IS {Path(__file__).with_name('echo.py')}"
PORT, SERVICE_PORT = 7000, 700
PROTOCOLS = [{"name": kind.lower(), "protocol": kind} for kind in ("TCP", "UDP")]
PODS = "client", "tenant", "ordinary", "far-client", "far-tenant", "far-ordinary"
HOSTS = "host", "far-host"
# It holds a lock on the first byte of the state file.
AGENT = """$(awk "/:$(stat -c %i /run/netiso/state) 0 0$/ { print \\$5 }" /proc/locks)"""


@dataclass
class Party:
    node: Machine
    address: str
    enter: str = ""
    tenant: str | None = None
    service: str = ""
    node_port: int = 0

    def call(self, targets):
        return self.node.run(f"{self.enter} {ECHO} call {' '.join(targets)}").splitlines()

    def is_apart_from(self, other):
        return bool(self.tenant and other.tenant and self.tenant != other.tenant)


def peers(node):
    return {one["address"]: one for one in node.netiso("nodes") if one["state"] != "self"}


def namespace_of(name):
    return "blue" if name.endswith("tenant") else "default"


@pytest.fixture(scope="module")
def second(cluster, plane, image, tmp_path_factory):
    node = Machine(tmp_path_factory.mktemp("second"), plane, 1)
    plane.apply(thing("v1", "Node", node.name, spec={"podCIDR": ORDINARY_RANGES[1]}))
    try:
        node.start(image)
        node.await_netiso()
        for name in PODS[3:]:
            spec = {"nodeName": node.name, "netiso": name != "far-ordinary"}
            plane.apply(pod(name, container("only"), namespace=namespace_of(name), **spec))
        cluster.wait_until_ready()
        yield node
    finally:
        node.stop()
        plane.kubectl("delete", "node", node.name)
        plane.kubectl(
            "delete", "pods", "-A", "--force", f"--field-selector=spec.nodeName={node.name}"
        )
    eventually(lambda: not peers(cluster.machine))


def party_for(plane, node, name):
    if name in HOSTS:
        return Party(node, node.address)
    address = plane.get("pod", name, "-n", namespace_of(name))["status"]["podIP"]
    if not name.endswith("ordinary"):
        return Party(node, address, node.enter(name), namespace_of(name))
    device = node.run(f"ip -o route get {address}").split()[2]
    network = node.run(f"ip -o link show {device}").split()[-1]
    return Party(node, address, f"nsenter --net=/run/netns/{network}")


def service_for(name, party):
    numbers = {"port": SERVICE_PORT, "targetPort": PORT, "nodePort": party.node_port}
    ports = [protocol | numbers for protocol in PROTOCOLS]
    spec = {"type": "NodePort", "clusterIP": party.service, "namespace": namespace_of(name)}
    yield service(f"echo-{name}", *ports, selector={"app": name} if name in PODS else None, **spec)
    if name in HOSTS:
        yield thing(
            "discovery.k8s.io/v1",
            "EndpointSlice",
            f"echo-{name}",
            labels={"kubernetes.io/service-name": f"echo-{name}"},
            addressType="IPv4",
            ports=[protocol | {"port": PORT} for protocol in PROTOCOLS],
            endpoints=[{"addresses": [party.address]}],
        )


@pytest.fixture(scope="module")
def parties(cluster, plane, second):
    parties, objects = {}, []
    for number, name in enumerate(PODS + HOSTS):
        node = second if name.startswith("far-") else cluster.machine
        party = parties[name] = party_for(plane, node, name)
        party.service, party.node_port = f"10.96.0.{100 + number}", 30000 + number
        node.run(f"{party.enter} {ECHO} serve {name} {PORT}")
        objects += service_for(name, party)
    plane.apply(*objects)
    rules = f"nft list table ip kube-proxy | grep -c 'dnat .*to .*:{PORT}'"
    for node in cluster.machine, second:
        eventually(lambda node=node: int(node.attempt(rules).stdout) == 2 * len(parties))
    return parties


def ways(caller, callee):
    """Each address and port of `callee`, and whether it then sees `caller`'s own address."""
    is_pod = bool(caller.enter)
    yield callee.address, PORT, is_pod
    # kube-proxy masquerades the hosts, a pod that is led back to itself, and node ports.
    yield callee.service, SERVICE_PORT, is_pod and caller is not callee
    for address in ADDRESSES:
        # A node port is public: another node cannot tell its caller from any machine outside.
        is_local = address == caller.node.address == callee.node.address
        if is_local or not caller.is_apart_from(callee):
            yield address, callee.node_port, False


def test_the_nodes_find_each_other_in_the_api(cluster, second):
    leases = cluster.plane.get("leases", "-n", "netiso")["items"]
    assert {lease["spec"]["holderIdentity"] for lease in leases} == set(NAMES)
    assert list(peers(cluster.machine)) == [second.address]
    assert list(peers(second)) == [cluster.machine.address]


@pytest.mark.parametrize("name", PODS + HOSTS)
def test_all_but_other_tenants_reach_each_pod_directly_and_through_its_service(parties, name):
    caller, expected = parties[name], {}
    for callee_name in PODS:
        callee = parties[callee_name]
        for address, port, is_seen in ways(caller, callee):
            answer = [callee_name, caller.address] if is_seen else [callee_name]
            answer, seconds = (["-"], 0.5) if caller.is_apart_from(callee) else (answer, 60)
            expected |= {f"{kind}:{address}:{port}:{seconds}": answer for kind in ("tcp", "udp")}
    answers = zip(expected.items(), caller.call(expected), strict=True)
    wrong = [
        f"{target} gave {line}, not {answer}"
        for (target, answer), line in answers
        if line.split()[: len(answer)] != answer
    ]
    assert not wrong, "\n".join(wrong)


def test_pods_of_two_nodes_take_the_fast_path(parties, second):
    def has_channel(caller, callee):
        assert caller.call([f"tcp:{callee.address}:{PORT}:60"])[0].endswith(f" {caller.address}")
        wanted = {"client": caller.address, "server": callee.address, "port": PORT}
        channels = peers(second)[ADDRESSES[0]]["channels"]
        return any(wanted.items() <= channel.items() for channel in channels)

    eventually(lambda: has_channel(parties["client"], parties["far-client"]), 120)
    eventually(lambda: has_channel(parties["far-tenant"], parties["tenant"]), 120)


def test_no_call_that_kube_proxy_masquerades_to_a_node_meets_a_reserved_port(parties):
    # A random port would be a reserved one in 1 of 50 calls.
    target = f"tcp:{parties['far-host'].service}:{SERVICE_PORT}:20"
    assert set(parties["host"].call([target] * 400)) == {f"far-host {ADDRESSES[0]}"}


def test_a_network_policy_knows_the_pods_of_another_node(plane, parties):
    def admits(name, seconds):
        callee = parties["far-client"]
        targets = [f"{kind}:{callee.service}:{SERVICE_PORT}:{seconds}" for kind in ("tcp", "udp")]
        return [line.startswith("far-client") for line in parties[name].call(targets)]

    named = {
        "matchExpressions": [{"key": "app", "operator": "In", "values": ["client", "ordinary"]}]
    }
    plane.apply(network_policy("far", "far-client", ingress=[{"from": [{"podSelector": named}]}]))
    eventually(lambda: not any(admits("far-ordinary", 5)))
    eventually(lambda: all(admits("client", 5) + admits("ordinary", 5)))
    assert not any(admits("far-ordinary", 5) + admits("host", 5))
    plane.kubectl("delete", "networkpolicy", "far")


def test_a_node_that_was_deleted_while_an_agent_was_away_is_not_admitted(plane, second, store):
    plane.apply(thing("v1", "Node", "third", spec={"podCIDR": "10.244.3.0/24"}))
    store("third", "192.0.2.3", "join", ranges=["10.246.0.0/16"]).communicate()
    eventually(lambda: "192.0.2.3" in peers(second))
    second.run(f"kill -STOP {AGENT}")
    plane.kubectl("delete", "node", "third")
    eventually(lambda: len(plane.get("leases", "-n", "netiso")["items"]) == 2)
    assert "192.0.2.3" in peers(second)
    # The DaemonSet starts another, which has only a listing to go by.
    second.run(f"kill -KILL {AGENT}")
    eventually(
        lambda: "192.0.2.3" not in second.attempt(f"{NETISO} nodes || echo 192.0.2.3").stdout
    )
    assert list(peers(second)) == [ADDRESSES[0]]
