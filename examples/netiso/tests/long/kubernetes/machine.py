# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A node with containerd, kubelet and kube-proxy, and nothing of netiso's."""

import json
import runpy
import urllib.request

from control_plane import ALL_PODS, PROGRAMS, eventually, free_ports
from guest import OUTSIDE, Guest
from harness.bundles import make_root

from lib.userspace import BIN

# The API server calls the first node's kubelet by its name, and QEMU relays that port.
NAMES = "localhost", "second"
NETISO = "/opt/netiso/bin/netiso"
NODE_PORT, TENANTS_NODE_PORT = 30080, 30081
DNS = "10.96.0.10"
BUSYBOX = "localhost/busybox:test"
CONTAINERD_CONFIG = f"""version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{BUSYBOX}"
  disable_apparmor = true
  stats_collect_period = 3600
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
"""
PREPARE = f"""
for folder in /var/lib/containerd /var/lib/kubelet /var/log; do
    mkdir -p $folder
    mount -t tmpfs node $folder
done
mount --make-rshared /
mkdir -p /etc/containerd
echo '{CONTAINERD_CONFIG}' >/etc/containerd/config.toml
"""


def busybox_image(home):
    make_root(home / "busybox")
    config = {"Entrypoint": ["/bin/sleep", "1000000"], "Env": ["PATH=/bin"]}
    write_image = runpy.run_path(str(BIN / "netiso-image"))["write_image"]
    write_image(home / "busybox.tar", home / "busybox", BUSYBOX, config, compress=False)
    return home / "busybox.tar"


class Machine(Guest):
    def __init__(self, home, plane, number):
        super().__init__(plane, number)
        self.home, self.name = home, NAMES[number]
        self.kubelet_port, *ports = free_ports(3)
        self.outside_ports = dict(zip((NODE_PORT, TENANTS_NODE_PORT), ports, strict=True))

    def kubelet_config(self):
        return {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "port": self.kubelet_port,
            "authentication": {
                "x509": {"clientCAFile": str(self.plane.certificate)},
                "webhook": {"enabled": False},
            },
            "authorization": {"mode": "AlwaysAllow"},
            "clusterDNS": [DNS],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "cgroupDriver": "cgroupfs",
            "localStorageCapacityIsolation": False,
            "makeIPTablesUtilChains": False,
            # Periodic work is dear under emulation. Most is a walk through the cgroups of the QoS
            # classes every two seconds, which on a busy host leaves no time for anything else.
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "evictionHard": {},
            "syncFrequency": "10m",
            "nodeLeaseDurationSeconds": 2400,
            "imageGCHighThresholdPercent": 100,
            "runtimeRequestTimeout": "10m",
        }

    def start_component(self, name, *options):
        common = [
            f"--kubeconfig={self.plane.guests_kubeconfig}",
            f"--hostname-override={self.name}",
        ]
        self.request(daemon=[name, [str(PROGRAMS / name), *common, *options]])

    def start_proxy(self):
        self.start_component(
            "kube-proxy",
            "--proxy-mode=nftables",
            f"--cluster-cidr={ALL_PODS}",
            f"--nodeport-addresses={self.address}/32,{OUTSIDE}/32",
            "--iptables-sync-period=1h",
        )

    def start(self, netiso_image):
        (self.home / "kubelet.json").write_text(json.dumps(self.kubelet_config()))
        relayed = [(ours, theirs) for theirs, ours in self.outside_ports.items()]
        self.boot([(self.kubelet_port, self.kubelet_port), *relayed])
        self.run(PREPARE)
        self.request(daemon=["containerd", ["containerd"]])
        eventually(lambda: self.attempt("test -S /run/containerd/containerd.sock").returncode == 0)
        for image in busybox_image(self.home), netiso_image:
            self.run(f"ctr --namespace k8s.io images import {image}")
        config = f"--config={self.home}/kubelet.json"
        self.start_component(
            "kubelet", config, f"--node-ip={self.address}", "--housekeeping-interval=10m"
        )
        self.start_proxy()

    def await_netiso(self):
        ready = "get", "nodes", "-l", "netiso/ready=true"
        try:
            eventually(lambda: self.name in self.plane.kubectl(*ready), 1200)
        except AssertionError:
            print(self.logs())
            raise

    def netiso(self, *arguments):
        return json.loads(self.run(f"{NETISO} {' '.join(arguments)} --json"))

    def enter(self, name):
        """What runs a program of the node's in a netiso pod's network."""
        [whole] = (one["name"] for one in self.netiso("ps") if f"_{name}_" in one["name"])
        return f"{NETISO} exec {whole} --"

    def fetch_from_outside(self, node_port):
        url = f"http://127.0.0.1:{self.outside_ports[node_port]}/"
        return urllib.request.urlopen(url, timeout=60).read().decode()

    def logs(self):
        return self.attempt("tail -n 30 /run/*.log /var/log/pods/netiso_*/*/*.log").stdout
