# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Nodes in guests, driven from the host. A pod's place talks over a serial port of its own."""

import contextlib
import json
import os
import shlex
import signal
import socket
import time
import types
from concurrent.futures import ThreadPoolExecutor

from harness.place import PUPPET, Place

from lib.cache import CHECKOUT
from lib.lab import link

SERIAL_PORTS = 12
PATIENCE = 120
NODES = "/netiso/nodes/"

# The strictest that a host may be about where packets come from. Linux would also send another
# machine only one ICMP error a second.
SETTINGS = """
    echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter
    echo 0 >/proc/sys/net/ipv4/icmp_ratemask; echo 0 >/proc/sys/net/ipv6/icmp/ratelimit
    cd /
"""


def eventually(look, expected=None, pause=1):
    """Waits until `look` returns `expected`, or with none, anything true."""
    deadline = time.monotonic() + PATIENCE
    while (seen := look()) != expected if expected else not (seen := look()):
        assert time.monotonic() < deadline, f"timed out on {seen}"
        time.sleep(pause)


def spawn_on_port(name, command):
    ports = "/sys/class/virtio-ports"
    for device in os.listdir(ports):
        if os.path.exists(f"{ports}/{device}/name"):
            with open(f"{ports}/{device}/name") as file:
                if file.read().strip() == name:
                    break
    port = os.open(f"/dev/{device}", os.O_RDWR)
    actions = [(os.POSIX_SPAWN_DUP2, port, fd) for fd in (0, 1)]
    pid = os.posix_spawnp(command[0], command, os.environ, file_actions=actions)
    os.close(port)
    return pid


class Distant(Place):
    """A place in a guest, other than its host."""

    def __init__(self, node, name, launcher, addresses):
        self.node, self.name, self.transcript = node, name, []
        self.addresses = dict(zip((socket.AF_INET, socket.AF_INET6), addresses, strict=True))
        self.port = node.free_ports.pop()
        self.connection = socket.socket(socket.AF_UNIX)
        self.connection.connect(str(node.folder / self.port))
        self.connection.settimeout(2 * PATIENCE)
        files = {"stdin": self.connection.makefile("wb"), "stdout": self.connection.makefile("rb")}
        self.process = types.SimpleNamespace(**files)
        self.launcher = node.host.quietly(spawn_on_port, self.port, [*launcher, *PUPPET])
        self.own_pid = self.pid

    def __exit__(self, *_):
        self.node.host.quietly(os.kill, self.own_pid, signal.SIGKILL.value)
        self.node.host.quietly(os.waitpid, self.launcher, 0)
        for end in self.process.stdin, self.process.stdout, self.connection:
            end.close()
        self.node.free_ports.insert(0, self.port)


