# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The store and the manifest's rights and checks, against the real API server. No guest."""

import json

import pytest
from control_plane import MANIFEST, eventually
from objects import container, pod, thing


@pytest.fixture(scope="module", autouse=True)
def rights(plane):
    objects = json.loads(plane.kubectl("apply", "-f", MANIFEST, "--dry-run=client", "-o", "json"))
    plane.apply(*(one for one in objects["items"] if one["kind"] != "DaemonSet"))


@pytest.fixture
def nodes(plane):
    names = [f"node-{number}" for number in range(5)]
    # With ranges of their own, they leave the first to the real node.
    plane.apply(
        *(
            thing("v1", "Node", name, spec={"podCIDR": f"10.244.{200 + number}.0/24"})
            for number, name in enumerate(names)
        )
    )
    yield names
    plane.kubectl("delete", "nodes", "--ignore-not-found", *names)
    eventually(lambda: not plane.get("leases", "-n", "netiso")["items"])


def answer(process):
    return process.communicate(timeout=300)[0].strip()


def test_nodes_that_join_at_once_get_different_ranges_and_keep_them(store, nodes):
    # These addresses all lead to the same first choice.
    addresses = [f"192.0.2.{4 + 4 * number}" for number in range(5)]
    racing = [store(node, address, "join") for node, address in zip(nodes, addresses, strict=True)]
    answers = list(map(answer, racing))
    *ranges, refusal = sorted(answers)
    assert ranges == [f"10.246.{number}.0/24" for number in range(4)]
    assert refusal.startswith("ENOSPC: all 4")

    winner, loser = answers.index(ranges[2]), answers.index(refusal)
    assert answer(store(nodes[winner], "192.0.2.99", "join")) == ranges[2]
    stolen = answer(store(nodes[loser], addresses[loser], "join", ranges[2]))
    assert stolen == f"EADDRINUSE: {ranges[2]} is now leased to {nodes[winner]}"
    other = store(nodes[loser], addresses[loser], "join", ranges=["10.250.0.0/16"])
    assert "the same --pod-cidr" in answer(other)


def test_a_follower_hears_of_nodes_that_come_leave_and_are_deleted(plane, store, nodes):
    first = answer(store(nodes[0], "192.0.2.1", "join"))
    with store(nodes[0], "192.0.2.1", "follow") as follower:
        try:
            heard = (line.strip() for line in follower.stdout)
            assert [next(heard) for _ in range(3)] == [
                "begin",
                "put 10-246-1-0-24 192.0.2.1",
                "end",
            ]
            answer(store(nodes[1], "192.0.2.2", "join"))
            assert next(heard) == "put 10-246-2-0-24 192.0.2.2"
            # Joining again writes nothing, so nothing is heard of it.
            answer(store(nodes[1], "192.0.2.2", "join"))
            assert answer(store(nodes[0], "192.0.2.1", "leave", first)) == first
            assert next(heard) == "remove 10-246-1-0-24"
            plane.kubectl("delete", "node", nodes[1])
            assert next(heard) == "remove 10-246-2-0-24"
        finally:
            follower.kill()


def test_a_node_cannot_take_anothers_place_with_a_lease_of_its_own(plane, store, nodes):
    victim, liar = nodes[:2]
    status = json.dumps({"status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.1"}]}})
    plane.kubectl("patch", "node", victim, "--subresource=status", "-p", status)
    answer(store(victim, "192.0.2.1", "join"))
    [lease] = plane.get("leases", "-n", "netiso")["items"]
    true = "put 10-246-1-0-24 192.0.2.1"
    with store(victim, "192.0.2.1", "follow") as follower:
        try:
            heard = (line.strip() for line in follower.stdout)
            assert [next(heard) for _ in range(3)] == ["begin", true, "end"]
            metadata = {key: lease["metadata"][key] for key in ("labels", "annotations")}
            spec = {"holderIdentity": liar}
            copy = thing(lease["apiVersion"], "Lease", "copy", "netiso", spec=spec, **metadata)
            as_liar = "--token", plane.token_of(liar)
            plane.kubectl(*as_liar, "create", "--validate=false", "-f", "-", input=json.dumps(copy))
            assert next(heard) == "put copy its ranges are not those of its name"
            plane.kubectl(*as_liar, "delete", "lease", "-n", "netiso", "copy")
            assert next(heard) == "remove copy"
            # Free ranges, at the other's address.
            answer(store(liar, "192.0.2.1", "join", "10.246.0.0/24"))
            assert [next(heard) for _ in range(3)] == ["begin", true, "end"]
        finally:
            follower.kill()


