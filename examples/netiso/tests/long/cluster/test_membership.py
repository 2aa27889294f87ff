# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Joining, leaving, and the settings."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from socket import AF_INET, AF_INET6, SOCK_DGRAM

import pytest
from conversations import converse, tenants
from guests import NODES, Distant, eventually

LEASE_SECONDS = 15
HOST = """
    ip -brief link; ip -brief address; ip route show table all
    ls /sys/fs/bpf /run; cat /proc/net/port_spaces 2>/dev/null || true
"""


def test_down_tells_the_peers_and_leaves_the_host_as_it_was(cluster):
    one, two = cluster.nodes
    cluster.dissolve()
    before = two.shell(HOST)
    cluster.join()
    assert one.run("netiso", "nodes").splitlines() == [
        "NAME   ADDRESS      STATE      TRANSPORT  CHANNELS  RANGES",
        "node1  192.0.2.200  self       fast              0  10.244.200.0/24 fd00:10:244:0:c8::/80",
        "node2  192.0.2.201  connected  fast              0  10.244.201.0/24 fd00:10:244:0:c9::/80",
    ]
    assert "the cluster's store answers" in two.run("netiso", "doctor")
    two.leave()
    assert two.shell(HOST) == before
    eventually(lambda: not one.peer())
    assert "10.244.201" not in one.run("ip", "route")
    assert cluster.record(two)["left"]


def test_wrong_options_name_their_cause_and_change_nothing(cluster):
    two = cluster.two
    two.leave()
    before = two.shell(HOST)
    etcd, address = cluster.etcd.netiso_options(), f"--node-ip={two.ip}"
    for options, cause in (
        (etcd, "needs --node-ip"),
        ([address], "needs --etcd"),
        ([*etcd, "--node-ip=192.0.2.9"], "no device has the address"),
        ([*etcd, "--node-ip=127.0.0.1"], "not an Ethernet device"),
        ([*etcd, address, "--transport=quick"], "is not direct, vxlan or fast"),
        ([*etcd, address, "--fast-ports=30000"], "is not a range"),
        ([*etcd, address, "--fast-ports=40000-40100"], "overlap net.ipv4.ip_local_port_range"),
        ([*etcd, address, "--mtu=1300"], "leaves pods 1250 bytes, and IPv6 needs 1280"),
        ([*etcd, address, "--pod-cidr=192.0.0.0/16"], "overlaps the host's"),
        ([*etcd, address, "--pod-cidr=10.1.0.0/16", "--pod-cidr=10.2.0.0/16"], "at most one"),
        ([etcd[0], address], "cannot join the cluster: https://"),
        ([etcd[0], address, "--etcd-ca=/run/missing"], "/run/missing: No such file"),
    ):
        assert cause in two.refusal("up", *options)
    two.host.server(AF_INET, SOCK_DGRAM, ("", 29000))
    assert "port 29000 is in use" in two.refusal("up", *etcd, address)
    two.host.close_sockets()
    assert two.shell(HOST) == before


def test_a_running_node_keeps_its_address_and_ranges(cluster):
    cluster.join()
    for option in f"--node-ip={cluster.one.ip6}", "--pod-cidr=10.1.0.0/16", "--node-prefix=25":
        assert 'run "netiso down" first' in cluster.one.refusal("up", option)
    cluster.one.host.server(AF_INET, SOCK_DGRAM, ("", 20001))
    assert "port 20001 is in use" in cluster.one.refusal("up", "--fast-ports=20000-20009")
    cluster.one.host.close_sockets()
    cluster.one.refusal("up", "--fast-ports=21000-21009", "--backing-cidr=10.99.0.0/16")
    assert "not running" not in cluster.one.run("netiso", "nodes")


