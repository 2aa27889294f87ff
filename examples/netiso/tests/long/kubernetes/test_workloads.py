# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Pods of the RuntimeClass on a real node. The tests share one set of pods, and run in order."""

import json
import re
import subprocess
import urllib.request

import pytest
from control_plane import eventually
from machine import ADDRESS, BUSYBOX, NODE_PORT
from objects import (
    SERVE,
    cluster_dns,
    container,
    deployment,
    network_policy,
    pod,
    server,
    service,
    thing,
)

LOOPBACK_ONLY = "echo private >/www/index.html; exec httpd -f -p 127.0.0.1:8080 -h /www"


class Cluster:
    def __init__(self, plane, machine):
        self.plane, self.machine = plane, machine

    def pods(self, app):
        return self.plane.get("pods", "-l", f"app={app}")["items"]

    def wait_until_ready(self):
        def ready():
            pods = self.plane.get("pods", "-A")["items"]
            states = [one["status"].get("containerStatuses", [{}]) for one in pods]
            return all(state.get("ready") for some in states for state in some)

        try:
            eventually(ready, 1500)
        except AssertionError:
            print(self.plane.kubectl("get", "events", "-A"), self.machine.logs())
            raise

    def fetch(self, name, url):
        """What the pod's own container gets from `url`, or None."""
        call = f"busybox wget -qO- '{self.addresses[name]}/cgi-bin/fetch?{url}'"
        return self.machine.run(call).strip() or None

    def warnings(self, name):
        selector = f"--field-selector=involvedObject.name={name},type=Warning"
        return " ".join(one["message"] for one in self.plane.get("events", selector)["items"])

    def holdings(self):
        return self.machine.run(
            """cat /proc/net/port_spaces
            find /sys/fs/cgroup/netiso -mindepth 1 -type d
            find /sys/fs/bpf/netiso-containers /run/netiso-kubernetes/pods -mindepth 1 || :
            bpftool -j map dump pinned /sys/fs/bpf/netiso/maps/members
            bpftool link | grep sk_lookup || :"""
        )


@pytest.fixture(scope="module")
def cluster(plane, installed):
    cluster = Cluster(plane, installed)
    cluster.at_first = cluster.holdings()
    plane.apply(thing("v1", "Namespace", "blue", labels={"netiso/tenant": "blue"}))
    eventually(lambda: "default" in plane.kubectl("get", "serviceaccounts", "-n", "blue"))
    plane.apply(
        *cluster_dns(),
        deployment("web", 2, server()),
        service("web", {"port": 8000, "targetPort": 80, "nodePort": NODE_PORT}, type="NodePort"),
        pod("client", container("server", SERVE), container("side", LOOPBACK_ONLY)),
        pod("ordinary", container("server", SERVE), netiso=False),
        pod("tenant", server(), namespace="blue"),
        service("tenant", {"port": 80}, namespace="blue"),
    )
    eventually(lambda: len(cluster.pods("web")) == 2)
    cluster.wait_until_ready()
    cluster.replicas = {one["metadata"]["name"]: one["status"] for one in cluster.pods("web")}
    pods = plane.get("pods", "-A")["items"]
    cluster.addresses = {one["metadata"]["name"]: one["status"]["podIP"] for one in pods}
    cluster.web = plane.get("service", "web")["spec"]["clusterIP"] + ":8000"
    return cluster


def reaches_both(cluster, fetch):
    seen = set()
    eventually(lambda: seen.update((fetch() or "").split()) or seen >= set(cluster.replicas))
    return seen == set(cluster.replicas)


def test_replicas_listen_on_one_port_in_the_hosts_namespace_and_pass_their_probes(cluster):
    pods = json.loads(cluster.machine.run("/opt/netiso/bin/netiso ps --json"))
    host = cluster.machine.run("readlink /proc/self/ns/net")
    for name, status in cluster.replicas.items():
        [own] = (one for one in pods if one["name"].startswith(f"default_{name}_"))
        assert own["addresses"] == [status["podIP"]]
        assert len(own["containers"]) == 2
        for pid in own["pids"]:
            assert cluster.machine.attempt(f"readlink /proc/{pid}/ns/net").stdout in (host, "")
        assert cluster.machine.run(f"busybox wget -qO- {status['podIP']}") == f"{name}\n"
        assert status["containerStatuses"][0]["restartCount"] == 0


