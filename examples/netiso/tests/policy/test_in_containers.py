# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A policy on real runc containers, whose files are their own."""

import errno
import itertools
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from harness.bundles import Runtime
from harness.command import attempt, events, netiso, wait_until
from harness.policies import DIAL, NODE, counter

TRIPWIRE = Path(DIAL).parent.parent / "lib/libnetiso-tripwire.so"


@pytest.fixture
def runc(node, tmp_path):
    runtime = Runtime(tmp_path)
    for name in "dial", "other":
        shutil.copy(DIAL + "-i386", tmp_path / "root/bin" / name)
    yield runtime
    runtime.delete_all()


def test_paths_are_the_containers_own_and_later_containers_are_covered(runc, tmp_path, port):
    def write(binary):
        files = [{"path": "/bin", "access": "execute"}, {"path": "/dev/null", "access": "read"}]
        policy = {"egress": [{"binary": binary}], "files": files, "capabilities": []}
        file.write_text(json.dumps(policy))

    file = tmp_path / "policy.yaml"
    script = f"dial {NODE[0]} {port} tcp; other {NODE[0]} {port} tcp; cat /etc/hosts 2>&1"
    denied = "cat: can't open '/etc/hosts': Permission denied\n"
    write("/bin/dial")
    runc.start("box", "exec sleep 1000", policy=str(file))
    assert (
        runc("exec", "box", "sh", "-c", script).stdout == "tcp=ECONNREFUSED\ntcp=EPERM\n" + denied
    )
    assert runc.run("second", script, pod="box").stdout == "tcp=ECONNREFUSED\ntcp=EPERM\n" + denied
    write("/bin/other")
    netiso("policy", "apply", "box", file)
    assert (
        runc("exec", "box", "sh", "-c", script).stdout == "tcp=EPERM\ntcp=ECONNREFUSED\n" + denied
    )
    seen = {(event["binary"], event.get("path")) for event in events("box") if "verdict" in event}
    assert seen == {("/bin/other", None), ("/bin/dial", None), ("/bin/busybox", "/etc/hosts")}


def test_a_socket_that_is_mounted_in_is_judged_by_its_owners_path(runc, tmp_path):
    def share(config):
        config["mounts"].append({"destination": "/www", "source": shared, "options": ["bind"]})
        config["process"]["args"] = ["dial", "/www/allowed", "/www/other"]

    shared, file = str(tmp_path), tmp_path / "policy.yaml"
    rules = [
        {"path": "/bin", "access": "execute"},
        {"path": f"{shared}/allowed", "access": "write"},
    ]
    file.write_text(json.dumps({"files": rules}))
    with socket.socket(socket.AF_UNIX) as allowed, socket.socket(socket.AF_UNIX) as other:
        for name, listener in ("allowed", allowed), ("other", other):
            listener.bind(f"{shared}/{name}")
            listener.listen()
        done = runc.run("sharer", "", share, policy=str(file))
    assert done.stdout == "/www/allowed=ok\n/www/other=EACCES\n"


def test_a_chroot_neither_chooses_a_program_nor_holds_a_policy_off(runc, tmp_path, port):
    jail, file = tmp_path / "root/www", tmp_path / "policy.yaml"
    shutil.copytree(tmp_path / "root/bin", jail / "bin", symlinks=True)
    runc.start("jailed", "exec busybox chroot /www sh -c 'echo inside; exec sleep 1000'")
    wait_until(lambda: "inside" in (tmp_path / "jailed/log").read_text())
    file.write_text("egress: [{binary: /bin/dial}]")
    done = attempt("policy", "apply", "jailed", file)
    assert (done.returncode, "no binary will match" in done.stderr) == (0, True)
    assert (
        runc("exec", "jailed", "/www/bin/dial", NODE[0], str(port), "tcp").stdout == "tcp=EPERM\n"
    )


def test_a_container_cannot_choose_the_resolver_of_the_next(runc, tmp_path):
    conf, file = tmp_path / "root/etc/resolv.conf", tmp_path / "policy.yaml"
    conf.write_text("nameserver 10.244.3.1\n")
    file.write_text("egress: [{fqdn: a.test}]")
    runc.start("asker", "exec sleep 1000", policy=str(file))
    conf.write_text("nameserver 10.244.3.2\n")
    netiso("policy", "apply", "asker", file)
    script = "dial 10.244.3.1 53 tcp; dial 10.244.3.2 53 tcp"
    assert runc.run("next", script, pod="asker").stdout == "tcp=EHOSTUNREACH\ntcp=EPERM\n"


def test_a_container_with_no_resolv_conf_cannot_choose_a_resolver_by_making_one(runc, tmp_path):
    conf, file = tmp_path / "root/etc/resolv.conf", tmp_path / "policy.yaml"
    file.write_text("egress: [{fqdn: a.test}]")
    assert not conf.exists()
    runc.start("maker", "exec sleep 1000", policy=str(file))
    conf.write_text("nameserver 10.244.3.2\n")
    netiso("policy", "apply", "maker", file)
    assert runc("exec", "maker", "dial", "10.244.3.2", "53", "tcp").stdout == "tcp=EPERM\n"