def test_a_refusal_by_the_api_is_passed_on(store):
    assert "HTTP 401" in answer(store("stranger", "192.0.2.1", "join", token="wrong"))


def test_a_nodes_token_changes_only_its_own_label_and_lease(plane, store, nodes):
    own, other = nodes[:2]
    token = plane.token_of(own)

    def refusal(*arguments):
        return plane.attempt("--token", token, *arguments).stderr

    eventually(lambda: "only its own" in refusal("label", "node", other, "--overwrite", "a=b"))
    assert "only its own" in refusal("label", "node", other, "netiso/ready=true")
    assert "only its own" in refusal("label", "node", own, "zone=best")
    assert "only its own" in refusal("taint", "node", own, "a=b:NoSchedule")
    assert not refusal("label", "node", own, "netiso/ready=true")
    assert not refusal("label", "node", own, "netiso/ready-")
    answer(store(other, "192.0.2.2", "join"))
    assert "only its own" in refusal("delete", "lease", "-n", "netiso", "10-246-2-0-24")


def test_a_nodes_token_reads_no_config_map_but_the_one_for_policies(plane, nodes):
    plane.apply(*(thing("v1", "ConfigMap", name) for name in ("netiso-policies", "private")))
    token = plane.token_of(nodes[0])
    plane.kubectl("--token", token, "get", "configmap/netiso-policies")
    for wanted in "configmap/private", "configmaps", "secrets", "secret/netiso-policies":
        assert "Forbidden" in plane.attempt("--token", token, "get", wanted).stderr
    plane.kubectl("delete", "configmaps", "netiso-policies", "private")


def test_a_policy_or_a_tenant_that_would_have_no_effect_is_refused(plane):
    def refusal(one):
        create = "create", "--dry-run=server", "-f", "-"
        return plane.attempt(*create, input=json.dumps(one)).stderr

    def annotated(key, **options):
        return pod("tried", container("only"), annotations={key: "strict.yaml"}, **options)

    eventually(lambda: "needs the runtime" in refusal(annotated("netiso/policy", netiso=False)))
    for key in "netiso/polcy", "netiso/Policy", "netiso.policy", "netiso/tenant":
        assert "knows only" in refusal(annotated(key))
    for slip in {"labels": {"netiso/tennant": "blue"}}, {"annotations": {"netiso/tenant": "blue"}}:
        assert "knows only" in refusal(thing("v1", "Namespace", "tried", **slip))
    assert "knows only" in plane.attempt("label", "namespace/default", "netiso/x=y").stderr
    assert not refusal(annotated("netiso/policy"))
    assert not refusal(annotated("unrelated", netiso=False))
    assert not refusal(thing("v1", "Namespace", "tried", labels={"netiso/tenant": "blue"}))


def test_a_netiso_pod_on_the_hosts_network_is_refused(plane):
    def refusal(netiso):
        one = pod("tried", container("only"), netiso=netiso)
        one["spec"]["hostNetwork"] = True
        return plane.attempt("create", "--dry-run=server", "-f", "-", input=json.dumps(one)).stderr

    eventually(lambda: "cannot have hostNetwork" in refusal(netiso=True))
    assert not refusal(netiso=False)