def test_the_node_has_its_ranges_from_the_api(cluster):
    [lease] = cluster.plane.get("leases", "-n", "netiso")["items"]
    prefix = ".".join(lease["metadata"]["name"].split("-")[:3]) + "."
    assert cluster.addresses["client"].startswith(prefix)


def test_containers_of_a_pod_share_localhost_and_others_do_not(cluster):
    assert cluster.fetch("client", "127.0.0.1:8080") == "private"
    assert cluster.fetch(next(iter(cluster.replicas)), "127.0.0.1:8080") is None
    assert cluster.machine.attempt("busybox wget -qO- 127.0.0.1:8080").returncode


@pytest.mark.parametrize("caller", ["client", "ordinary"])
def test_a_service_is_reached_from_a_pod_by_its_name(cluster, caller):
    url = "web.default.svc.cluster.local:8000"
    assert reaches_both(cluster, lambda: cluster.fetch(caller, url))


def test_a_replica_reaches_itself_through_its_service(cluster):
    assert reaches_both(cluster, lambda: cluster.fetch(next(iter(cluster.replicas)), cluster.web))


def test_exec_runs_in_the_pods_network(cluster):
    shown = cluster.plane.kubectl("exec", "client", "--", "ip", "-o", "-4", "address")
    addresses = [line.split()[3].partition("/")[0] for line in shown.splitlines()]
    assert addresses == ["127.0.0.1", cluster.addresses["client"]]


def test_a_service_is_reached_from_outside_the_node(cluster):
    url = f"http://127.0.0.1:{cluster.machine.outside_port}/"
    assert reaches_both(cluster, lambda: urllib.request.urlopen(url, timeout=60).read().decode())


def test_an_ordinary_pod_is_untouched_and_talks_both_ways(cluster):
    ours, theirs = cluster.addresses["client"], cluster.addresses["ordinary"]
    assert theirs.startswith("10.244.0.")
    assert "dev veth" in cluster.machine.run(f"ip route get {theirs}")
    assert cluster.fetch("client", f"{theirs}/cgi-bin/caller") == ours
    assert cluster.fetch("ordinary", f"{ours}/cgi-bin/caller") == theirs


def test_port_forward_reaches_the_pods_loopback(cluster):
    command = cluster.plane.command("port-forward", "--address=127.0.0.1", "client", ":8080")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forward:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", forward.stdout.readline())[0]
            assert urllib.request.urlopen(f"http://{address}", timeout=120).read() == b"private\n"
        finally:
            forward.kill()


def test_a_namespaces_label_picks_the_tenant(cluster):
    pods = json.loads(cluster.machine.run("/opt/netiso/bin/netiso ps --json"))
    assert {one["name"].split("_")[0]: one["tenant"] for one in pods} == {
        "default": "default",
        "blue": "blue",
    }
    assert cluster.fetch("tenant", "tenant.blue.svc.cluster.local") == "tenant"
    assert cluster.fetch("tenant", f"{cluster.addresses['client']}/cgi-bin/caller") is None
    assert cluster.fetch("tenant", cluster.web) is None
    assert cluster.fetch("client", cluster.addresses["tenant"]) is None


def test_a_network_policy_admits_only_the_pods_that_it_names(cluster):
    rule = {"from": [{"podSelector": {"matchLabels": {"app": "client"}}}]}
    rule["ports"] = [{"port": "http"}]
    cluster.plane.apply(network_policy("in", "web", ingress=[rule]))
    for status in cluster.replicas.values():
        eventually(lambda status=status: not cluster.fetch("ordinary", status["podIP"]))
        assert cluster.machine.run(f"busybox wget -qO- {status['podIP']}")
    assert eventually(lambda: cluster.fetch("client", cluster.web)) in cluster.replicas
    cluster.plane.kubectl("delete", "networkpolicy", "in")
    eventually(lambda: cluster.fetch("ordinary", cluster.web))


