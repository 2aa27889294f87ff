# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The pods and Services that the tests share, and how to ask things of them."""

from control_plane import eventually
from machine import NODE_PORT, TENANTS_NODE_PORT
from objects import SERVE, cluster_dns, container, deployment, pod, server, service, thing

LOOPBACK_ONLY = "echo private >/www/index.html; exec httpd -f -p 127.0.0.1:8080 -h /www"


class Workloads:
    def __init__(self, plane, machine):
        self.plane, self.machine = plane, machine

    def start(self):
        plane = self.plane
        self.at_first = self.holdings()
        plane.apply(thing("v1", "Namespace", "blue", labels={"netiso/tenant": "blue"}))
        eventually(lambda: "default" in plane.kubectl("get", "serviceaccounts", "-n", "blue"))
        web = {"port": 8000, "targetPort": 80, "nodePort": NODE_PORT}
        tenant = {"port": 80, "nodePort": TENANTS_NODE_PORT}
        plane.apply(
            *cluster_dns(),
            deployment("web", 2, server()),
            service("web", web, type="NodePort"),
            pod("client", container("server", SERVE), container("side", LOOPBACK_ONLY)),
            pod("ordinary", container("server", SERVE), netiso=False),
            service("ordinary", {"port": 80}),
            pod("tenant", server(), namespace="blue"),
            service("tenant", tenant, namespace="blue", type="NodePort"),
        )
        eventually(lambda: len(self.pods("web")) == 2)
        self.wait_until_ready()
        self.replicas = {one["metadata"]["name"]: one["status"] for one in self.pods("web")}
        pods = plane.get("pods", "-A")["items"]
        self.addresses = {one["metadata"]["name"]: one["status"]["podIP"] for one in pods}
        self.web = plane.get("service", "web")["spec"]["clusterIP"] + ":8000"
        eventually(lambda: self.fetch("client", "ordinary.default"))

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

    def first_words(self, name):
        """What a new pod wrote to /www/first before it began to serve."""
        address = eventually(lambda: self.plane.get("pod", name)["status"].get("podIP"))
        self.addresses[name] = address
        return eventually(lambda: self.machine.attempt(f"busybox wget -qO- {address}/first").stdout)

    def warnings(self, name):
        selector = f"--field-selector=involvedObject.name={name},type=Warning"
        return " ".join(one["message"] for one in self.plane.get("events", selector)["items"])

    def holdings(self):
        return self.machine.run(
            """grep ^address /proc/net/port_spaces
            find /sys/fs/cgroup/netiso -mindepth 1 -type d
            find /sys/fs/bpf/netiso-containers /run/netiso-kubernetes/pods -mindepth 1 || :
            for map in members pods tenants tenant_names self_backed; do
                bpftool -j map dump pinned /sys/fs/bpf/netiso/maps/$map
            done
            bpftool link | grep sk_lookup || :"""
        )
