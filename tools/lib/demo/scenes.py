# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What the demo shows. This runs in the guest."""

import os
import re
from pathlib import Path

from lib.demo.stage import Stage

_SITES = Path("/run/demo")
_PODS = {"red": "10.244.0.10", "blue": "10.244.0.11"}
# The first address of the range is the node's.
_ADDRESSES = {"host": "10.244.0.1"} | _PODS

# All three servers read this one file. Its paths are relative to each server's own folder.
_NGINX_CONF = """\
daemon off;
pid nginx.pid;
error_log stderr;
events {}
http {
    log_format client '$remote_addr "$request" $status';
    server {
        listen 80;
        root .;
        access_log access.log client;
    }
}
"""


def spoof_uname(stage: Stage) -> None:
    stage.tell("A BPF program rewrites what uname() returns, for one command only.")
    real = stage.run("uname -a").split()
    program = "build/examples/uname-spoof/uname-spoof.bpf.o"
    spoofed = stage.run(f"syscallbpf run {program} -- uname -a").split()
    expected = [real[0], "spoofed", "9.9.9-syscallbpf", *real[3:]]
    stage.check(real != spoofed == expected, "the host name and release should have changed")


def _page(name: str) -> str:
    return f"This is {name}'s page."


def _master(name: str) -> str:
    """nginx writes this file once it listens."""
    path = _SITES / name / "nginx.pid"
    return path.read_text().strip() if path.exists() else ""


def _start_servers(stage: Stage) -> None:
    for name in _ADDRESSES:
        (_SITES / name).mkdir(parents=True)
        (_SITES / name / "index.html").write_text(_page(name) + "\n")
    (_SITES / "nginx.conf").write_text(_NGINX_CONF)
    os.chdir(_SITES)

    stage.tell("Three unmodified nginx servers take port 80: on the host and in two pods.")
    stage.expect("grep -o 'listen.*' nginx.conf", "listen 80;")
    stage.run("netiso up")
    for name in _ADDRESSES:
        pod = f"netiso run --name {name} --ip {_PODS[name]} -- " if name in _PODS else ""
        stage.start(f"{pod}nginx -p {name} -c ../nginx.conf")
    stage.wait_until(lambda: all(map(_master, _ADDRESSES)), "every server listened")

    stage.tell("All three are in one network namespace.")
    links = " ".join(f"/proc/{_master(name)}/ns/net" for name in _ADDRESSES)
    stage.expect(f"readlink {links}", "\n".join([os.readlink("/proc/1/ns/net")] * 3))


def _look_around(stage: Stage) -> None:
    stage.tell("A pod sees its own name, interfaces and sockets, and no others.")
    stage.expect("netiso exec red -- hostname", "red")
    addresses = stage.run("netiso exec red -- ip -4 -brief addr")
    seen = re.findall(r"^(\w+).* ([\d.]+)/", addresses, re.MULTILINE)
    stage.check(seen == [("lo", "127.0.0.1"), ("eth0", _PODS["red"])], "it has other addresses")
    listeners = stage.run("netiso exec red -- ss -Hltn").splitlines()
    stage.check([line.split()[3] for line in listeners] == ["0.0.0.0:80"], "it has other sockets")


def share_port_80(stage: Stage) -> None:
    clients: dict[str, list[str]] = {name: [] for name in _ADDRESSES}

    def fetch(client: str, server: str) -> None:
        inside = f"netiso exec {client} -- " if client in _PODS else ""
        address = "127.0.0.1" if client == server else _ADDRESSES[server]
        stage.expect(f"{inside}curl -sS {address}", _page(server))
        clients[server].append("127.0.0.1" if client == server else _ADDRESSES[client])

    def logged(server: str) -> bool:
        return (_SITES / server / "access.log").read_text().count("\n") >= len(clients[server])

    _start_servers(stage)
    stage.tell("The host reaches each server.")
    for server in _ADDRESSES:
        fetch("host", server)
    stage.tell("The pods reach each other, and the host.")
    for client, server in (("red", "blue"), ("blue", "red"), ("red", "host")):
        fetch(client, server)
    stage.tell("Each pod has a loopback of its own.")
    for pod in _PODS:
        fetch(pod, pod)

    stage.tell("The access logs hold the real client addresses.")
    stage.wait_until(lambda: all(map(logged, _ADDRESSES)), "every request was logged")
    for server, addresses in clients.items():
        log = "\n".join(f'{address} "GET / HTTP/1.1" 200' for address in addresses)
        stage.expect(f"cat {server}/access.log", log)

    _look_around(stage)
    stage.tell("The servers are told to stop, and the pods go with them.")
    stage.stop_all()
    stage.run("netiso down")
