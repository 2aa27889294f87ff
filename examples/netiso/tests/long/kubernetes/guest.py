# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""One of two guests, with a link to the other and a way to the API server."""

import contextlib
import json
import subprocess
from pathlib import Path

from control_plane import RELAY

from lib.cache import CHECKOUT

# On the link between the nodes, and where ordinary pods of each have their addresses.
ADDRESSES = "192.0.2.1", "192.0.2.2"
ORDINARY_RANGES = "10.244.0.0/24", "10.244.1.0/24"
# On each node's other device, where QEMU relays a few ports to and from the host's loopback.
OUTSIDE = "10.0.2.15"


def prepare(number):
    """The cluster's own network, which routes each node's ordinary pods to it."""
    # Routed pairs: without br_netfilter, a Service's answers would cross a bridge untranslated.
    ipam = {"type": "host-local", "subnet": ORDINARY_RANGES[number]}
    ipam["routes"] = [{"dst": "0.0.0.0/0"}]
    network = {"cniVersion": "1.0.0", "name": "ordinary", "type": "ptp", "ipam": ipam}
    return f"""
ip -batch - <<END
link set eth0 up
link set eth1 up
address add {ADDRESSES[number]}/24 dev eth0
address add {OUTSIDE}/24 dev eth1
route add default via 10.0.2.2
route add {ORDINARY_RANGES[1 - number]} via {ADDRESSES[1 - number]}
END
mkdir -p /etc/cni/net.d
echo '{json.dumps(network)}' >/etc/cni/net.d/ordinary.conf
nft 'table ip ordinary {{ chain out {{
    type nat hook postrouting priority 100; ip saddr 10.244.0.0/16 oif eth1 masquerade; }}; }}'
"""


class Guest:
    def __init__(self, plane, number):
        self.plane, self.number = plane, number
        self.address = ADDRESSES[number]
        self.process = None

    def request(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def attempt(self, script):
        return subprocess.CompletedProcess(script, *self.request(script=script))

    def run(self, script):
        done = self.attempt(script)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def boot(self, relayed):
        """`relayed` has pairs of a port on the host's loopback and the guest's port."""
        near, far = (self.plane.home / f"link{end}" for end in (self.number, 1 - self.number))
        link = f"local.type=unix,local.path={near},remote.type=unix,remote.path={far}"
        outside = [
            "user,id=outside,restrict=on,ipv6=off",
            f"guestfwd=tcp:{RELAY}:{self.plane.port}-cmd:busybox nc 127.0.0.1 {self.plane.port}",
            *(f"hostfwd=tcp:127.0.0.1:{ours}-{OUTSIDE}:{theirs}" for ours, theirs in relayed),
        ]
        device = "-device virtio-net-pci,romfile=,netdev="
        qemu = f"-netdev dgram,id=link,{link} {device}link,mac=52:54:00:00:00:0{self.number + 1} "
        qemu += f"-netdev '{','.join(outside)}' {device}outside"
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "TERM", CHECKOUT / "tools/vm", "--no-build", "--cpus=1"]
            + ["--memory=3G", "--fail-on-warning", f"--qemu={qemu}", "--"]
            + ["/usr/bin/python3", Path(__file__).with_name("node_init.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.run(prepare(self.number))

    def stop(self):
        if not self.process:
            return
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        assert self.process.wait(120) == 0, "the guest's kernel warned or stopped"
