# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Real runc containers in pods."""

import json
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from harness.bundles import CAPABILITIES, CONTAINER_PINS, Runtime
from harness.command import (
    PINS,
    attempt,
    failure,
    holdings,
    inspect,
    map_size,
    netiso,
    start,
    wait_until,
)

SERVE = "mkdir /dev/www && hostname >/dev/www/index.html && exec httpd -f -p 80 -h /dev/www"


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return Runtime(tmp_path_factory.mktemp("runc"))


@pytest.fixture
def runc(runtime):
    yield runtime
    runtime.delete_all()


def fetch(address):
    try:
        with urllib.request.urlopen(f"http://{address}/", timeout=60) as answer:
            return answer.read().decode().strip()
    except OSError:
        return None


def linked_program(pin):
    show = ["bpftool", "-j", "link", "show", "pinned", pin / "links/answer_netlink"]
    return json.loads(subprocess.check_output(show))["prog_id"]


def with_host_programs(config):
    for folder in "/usr", "/lib", "/lib64":
        config["mounts"].append(
            {"destination": folder, "source": folder, "options": ["bind", "ro"]}
        )
    config["process"]["args"][:2] = ["/usr/bin/python3", "-ISc"]


def test_containers_follow_the_node_from_before_up_to_after_down(no_node, runc):
    refused = runc.run("early", "echo started")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "not up" in refused.stderr

    netiso("up")
    runc.start("kept", SERVE, ip="10.244.0.20")
    [pin] = (CONTAINER_PINS / "kept").iterdir()
    before = linked_program(pin)
    netiso("up")
    assert before != linked_program(pin) == linked_program(PINS)
    assert wait_until(lambda: fetch("10.244.0.20")) == "kept-host"
    netiso("doctor")
    subprocess.run(["bpftool", "link", "detach", "pinned", pin / "links/allow_pair"], check=True)
    assert "/machines/kept has lost a program" in attempt("doctor").stderr

    assert "pod kept is running" in attempt("down").stderr
    netiso("down", "--force")
    assert json.loads(runc("state", "kept").stdout)["status"] == "stopped"
    assert not CONTAINER_PINS.exists()


def test_containers_share_a_port_with_the_host_and_leave_nothing(node, runc):
    before = holdings(), map_size("members")
    with socket.create_server(("", 80)):
        runc.start("one", SERVE)
        runc.start("two", SERVE, name="second", ip="10.244.9.2, fd00:10:244::9:2")
        one = inspect("one")
        assert wait_until(lambda: fetch(one["addresses"][0])) == "one-host"
        assert wait_until(lambda: fetch("[fd00:10:244::9:2]")) == "two-host"
    assert one["containers"] == ["/sys/fs/cgroup/machines/one"]
    pid = json.loads(runc("state", "one").stdout)["pid"]
    assert pid in one["pids"]
    assert Path(f"/proc/{pid}/ns/net").readlink() == Path("/proc/self/ns/net").readlink()

    seen = runc("exec", "two", "sh", "-c", "ip -o -4 address; wget -qO- 127.0.0.1").stdout
    assert [line.split()[3] for line in seen.splitlines()[:-1]] == ["127.0.0.1/8", "10.244.9.2/16"]
    assert seen.endswith("two-host\n")

    netiso("rm", "--timeout", "0", "second")
    runc("kill", "one", "KILL")
    wait_until(lambda: holdings() == before[0])
    assert map_size("members") == before[1]
    assert not list(CONTAINER_PINS.iterdir())


def test_a_container_has_the_pods_network_files(node, runc):
    script = "ls /sys/class/net; cat /sys/class/net/eth0/address; head -c 3 /proc/net/snmp"
    done = runc.run("files", script, ip="10.244.9.3")
    assert (done.stdout, done.stderr) == ("eth0\nlo\n02:ff:0a:f4:09:03\nIp:", "")


def test_annotations_pick_a_tenant_and_publish_ports(node, runc, port):
    runc.start("blue", SERVE, tenant="blue", publish=f"{port}:80,{port + 1}:80")
    assert inspect("blue")["tenant"] == "blue"
    assert wait_until(lambda: fetch(f"127.0.0.1:{port + 1}")) == "blue-host"
    netiso("rm", "--timeout", "0", "blue")


