# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Two nodes and two tenants with the same addresses, seen from the link between the guests."""

import json
import shlex
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lib.demo.stage import Stage
from lib.lab import link
from lib.lab.etcd import GUEST_URL, Etcd
from lib.lab.shell import Shell
from lib.report import say

_TENANTS = "red", "blue"
_CLIENT, _SERVER = "10.244.200.10", "10.244.201.10"
_NGINX = """
    daemon off; master_process off; pid /run/{0}.pid; events {{}}
    http {{
        access_log off;
        server {{ listen 80; return 200 "tenant {0} greets $remote_addr\\n"; }}
    }}
"""


class _Node(Stage):
    """A stage whose commands run in a guest."""

    def __init__(self, number: int, shell: Shell) -> None:
        super().__init__()
        self.number, self._shell = number, shell

    def quietly(self, command: str) -> str:
        return self._shell.run(command)

    def run(self, command: str) -> str:
        print(f"node{self.number + 1}$ {command}", flush=True)
        output = self.quietly(command)
        print(output, end="", flush=True)
        return output.strip()

    def await_channels(self, count: int) -> None:
        def ready() -> bool:
            nodes = json.loads(self.quietly("sleep 1; netiso nodes --json 2>/dev/null"))
            return sum(len(node["channels"]) for node in nodes) == count

        self.wait_until(ready, f"there were {count} channels")


def _fetch(client: _Node, wire: link.Link, tenant: str, kind: str) -> None:
    with wire.capture() as packets:
        client.expect(
            f"netiso exec {tenant} -- curl -sS {_SERVER}", f"tenant {tenant} greets {_CLIENT}"
        )
    seen = [packet for packet in packets if packet.kind != "other"]
    client.check({packet.kind for packet in seen} == {kind}, f"the link should carry only {kind}")
    first = next(packet for packet in seen if str(packet.source) == link.addresses(0)[0])
    name = "TCP" if first.protocol == socket.IPPROTO_TCP else "VXLAN"
    ends = f"{first.source}:{first.ports[0]} > {first.destination}:{first.ports[1]}"
    print(f"  on the link: {len(seen)} packets, all {name}, the first {ends}", flush=True)


def _start(one: _Node, two: _Node, etcd: Etcd) -> None:
    one.tell("Two nodes join through etcd, with TLS and a client certificate.")
    for node in one, two:
        node.quietly(f"{link.boot_script(node.number)} cp {etcd.ca} {etcd.cert} {etcd.key} /run")
    tls = "--etcd-ca /run/ca.crt --etcd-cert /run/node.crt --etcd-key /run/node.key"
    commands = [
        f"netiso up --etcd {GUEST_URL} {tls} --node-ip {link.addresses(n)[0]}" for n in (0, 1)
    ]
    for number, command in enumerate(commands, 1):
        print(f"node{number}$ {command}", flush=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(_Node.quietly, (one, two), commands))

    one.tell("Two tenants take the same addresses: nginx on one node, and a client on the other.")
    for tenant in _TENANTS:
        two.quietly(f"printf %s {shlex.quote(_NGINX.format(tenant))} >/run/{tenant}.conf")
        pod = f"netiso run --detach --name {tenant} --tenant {tenant} --ip"
        two.run(f"{pod} {_SERVER} -- nginx -c /run/{tenant}.conf")
        one.run(f"{pod} {_CLIENT} -- sleep infinity")
    for node in one, two:
        node.await_channels(len(_TENANTS))
    one.run("netiso nodes")


def _show(one: _Node, two: _Node, wire: link.Link, etcd: Etcd) -> None:
    one.tell("Each reaches its own server, which sees the pod's address. Nothing is encapsulated.")
    for tenant in _TENANTS:
        _fetch(one, wire, tenant, "plain")
    hold = f"exec 3<>/dev/tcp/{_SERVER}/80; sleep infinity >/dev/null 2>&1 &"
    one.run(f"netiso exec red -- bash -c '{hold}'")
    sockets = one.run("netiso inspect red | sed '1,/^$/d'")
    one.check(" fast " in sockets, "inspect should say fast")

    one.tell("etcd is killed. Nothing changes.")
    etcd.kill()
    _fetch(one, wire, "red", "plain")

    one.tell("An agent is killed too. Its channels lapse, and the pods go on over VXLAN.")
    # The agent holds the lock on the first byte of the state file.
    agent = two.quietly("awk '/ 0 0$/ { print $5 }' /proc/locks").strip()
    two.run(f"kill -9 {agent}")
    for node in one, two:
        node.await_channels(0)
    for tenant in _TENANTS:
        _fetch(one, wire, tenant, "vxlan")


def play(kernel: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="netiso-") as scratch, Etcd(Path(scratch)) as etcd:
        wire = link.Link(Path(scratch))
        say("booting two guests in QEMU")
        with (
            Shell(kernel, wire.qemu_arguments(0, etcd)) as first,
            Shell(kernel, wire.qemu_arguments(1, etcd)) as second,
        ):
            one, two = _Node(0, first), _Node(1, second)
            _start(one, two, etcd)
            _show(one, two, wire, etcd)
    print("\nEvery result above was checked.")