class Node:
    def __init__(self, number, wire, etcd, folder):
        self.number, self.wire, self.etcd, self.folder = number, wire, etcd, folder
        self.ip, self.ip6 = link.addresses(number)

    def address(self, last):
        """A pod's addresses, in the ranges that the node's own address leads it to."""
        index = int(self.ip.rpartition(".")[2])
        return f"10.244.{index}.{last}", f"fd00:10:244:0:{index:x}::{last}"

    def boot(self):
        self.free_ports = [f"place{number}" for number in range(SERIAL_PORTS)]
        self.options = None
        qemu = self.wire.qemu_arguments(self.number, self.etcd)
        qemu += ["-device", "virtio-serial-pci,id=places"]
        for port in self.free_ports:
            qemu += ["-chardev", f"socket,id={port},path={self.folder / port},server=on,wait=off"]
            qemu += ["-device", f"virtserialport,bus=places.0,chardev={port},name={port}"]
        script = f'{link.boot_script(self.number)}\n{SETTINGS}\nexec "$@"'
        vm = [CHECKOUT / "tools/vm", "--no-build", "--fail-on-warning", "--cpus=1", "--memory=1G"]
        vm += ["--timeout=7200", f"--qemu={shlex.join(qemu)}", "--", "sh", "-ec", script, "sh"]
        self.host = Place(f"node{self.number + 1}", vm, self.address(1))

    def power_off(self):
        """Cuts the power: nothing in the guest gets to say goodbye."""
        self.host.process.kill()
        self.host.process.wait()

    def shut_down(self):
        self.host.__exit__()
        assert self.host.process.returncode == 0, "the kernel warned or stopped"

    def attempt(self, *command):
        return self.host.output(*map(str, command))

    def run(self, *command):
        status, text = self.attempt(*command)
        assert status == 0, text
        return text

    def shell(self, script):
        return self.run("sh", "-ec", script)

    def refusal(self, *arguments):
        status, text = self.attempt("netiso", *arguments)
        assert status == 125, text
        return text

    def join(self, *options, ip=None):
        address = f"--node-ip={ip or self.ip}"
        assert not self.run("netiso", "up", *self.etcd.netiso_options(), address, *options)
        self.options = options

    def change(self, *options):
        """Under running pods. With no options, this only starts a new agent."""
        self.options += options
        assert not self.run("netiso", "up", *options)

    def leave(self):
        self.options = None
        assert not self.run("netiso", "down", "--force")

    def pod(self, name, last, tenant="default"):
        addresses = self.address(last)
        options = [f"--name={name}", f"--tenant={tenant}", *(f"--ip={ip}" for ip in addresses)]
        return Distant(self, name, ["netiso", "run", *options, "--"], addresses)

    def nodes(self):
        text = self.run("netiso", "nodes", "--json")
        return json.JSONDecoder().raw_decode(text[text.index("[\n") :])[0]

    def peer(self):
        """What `nodes` says of the other node, or None."""
        return next((node for node in self.nodes() if node["state"] != "self"), None)

    def await_peer(self, **wanted):
        eventually(lambda: wanted.items() <= (self.peer() or {}).items())

    def sockets(self, pod):
        return json.loads(self.run("netiso", "inspect", "--json", pod.name))["sockets"]

    def signal_agent(self, number):
        locks = self.shell("cat /proc/locks; stat -c %i /run/netiso/state").splitlines()
        holders = [line.split() for line in locks[:-1] if line.endswith(f":{locks[-1]} 0 0")]
        self.host.quietly(os.kill, int(holders[0][-4]), int(number))


class Cluster:
    def __init__(self, wire, etcd, one, two):
        self.wire, self.etcd = wire, etcd
        self.one, self.two = self.nodes = one, two

    def both(self, action):
        """Does `action` to the two nodes at once."""
        with ThreadPoolExecutor() as pool:
            return list(pool.map(action, self.nodes))

    def dissolve(self):
        self.both(lambda node: node.options is None or node.leave())
        self.etcd.control("del", "--prefix", "/netiso/")

    def join(self, *options):
        """Both nodes are up with exactly `options` afterwards."""
        if any(node.options not in (options, None) for node in self.nodes):
            self.dissolve()
        self.both(lambda node: node.options == options or node.join(*options))
        self.both(lambda node: node.await_peer(state="connected"))

    def switch(self, transport):
        """Changes the transport under running pods."""
        if self.one.peer()["transport"] != transport:
            self.both(lambda node: node.change(f"--transport={transport}"))
        state = "known" if transport == "vxlan" else "connected"
        self.both(lambda node: node.await_peer(transport=transport, state=state))

    def record(self, node):
        key = f"{NODES}{node.address(0)[0]}/24"
        return json.loads(self.etcd.control("get", "--print-value-only", key))

    def put(self, record):
        self.etcd.control("put", NODES + record["ranges"][0], json.dumps(record))

    @contextlib.contextmanager
    def losing(self, condition):
        self.wire.loses = condition
        try:
            yield
        finally:
            self.wire.loses = lambda _: False

    def carriers(self, action):
        """The kinds of packet that crossed the link during `action`."""
        with self.wire.capture() as packets:
            action()
        return {packet.kind for packet in packets} - {"other"}