def test_a_newcomer_takes_no_ranges_that_an_emptied_etcd_has_lost(cluster):
    one, two = cluster.nodes
    cluster.join()
    record = cluster.record(two)
    two.leave()
    eventually(lambda: not one.peer())
    cluster.put(record | {"address": "192.0.2.66"})
    one.await_peer(address="192.0.2.66")

    one.signal_agent(signal.SIGSTOP)
    cluster.etcd.replace_data(None)
    with ThreadPoolExecutor() as pool:
        joining = pool.submit(two.join)
        eventually(lambda: joining.done() or cluster.etcd.control("get", "/netiso/roll-call"))
        one.signal_agent(signal.SIGCONT)
        joining.result()
    expected = {"192.0.2.66": 201, one.ip: 200, two.ip: 202}
    expected = {address: f"10.244.{index}.0/24" for address, index in expected.items()}
    eventually(lambda: {node["address"]: node["ranges"][0] for node in one.nodes()}, expected)
    assert [node["address"] for node in two.nodes()] == [one.ip, two.ip]
    cluster.dissolve()


def test_nodes_with_ipv6_addresses_carry_both_families_on_every_transport(cluster, port):
    cluster.dissolve()
    cluster.both(lambda node: node.join("--mtu=1400", ip=node.ip6))
    cluster.both(lambda node: node.await_peer(state="connected"))
    with tenants(cluster, ["default", "red"]) as pairs:
        talks = converse(pairs.values(), port)
        for transport, carriers, mtus in (
            ("fast", ["plain"], (1330, 1330)),
            ("vxlan", ["vxlan"], (1330, 1330)),
            ("direct", ["direct", "plain"], (1380, 1400)),
        ):
            cluster.switch(transport)
            talks.settle(cluster, *carriers)
            for family, option, mtu in zip(
                (AF_INET, AF_INET6), ((0, 14), (41, 24)), mtus, strict=True
            ):
                sock = pairs["red"][0].socket(family, SOCK_DGRAM)
                sock.connect((pairs["red"][1].addresses[family], port))
                assert sock.getsockopt(*option) == mtu


@pytest.fixture
def crowd(cluster):
    """The records of 5,000 nodes that would be on the link, in a cluster with room for 8,192."""
    cluster.join("--pod-cidr=10.32.0.0/11", "--pod-cidr=fd00:10:244::/64")
    cluster.both(lambda node: node.shell("ip route add 198.18.0.0/15 dev eth0"))
    puts = []
    for index in range(1000, 6000):
        high, low = divmod(index, 256)
        ranges = [f"10.{32 + high}.{low}.0/24", f"fd00:10:244:0:{index:x}::/80"]
        record = {"format": 1, "name": f"node{index}", "address": f"198.18.{high}.{low}"}
        record |= {"link": "::", "ranges": ranges, "transport": "fast", "ports": [28672, 29999]}
        record |= {"key": f"{index:024x}", "since": 1, "left": False}
        puts.append(f"put {NODES}{ranges[0]} {json.dumps(json.dumps(record))}\n")
    for first in range(0, len(puts), 125):
        cluster.etcd.control("txn", text="\n" + "".join(puts[first : first + 125]) + "\n\n")
    yield
    cluster.dissolve()
    cluster.both(lambda node: node.shell("ip route delete 198.18.0.0/15"))


def test_among_five_thousand_nodes_only_those_that_talk_have_a_session(cluster, crowd, port):
    one, two = cluster.nodes

    def await_routes(node):
        """Records arrive in order, and each wait is for a tenth of them."""
        for index in range(1499, 6000, 500):
            route = "ip", "route", "get", f"10.{32 + index // 256}.{index % 256}.2"
            eventually(lambda route=route: " dev eth0 " in node.attempt(*route)[1], pause=3)

    cluster.both(await_routes)
    assert int(one.shell("ip route show proto 110 | wc -l")) == 2 * 5001 + 1
    # The two had a session while they were alone.
    with cluster.losing(lambda _: True):
        time.sleep(LEASE_SECONDS + 5)
    assert one.shell("netiso nodes | grep -c known") == "5001\n"

    def pod(node):
        made = Distant(node, "red", ["netiso", "run", "--name=red", "--tenant=red", "--"], ("", ""))
        addresses = json.loads(node.run("netiso", "inspect", "--json", "red"))["addresses"]
        made.addresses = dict(zip((AF_INET, AF_INET6), addresses, strict=True))
        return made

    with pod(one) as client, pod(two) as server:
        converse([(client, server)], port).settle(cluster, "plain")
        assert one.shell("netiso nodes | grep -c connected") == "1\n"
