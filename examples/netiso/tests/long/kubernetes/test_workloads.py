# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Pods of the RuntimeClass on a real node. The tests share one set of pods, and run in order."""

import re
import subprocess
import urllib.request

import pytest
from control_plane import eventually
from machine import BUSYBOX, NETISO, NODE_PORT, TENANTS_NODE_PORT
from objects import SERVE, container, network_policy, pod, thing


def reaches_both(cluster, fetch):
    seen = set()
    eventually(lambda: seen.update((fetch() or "").split()) or seen >= set(cluster.replicas))
    return seen == set(cluster.replicas)


def test_replicas_listen_on_one_port_in_the_hosts_namespace_and_pass_their_probes(cluster):
    pods = cluster.machine.netiso("ps")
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
    assert reaches_both(cluster, lambda: cluster.machine.fetch_from_outside(NODE_PORT))


def test_a_tenants_service_is_reached_from_outside_and_from_ordinary_pods_but_no_other(cluster):
    url = "tenant.blue.svc.cluster.local"
    assert cluster.machine.fetch_from_outside(TENANTS_NODE_PORT) == "tenant\n"
    assert cluster.fetch("ordinary", f"{url}/cgi-bin/caller") == cluster.addresses["ordinary"]
    assert cluster.fetch("client", url) is None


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
    pods = cluster.machine.netiso("ps")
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
    # The answers of cluster DNS come from its Service's address, and need no rule.
    assert cluster.fetch(next(iter(cluster.replicas)), "ordinary.default") == "ordinary"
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


def write_policy(cluster, egress):
    text = f"ingress: [{{ports: 80}}]\r\negress: [{egress}]\r\n"
    cluster.plane.apply(thing("v1", "ConfigMap", "netiso-policies", data={"strict.yaml": text}))


def test_a_pod_names_its_policy_and_does_not_start_without_it(cluster):
    name, ordinary = "web.default.svc.cluster.local", cluster.addresses["ordinary"]
    script = f"(wget -qO- {ordinary} 2>&1; wget -qO- {name}:8000) >/www/first; {SERVE}"
    named = {"netiso/policy": "strict.yaml"}
    cluster.plane.apply(pod("strict", container("only", script), annotations=named))
    eventually(lambda: 'configmaps "netiso-policies" not found' in cluster.warnings("strict"))

    write_policy(cluster, f"{{fqdn: {name}, ports: 8000, binary: /bin/busybox}}")
    refused, allowed = cluster.first_words("strict").splitlines()
    assert "Operation not permitted" in refused
    assert allowed in cluster.replicas
    assert cluster.fetch("strict", "ordinary.default") is None
    enter = cluster.machine.enter("strict")
    another_program = f"{enter} bash -c ': </dev/tcp/{cluster.web.replace(':', '/')}'"
    assert "Operation not permitted" in cluster.machine.attempt(another_program).stderr


def test_a_named_policy_follows_its_config_map_and_outlasts_a_bad_one(cluster):
    ordinary = cluster.addresses["ordinary"]
    write_policy(cluster, f"{{cidr: {ordinary}}}")
    assert eventually(lambda: cluster.fetch("strict", ordinary)) == "ordinary"
    write_policy(cluster, "{cdir: 0.0.0.0/0}")
    eventually(lambda: "netiso-policies/strict.yaml:2" in cluster.warnings("strict"))
    assert cluster.fetch("strict", ordinary) == "ordinary"
    assert cluster.fetch("strict", cluster.web) is None


def test_a_pod_with_a_named_policy_is_stopped_if_a_network_policy_selects_it(cluster):
    cluster.plane.apply(network_policy("also", "strict"))
    eventually(lambda: "only one of the two; the pod was stopped" in cluster.warnings("strict"))
    cluster.plane.kubectl("delete", "--wait=false", "pod/strict")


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


def test_a_pod_with_a_host_port_starts_under_its_network_policy(cluster):
    script = f"wget -qO- {cluster.addresses['ordinary']} >/www/first 2>&1; {SERVE}"
    ports = [{"containerPort": 80, "hostPort": 8088}]
    cluster.plane.apply(
        network_policy("closed", "published", policyTypes=["Egress"]),
        pod("published", container("only", script, ports=ports)),
    )
    assert "Operation not permitted" in cluster.first_words("published")
    assert cluster.machine.run(f"busybox wget -qO- {cluster.machine.address}:8088") == "published\n"
    cluster.plane.kubectl("delete", "--wait=false", "pod/published")


def test_a_privileged_pod_is_told_why_it_cannot_start(cluster):
    cluster.plane.apply(pod("mighty", container("only", securityContext={"privileged": True})))
    eventually(lambda: "cannot be in a pod" in cluster.warnings("mighty"))
    cluster.plane.kubectl("delete", "--wait=false", "pod/mighty")


def test_pods_keep_serving_while_the_daemonset_is_replaced(cluster):
    cluster.plane.kubectl("delete", "pods", "-n", "netiso", "--all")
    assert cluster.fetch("client", cluster.web) in cluster.replicas
    eventually(lambda: "ready" in cluster.plane.attempt("logs", "-n", "netiso", "ds/netiso").stdout)
    assert "restarting containerd" not in cluster.plane.kubectl("logs", "-n", "netiso", "ds/netiso")
    assert cluster.fetch("client", cluster.web) in cluster.replicas
    cluster.machine.run(f"{NETISO} doctor")


def test_deleted_pods_leave_nothing_behind(cluster):
    assert cluster.holdings() != cluster.at_first
    cluster.plane.kubectl(
        "delete", "--wait=false", "deployment/web", "pod/client", "namespace/blue"
    )
    eventually(lambda: not cluster.pods("web") + cluster.pods("client"), 1200)
    eventually(lambda: cluster.holdings() == cluster.at_first)