def test_a_network_policy_for_egress_covers_the_services_of_the_pods_that_it_names(cluster):
    rule = {"to": [{"podSelector": {"matchLabels": {"app": "web"}}}]}
    ordinary = f"{cluster.addresses['ordinary']}/cgi-bin/caller"
    cluster.plane.apply(network_policy("out", "client", egress=[rule], policyTypes=["Egress"]))
    eventually(lambda: not cluster.fetch("client", ordinary))
    assert eventually(lambda: cluster.fetch("client", cluster.web)) in cluster.replicas
    cluster.plane.kubectl("delete", "networkpolicy", "out")
    eventually(lambda: cluster.fetch("client", ordinary))


def test_a_pod_names_its_policy_and_does_not_start_without_it(cluster):
    allowed, refused = (status["podIP"] for status in cluster.replicas.values())
    script = f"wget -qO- {allowed}; wget -qO- {refused}; echo done; exec sleep 1000000"
    cluster.plane.apply(
        pod("strict", container("only", script), annotations={"netiso/policy": "p"})
    )
    eventually(lambda: 'configmaps "p" not found' in cluster.warnings("strict"))

    policy = f"default: deny\negress:\n  - {{cidr: {allowed}/32, ports: [80], protocol: tcp}}\n"
    cluster.plane.apply(thing("v1", "ConfigMap", "p", data={"policy.yaml": policy}))
    eventually(lambda: "done" in cluster.plane.attempt("logs", "strict").stdout)
    log = cluster.plane.kubectl("logs", "strict")
    assert [name in log for name in cluster.replicas] == [True, False]
    assert "Operation not permitted" in log

    cluster.plane.apply(network_policy("also", "strict"))
    eventually(lambda: "only one of the two; the pod was stopped" in cluster.warnings("strict"))
    cluster.plane.kubectl("delete", "pod/strict", "networkpolicy/also")


def test_containerd_alone_runs_a_container_in_a_pod_or_not_at_all(cluster):
    def run(address):
        return cluster.machine.attempt(
            "ctr -n k8s.io run --rm --runc-binary /opt/netiso/bin/netiso-runc "
            f"--annotation netiso.ip={address} {BUSYBOX} plain ip -o -4 address show eth0"
        )

    free = cluster.addresses["client"].rpartition(".")[0] + ".200"
    assert f" {free}/" in run(free).stdout
    refused = run("192.0.2.1")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "outside the node's pod ranges" in refused.stderr


def test_a_host_port_is_published_and_a_privileged_pod_is_told_why_it_cannot_start(cluster):
    ports = [{"containerPort": 80, "hostPort": 8088}]
    cluster.plane.apply(
        pod("published", container("only", SERVE, ports=ports)),
        pod("mighty", container("only", securityContext={"privileged": True})),
    )
    fetch = f"timeout 20 busybox wget -qO- {ADDRESS}:8088"
    assert eventually(lambda: cluster.machine.attempt(fetch).stdout) == "published\n"
    eventually(lambda: "cannot be in a pod" in cluster.warnings("mighty"))
    cluster.plane.kubectl("delete", "pods", "published", "mighty")


def test_pods_keep_serving_while_the_daemonset_is_replaced(cluster):
    cluster.plane.kubectl("delete", "pods", "-n", "netiso", "--all")
    assert cluster.fetch("client", cluster.web) in cluster.replicas
    eventually(lambda: "ready" in cluster.plane.attempt("logs", "-n", "netiso", "ds/netiso").stdout)
    assert "restarting containerd" not in cluster.plane.kubectl("logs", "-n", "netiso", "ds/netiso")
    assert cluster.fetch("client", cluster.web) in cluster.replicas
    cluster.machine.run("/opt/netiso/bin/netiso doctor")


def test_deleted_pods_leave_nothing_behind(cluster):
    assert cluster.holdings() != cluster.at_first
    cluster.plane.kubectl(
        "delete", "--wait=false", "deployment/web", "pod/client", "namespace/blue"
    )
    eventually(lambda: not cluster.pods("web") + cluster.pods("client"))
    eventually(lambda: cluster.holdings() == cluster.at_first)