def test_containers_of_one_pod_share_its_loopback(node, runc):
    start("shared")
    runc.start("server", SERVE, pod="shared")
    script = "until wget -qO- 127.0.0.1 2>/dev/null; do sleep 1; done"
    assert runc.run("client", script, pod="shared").stdout == "server-host\n"
    wait_until(lambda: len(list((CONTAINER_PINS / "shared").iterdir())) == 1)
    assert "refused" in runc.run("stranger", "wget -qO- 127.0.0.1").stderr
    netiso("rm", "--timeout", "0", "shared")


CAPABLE = """
import errno, os, socket
def attempt(call, *arguments):
    try:
        call(*arguments)
        print("done")
    except OSError as error:
        print(errno.errorcode[error.errno])
attempt(socket.socket, socket.AF_PACKET, socket.SOCK_RAW)
attempt(socket.socket, socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
attempt(socket.socket().setsockopt, socket.SOL_SOCKET, socket.SO_MARK, 1)
attempt(socket.socket().setsockopt, socket.SOL_IP, socket.IP_TRANSPARENT, 1)
attempt(os.mkdir, "/sys/fs/cgroup/mine")
print(open("/etc/hosts").read(), end="")
"""


def test_a_containers_default_capabilities_open_nothing(node, runc):
    def with_writable_cgroups(config):
        with_host_programs(config)
        next(one for one in config["mounts"] if one.get("type") == "cgroup")["options"].remove("ro")

    done = runc.run("capable", CAPABLE, with_writable_cgroups)
    expected = ["EPERM"] * 4 + ["EROFS", "127.0.0.1 localhost"]
    assert done.stdout.splitlines() == expected, done.stderr


def test_low_ports_are_open_to_any_user_where_the_container_asks(node, runc):
    def unprivileged(config):
        config["process"].update(user={"uid": 1000, "gid": 1000}, capabilities={})

    def with_sysctl(config):
        unprivileged(config)
        config["linux"]["sysctl"] = {"net.ipv4.ip_unprivileged_port_start": "0"}

    assert "Permission denied" in runc.run("closed", "httpd -p 80", unprivileged).stderr
    assert runc.run("open", "httpd -p 80 && echo bound", with_sysctl).stdout == "bound\n"


def with_admin(config):
    config["process"]["capabilities"]["bounding"] = [*CAPABILITIES, "CAP_SYS_ADMIN"]


@pytest.mark.parametrize(
    ("change", "annotations", "cause"),
    [
        (None, {"ip": "192.0.2.1"}, "outside the node's pod ranges"),
        (None, {"polcy": "strict.yaml"}, "unknown annotation"),
        (None, {"pod": "absent"}, "there is no pod named absent"),
        (with_admin, {}, "CAP_SYS_ADMIN cannot be in a pod"),
    ],
)
def test_a_container_that_cannot_be_enrolled_does_not_start(node, runc, change, annotations, cause):
    before = holdings()[1]
    done = runc.run("refused", "echo started", change, **annotations)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert set(holdings()[1]) <= set(before)


def test_a_cgroup_is_adopted_only_if_it_is_one_containers(node):
    assert "holds more than process" in failure("adopt", str(os.getpid()))
    start("native")
    assert "netiso's own" in failure("adopt", str(inspect("native")["pids"][0]))
    netiso("rm", "native")
    assert "needs a process id" in failure("adopt", "web")


@pytest.mark.parametrize(
    "options", [["--pid-file", "-h"], ["--pid-file", "-b=/"], ["--novel", "x"]]
)
def test_a_command_line_that_runc_might_read_differently_is_refused(runtime, options):
    done = runtime("run", "-b", runtime.bundle("unclear", "echo started"), *options, "unclear")
    assert (done.returncode, done.stdout) == (125, "")


def test_converting_a_bundle_keeps_the_rest_of_it(runtime):
    def unlimited(config):
        config["process"]["rlimits"][0]["hard"] = 2**64 - 1
        config["process"]["env"].append('TEXT=é "\\/')

    path = runtime.bundle("converted", "true", unlimited) / "config.json"
    path.chmod(0o640)
    expected = json.loads(path.read_text())
    expected["linux"]["namespaces"].remove({"type": "network"})
    for _ in range(2):
        assert "requires exactly 1 argument" in runtime("create", "-b", path.parent).stderr
    found = json.loads(path.read_text())
    assert len(found.pop("hooks")["createRuntime"]) == 1
    assert found["mounts"].pop()["destination"] == "/run/netiso-view"
    assert (found, path.stat().st_mode & 0o777) == (expected, 0o640)
