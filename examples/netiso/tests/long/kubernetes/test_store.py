# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The store against the real API server, with the rights that the manifest gives. No guest."""

import json
import subprocess

import pytest
from conftest import MANIFEST
from control_plane import eventually
from objects import thing


def token_of(plane, node):
    binding = ["--bound-object-kind=Node", f"--bound-object-name={node}"]
    return plane.kubectl("create", "token", "netiso", "-n", "netiso", *binding)


@pytest.fixture(scope="module")
def store(plane, tmp_path_factory):
    """Starts the test program as a given node."""
    objects = json.loads(plane.kubectl("apply", "-f", MANIFEST, "--dry-run=client", "-o", "json"))
    plane.apply(*(one for one in objects["items"] if one["kind"] != "DaemonSet"))

    def start(node, address, *operation, ranges=("10.246.0.0/22",), token=None):
        token = token or token_of(plane, node)
        folder = tmp_path_factory.mktemp(node)
        files = {"node": node, "namespace": "netiso", "token": token}
        files["server"] = f"https://127.0.0.1:{plane.port}\r\n"
        files["ca.crt"] = plane.certificate.read_text()
        for name, text in files.items():
            (folder / name).write_text(text)
        options = {"credentials": str(folder), "ranges": ranges, "node_prefix": 24}
        command = ["netiso-test-store", json.dumps(options), address, *operation]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    return start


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


def test_a_refusal_by_the_api_is_passed_on(store):
    assert "HTTP 401" in answer(store("stranger", "192.0.2.1", "join", token="wrong"))


def test_a_nodes_token_changes_only_its_own_label_and_lease(plane, store, nodes):
    own, other = nodes[:2]
    token = token_of(plane, own)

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
