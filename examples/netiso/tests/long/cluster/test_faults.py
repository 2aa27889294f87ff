# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Whatever fails, connections live on, and each byte reaches the pod that it was meant for.

Every tenant has the same addresses and ports, and each message names its tenant, so one that went
astray would fail the next proof of whoever got it.
"""

import json
import signal
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

import pytest
from conversations import CLIENT, SERVER, WAYS, converse, receive, tenants
from guests import NODES, PATIENCE, eventually
from harness.traffic import ANY, refusal

from lib.lab.link import CLUSTER_PORT

STRANGER = "192.0.2.66"
UDP = [(AF_INET, SOCK_DGRAM)]
TCP = [(AF_INET, SOCK_STREAM)]


def records(cluster):
    listing = json.loads(cluster.etcd.control("get", "-wjson", "--prefix", NODES))
    return listing.get("kvs", [])


def complaint(node):
    status, text = node.attempt("netiso", "doctor")
    return text if status else ""


def await_health(cluster):
    cluster.both(lambda node: eventually(lambda: not complaint(node)))
    cluster.both(lambda node: node.await_peer(state="connected"))


class TestUnderLoad:
    @pytest.fixture(scope="class")
    def pairs(self, cluster):
        cluster.join()
        with tenants(cluster, ["red", "blue"]) as started:
            yield list(started.values())

    @pytest.fixture(scope="class")
    def established(self, pairs):
        return converse(pairs, 1000)

    @pytest.fixture
    def talks(self, cluster, established):
        """Connections that are on the fast path before the test, and find it again after."""
        established.settle(cluster, "plain")
        yield established
        await_health(cluster)
        established.settle(cluster, "plain")

    def test_etcd_is_killed_and_restored_from_a_snapshot(
        self, cluster, pairs, talks, port, tmp_path
    ):
        cluster.etcd.control("snapshot", "save", str(tmp_path / "snapshot"))
        cluster.etcd.kill()
        eventually(lambda: "store does not answer" in complaint(cluster.one))
        assert "out of date" in cluster.one.run("netiso", "nodes")
        assert cluster.carriers(talks.prove) == {"plain"}
        with tenants(cluster, ["green"]) as late:
            converse(late.values(), port, TCP).settle(cluster, "plain")
        cluster.etcd.replace_data(tmp_path / "snapshot")

    def test_etcd_comes_back_empty(self, cluster, talks):
        cluster.etcd.replace_data(None)
        eventually(lambda: talks.prove() or len(records(cluster)) == 2)

    @pytest.mark.parametrize(
        "change",
        [{"address": STRANGER}, {"ranges": ["10.244.202.0/24", "fd00:10:244:0:ca::/80"]}],
        ids=["another-node-has-its-ranges", "it-had-other-ranges"],
    )
    def test_etcd_contradicts_a_running_node(self, cluster, talks, change):
        record = cluster.record(cluster.two) | change
        cluster.put(record)
        eventually(lambda: "a node that is still there" in complaint(cluster.one))
        assert cluster.carriers(talks.prove) == {"plain"}
        cluster.etcd.control("del", NODES + record["ranges"][0])

    def test_a_node_with_no_agent_keeps_its_ranges_whatever_etcd_says(self, cluster, talks):
        one, two = cluster.nodes
        record = cluster.record(two)
        two.signal_agent(signal.SIGSTOP)
        cluster.etcd.control("lease", "revoke", f"{records(cluster)[1]['lease']:x}")
        one.await_peer(state="absent")
        talks.settle(cluster, "vxlan")

        cluster.put(record | {"since": 1, "left": True})
        cluster.put(record | {"since": 1, "key": "0" * 24})
        cluster.put(record | {"since": record["since"] + 1, "address": STRANGER})
        eventually(lambda: "a node that is still there" in complaint(one))
        talks.prove()

        two.signal_agent(signal.SIGCONT)
        eventually(lambda: f"is now leased to {STRANGER}" in complaint(two))
        talks.settle(cluster, "plain")
        cluster.etcd.control("del", NODES + record["ranges"][0])

    def test_both_agents_are_killed_and_start_again_without_etcd(self, cluster, pairs, talks, port):
        cluster.both(lambda node: node.signal_agent(signal.SIGKILL))
        talks.settle(cluster, "vxlan")
        converse(pairs, port, TCP).prove()
        cluster.etcd.kill()
        cluster.both(lambda node: node.change())
        talks.settle(cluster, "plain")
        cluster.etcd.start()

    def test_the_agents_are_partitioned_from_each_other(self, cluster, talks):
        with cluster.losing(lambda packet: CLUSTER_PORT in packet.ports and packet.kind == "other"):
            talks.settle(cluster, "vxlan")

    def test_the_nodes_are_partitioned(self, cluster, talks):
        streams = {talk: talk.word() for talk in talks if talk.kind == SOCK_STREAM}
        with cluster.losing(lambda _: True):
            for talk, word in streams.items():
                talk.near.send(word)
            cluster.both(lambda node: node.await_peer(state="known"))
            assert not any(talk.far.has_input() for talk in streams)
        for talk, word in streams.items():
            assert talk.far.place.quietly(receive, talk.far, PATIENCE)[0] == word

    def test_the_link_goes_down_and_up(self, cluster, talks):
        node = cluster.one
        node.shell(f"""
            ip link set eth0 down; ip link set eth0 up; ip address add {node.ip6}/64 dev eth0 nodad
        """)
        eventually(lambda: " dev eth0 " in node.run("ip", "route", "get", talks[0].address[0]))


def test_a_node_reboots(cluster, port):
    one, two = cluster.nodes
    cluster.join()
    with one.pod("red", CLIENT, "red") as client:
        before = converse([(client, two.pod("red", SERVER, "red"))], port)
        before.settle(cluster, "plain")
        two.power_off()
        two.boot()
        two.join()
        assert one.peer()["ranges"][0] == "10.244.201.0/24"
        with two.pod("blue", SERVER, "blue") as stranger, two.pod("red", SERVER, "red") as server:
            ears = [stranger.server(family, kind, (ANY[family], port)) for family, kind in WAYS]
            await_health(cluster)
            for talk in before:
                talk.near.send(b"late")
                lost = "ECONNRESET" if talk.kind == SOCK_STREAM else "ECONNREFUSED"
                assert talk.near.recv(9) == lost
            converse([(client, server)], port).settle(cluster, "plain")
            assert not any(ear.has_input() for ear in ears)


class TestWithOneReservedPort:
    @pytest.fixture(scope="class")
    def clients(self, cluster):
        cluster.join()
        cluster.both(lambda node: node.change("--fast-ports=29000-29000"))
        one = cluster.one
        with one.pod("red", CLIENT, "red") as red, one.pod("blue", CLIENT, "blue") as blue:
            yield red, blue

    def test_flows_that_find_no_port_take_the_tunnel_until_one_is_idle(
        self, cluster, clients, port
    ):
        two = cluster.two
        with two.pod("red", SERVER, "red") as red, two.pod("blue", SERVER, "blue") as blue:
            first = converse([(clients[0], red)], port, UDP)
            first.settle(cluster, "plain")
            rest = converse([(clients[1], blue)], port)
            assert cluster.carriers(first.prove) == {"plain"}
            assert "vxlan" in cluster.carriers(rest.prove)
            (channel,) = two.peer()["channels"]
            assert channel["node_port"] == 29000

            del rest[:-1]
            rest.settle(cluster, "plain")
            assert cluster.carriers(first.prove) == {"vxlan"}

    def test_an_address_and_a_port_pass_to_another_tenant_behind_a_peers_back(
        self, cluster, clients, port
    ):
        one, two = cluster.nodes
        with two.pod("red", SERVER, "red") as red:
            (old,) = stale = converse([(clients[0], red)], port, UDP)
            stale.settle(cluster, "plain")
            (before,) = two.peer()["channels"]

        def pester():
            """The first tenant goes on calling the address that it knew."""
            old.near.send(b"red, astray")
            old.near.send(b"red, astray")

        with two.pod("blue", SERVER, "blue") as blue:
            fresh = converse([(clients[1], blue)], port, UDP)
            eventually(lambda: cluster.carriers(pester) >= {"plain"})
            one.signal_agent(signal.SIGSTOP)
            # Its kernel still has the channel, and then lets it lapse by itself.
            assert "plain" in cluster.carriers(pester)
            eventually(lambda: fresh.prove() or "plain" not in cluster.carriers(pester))
            two.await_peer(state="known")
            one.signal_agent(signal.SIGCONT)

            fresh.settle(cluster, "plain")
            (after,) = two.peer()["channels"]
            assert after["tenant_id"] != before["tenant_id"]
            assert after == {**before, "tenant_id": after["tenant_id"]}
            assert cluster.carriers(pester) == {"vxlan"}
            fresh.prove()
            assert refusal(clients[0], AF_INET, SOCK_STREAM, old.address) == "EHOSTUNREACH"