def test_a_socket_obeys_the_pods_policy_after_its_container_has_gone(runc, tmp_path, port):
    def share(config):
        config["mounts"].append({"destination": "/www", "source": shared, "options": ["bind"]})

    def refusals():
        return counter("netiso_policy_verdicts_total", pod="heir", verdict="deny")

    shared, file = str(tmp_path), tmp_path / "policy.yaml"
    file.write_text(f"egress: [{{ports: {port}}}]")
    runc.start("heir", "exec sleep 1000", policy=str(file))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(f"{shared}/inbox")
        assert runc.run("giver", "dial give /www/inbox", share, pod="heir").returncode == 0
        [fd] = socket.recv_fds(inbox, 1, 1)[1]
    links = Path("/sys/fs/bpf/netiso-policy-links")
    with socket.socket(fileno=fd) as left:
        # A new agent sweeps at once.
        netiso("up")
        assert left.connect_ex((NODE[0], port + 1)) == errno.EPERM
        file.write_text(f"egress: [{{ports: {port + 1}}}]")
        netiso("policy", "apply", "heir", file)
        assert left.connect_ex((NODE[0], port)) == errno.EPERM
        assert left.connect_ex((NODE[0], port + 1)) == errno.ECONNREFUSED
        giver = max(links.glob("*-policy_ingress"), key=lambda link: int(link.name.split("-")[0]))
    wait_until(lambda: not giver.exists())
    assert refusals() == 2


def socket_of(container, kind=socket.SOCK_STREAM):
    """A socket keeps the cgroup that it was made in, and so its policy."""
    inbox, outbox = socket.socketpair()
    with inbox, outbox:
        if not (pid := os.fork()):
            try:
                Path(f"/sys/fs/cgroup/machines/{container}/cgroup.procs").write_text("0")
                socket.send_fds(outbox, [b"x"], [socket.socket(socket.AF_INET, kind).detach()])
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        outbox.close()
        return socket.socket(fileno=socket.recv_fds(inbox, 1, 1)[1][0])


def open_ports(container, ports):
    with socket_of(container) as sock:
        return [port for port in ports if sock.connect_ex((NODE[0], port)) != errno.EPERM]


@pytest.fixture
def twins(runc, pod):
    """A pod of two containers, with no policy, on a node that has loaded the programs."""
    runc.start("twins", "exec sleep 1000")
    runc.start("twin", "exec sleep 1000", pod="twins")
    return "twins", "twin"


def test_containers_switch_together_wherever_apply_is_killed(twins, tmp_path, port):
    file, ports = tmp_path / "policy.yaml", range(port, port + 10)
    allowed, shown, outcomes = list(ports), "", []
    for step in itertools.count():
        file.write_text(f"egress: [{{ports: {ports[step]}}}]")
        environment = os.environ | {"LD_PRELOAD": str(TRIPWIRE), "TRIP_AT": str(step)}
        done = attempt("policy", "apply", "twins", file, env=environment)
        outcomes.append(open_ports("twins", ports) != allowed)
        if outcomes[-1]:
            allowed, shown = [ports[step]], file.read_text()
        assert [open_ports(name, ports) for name in twins] == [allowed, allowed]
        assert attempt("policy", "show", "twins").stdout == shown
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, outcomes[-1], set(outcomes[:-1])) == (0, True, {False, True})
    netiso("doctor")

    cgroup = struct.pack("Q", os.stat("/sys/fs/cgroup/machines/twin").st_ino)
    delete = ["bpftool", "map", "delete", "pinned", "/sys/fs/bpf/netiso-policy/maps/governed"]
    subprocess.run([*delete, "key", *map(str, cgroup)], check=True)
    assert "a container of pod twins is not under its policy" in attempt("doctor").stderr


def editions(map_name, cgroup):
    dump = ["bpftool", "-j", "map", "dump", "pinned", f"/sys/fs/bpf/netiso-policy/maps/{map_name}"]
    entries = json.loads(subprocess.check_output(dump))
    keys = (struct.unpack_from("QQ", bytes(int(n, 16) for n in each["key"])) for each in entries)
    return {edition for owner, edition in keys if owner == cgroup}


def test_the_next_apply_clears_what_a_killed_one_left(twins, tmp_path):
    def counts():
        return [len(editions(name, cgroup)) for name in ("tables", "tries") for cgroup in cgroups]

    file = tmp_path / "policy.yaml"
    paths = [f"machines/{name}" for name in twins] + ["netiso/twins"]
    cgroups = [os.stat(f"/sys/fs/cgroup/{path}").st_ino for path in paths]
    file.write_text("sockets: [inet]\n" + "# More than one piece of text.\n" * 40)
    environment = os.environ | {"LD_PRELOAD": str(TRIPWIRE), "TRIP_AT": "0"}
    assert attempt("policy", "apply", "twins", file, env=environment).returncode == -signal.SIGKILL
    left = editions("tables", cgroups[-1])
    assert counts() == [1] * 6
    file.write_text("default: deny")
    netiso("policy", "apply", "twins", file)
    in_force = editions("tables", cgroups[-1])
    assert (counts(), in_force & left) == ([1] * 6, set())
    # Edition 0 is the pod's resolv.conf.
    assert editions("sources", cgroups[-1]) == in_force | {0}


def test_what_one_container_looks_up_is_open_to_the_others(twins, peer, tmp_path):
    question = b"\1a\4test\0\0\1\0\1"
    record = b"\xc0\x0c\0\1\0\1\0\0\1\0\0\4" + socket.inet_aton(NODE[0])
    file = tmp_path / "policy.yaml"
    file.write_text(f"egress: [{{fqdn: a.test}}]\ndns: {{resolvers: {peer.ip4}}}")
    netiso("policy", "apply", "twins", file)
    resolver = peer.server(socket.AF_INET, socket.SOCK_DGRAM, (peer.ip4, 53))
    assert open_ports("twin", [1]) == []
    with socket_of("twins", socket.SOCK_DGRAM) as client:
        client.settimeout(20)
        client.sendto(struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + question, (peer.ip4, 53))
        answer = struct.pack("!6H", 7, 0x8180, 1, 1, 0, 0) + question + record
        resolver.sendto(answer, resolver.recvfrom(512)[1])
        assert client.recv(512) == answer
    assert open_ports("twin", [1]) == [1]
