# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A guest with containerd, kubelet and kube-proxy, and nothing of netiso's."""

import contextlib
import json
import runpy
import subprocess
from pathlib import Path

from control_plane import ALL_PODS, PROGRAMS, RELAY, eventually, free_ports
from harness.bundles import make_root

from lib.cache import CHECKOUT
from lib.userspace import BIN

# The API server calls kubelet by this name, and QEMU relays that port.
NAME = "localhost"
ADDRESS = "10.0.2.15"
NODE_PORT = 30080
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
# Routed pairs, since without br_netfilter a Service's answers would cross a bridge untranslated.
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "ordinary",
    "type": "ptp",
    "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]},
}
PREPARE = f"""
ip link set eth0 up
ip address add {ADDRESS}/24 dev eth0
ip route add default via 10.0.2.2
for folder in /var/lib/containerd /var/lib/kubelet /var/log; do
    mkdir -p $folder
    mount -t tmpfs node $folder
done
mount --make-rshared /
mkdir -p /etc/cni/net.d /etc/containerd
echo '{json.dumps(NETWORK)}' >/etc/cni/net.d/ordinary.conf
echo '{CONTAINERD_CONFIG}' >/etc/containerd/config.toml
nft 'table ip ordinary {{ chain out {{
    type nat hook postrouting priority 100; ip saddr 10.244.0.0/24 oif eth0 masquerade; }}; }}'
"""


def busybox_image(home):
    make_root(home / "busybox")
    config = {"Entrypoint": ["/bin/sleep", "1000000"], "Env": ["PATH=/bin"]}
    write_image = runpy.run_path(str(BIN / "netiso-image"))["write_image"]
    write_image(home / "busybox.tar", home / "busybox", BUSYBOX, config, compress=False)
    return home / "busybox.tar"


class Machine:
    def __init__(self, home, plane):
        self.home, self.plane = home, plane
        self.kubelet_port, self.outside_port = free_ports(2)
        self.guest = None

    def request(self, **request):
        print(json.dumps(request), file=self.guest.stdin, flush=True)
        return json.loads(self.guest.stdout.readline())

    def attempt(self, script):
        return subprocess.CompletedProcess(script, *self.request(script=script))

    def run(self, script):
        done = self.attempt(script)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def import_image(self, path):
        self.run(f"ctr --namespace k8s.io images import {path}")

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
            "evictionHard": {"memory.available": "10Mi"},
            "imageGCHighThresholdPercent": 100,
            "runtimeRequestTimeout": "10m",
        }

    def boot(self):
        port = self.plane.port
        network = [
            "user,id=net,restrict=on,ipv6=off",
            f"guestfwd=tcp:{RELAY}:{port}-cmd:busybox nc 127.0.0.1 {port}",
            f"hostfwd=tcp:127.0.0.1:{self.kubelet_port}-{ADDRESS}:{self.kubelet_port}",
            f"hostfwd=tcp:127.0.0.1:{self.outside_port}-{ADDRESS}:{NODE_PORT}",
        ]
        qemu = f"-netdev '{','.join(network)}' -device virtio-net-pci,netdev=net,romfile="
        self.guest = subprocess.Popen(
            ["setpriv", "--pdeathsig", "TERM", CHECKOUT / "tools/vm", "--no-build", "--memory=3G"]
            + ["--cpus=1", "--fail-on-warning", f"--qemu={qemu}", "--", "/usr/bin/python3"]
            + [Path(__file__).with_name("node_init.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def start(self):
        kubeconfig = f"--kubeconfig={self.plane.write_kubeconfig(RELAY)}"
        (self.home / "kubelet.json").write_text(json.dumps(self.kubelet_config()))
        image = busybox_image(self.home)
        self.boot()
        self.run(PREPARE)
        self.request(daemon=["containerd", ["containerd"]])
        eventually(lambda: self.attempt("test -S /run/containerd/containerd.sock").returncode == 0)
        self.import_image(image)
        common = [kubeconfig, f"--hostname-override={NAME}"]
        kubelet = [f"--config={self.home}/kubelet.json", f"--node-ip={ADDRESS}"]
        kubelet += ["--housekeeping-interval=10m"]
        proxy = ["--proxy-mode=nftables", f"--cluster-cidr={ALL_PODS}", "--iptables-sync-period=1h"]
        for name, options in ("kubelet", kubelet), ("kube-proxy", proxy):
            self.request(daemon=[name, [str(PROGRAMS / name), *common, *options]])

    def logs(self):
        return self.attempt("tail -n 30 /run/*.log /var/log/pods/netiso_*/*/*.log").stdout

    def stop(self):
        if not self.guest:
            return
        with contextlib.suppress(BrokenPipeError):
            self.guest.stdin.close()
        assert self.guest.wait(120) == 0, "the guest's kernel warned or stopped"
