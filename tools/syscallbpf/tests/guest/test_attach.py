# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import errno
import json
import socket
import subprocess

import pytest


@pytest.fixture(autouse=True)
def detach_all(sbpf):
    yield
    for attachment in json.loads(sbpf("list", "--json").stdout):
        sbpf("detach", attachment["name"])


def nodename_in(cgroup):
    script = 'echo 0 >"$0/cgroup.procs"; uname -n'
    return subprocess.check_output(["sh", "-c", script, cgroup], text=True).strip()


def test_an_attachment_lasts_from_attach_to_detach_and_is_listed(sbpf, cgroup):
    real = nodename_in(cgroup)
    sbpf("attach", sbpf.object("uname-spoof"), cgroup, "--set", "nodename=first")
    assert nodename_in(cgroup) == "first"

    [listed] = json.loads(sbpf("list", "--json").stdout)
    assert (listed["name"], listed["cgroup"]) == ("uname-spoof", str(cgroup))
    [program] = listed["programs"]
    assert (program["program"], program["hook"]) == ("spoof_uname", "uname_exit")
    assert sbpf("list").stdout.splitlines()[1].endswith("active  uname_exit")
    [running] = json.loads(sbpf("list", cgroup, "--json").stdout)
    assert (running["link_id"], running["inherited"]) == (program["link_id"], False)

    sbpf("detach", "uname-spoof")
    assert nodename_in(cgroup) == real
    assert sbpf("list", "--json").stdout == "[]\n"
    assert 'no attachment "uname-spoof"' in sbpf("detach", "uname-spoof", status=1).stderr


def test_replace_keeps_the_maps_and_a_taken_name_or_another_cgroup_is_refused(sbpf, cgroup):
    spoof = sbpf.object("uname-spoof")
    sbpf("attach", "--replace", "--name", "x", spoof, cgroup)
    sbpf("map", "set", "x", "names", cgroup, '{"nodename": "own"}')
    assert "add --replace" in sbpf("attach", "-n", "x", spoof, cgroup, status=1).stderr
    assert "not to" in sbpf("attach", "-rn", "x", spoof, cgroup.parent, status=1).stderr

    sbpf("attach", "-rn", "x", "--set", "nodename=second", spoof, cgroup)
    assert nodename_in(cgroup) == "own"
    assert json.loads(sbpf("map", "dump", "x", "names", "--json").stdout) == [
        {"key": str(cgroup), "value": {"nodename": "own", "release": ""}}
    ]
    sbpf("attach", "-rn", "x", "--fresh-maps", "--set", "nodename=third", spoof, cgroup)
    assert nodename_in(cgroup) == "third"


def test_a_removed_cgroup_shows_as_defunct_and_its_namesake_is_not_taken_for_it(
    sbpf, cgroup, wait_until
):
    sbpf("attach", sbpf.object("service1"), cgroup)
    cgroup.rmdir()
    cgroup.mkdir()
    wait_until(lambda: "defunct" in sbpf("list").stdout)
    arguments = ["attach", "-rn", "service1", sbpf.object("service2"), cgroup]
    assert "detach, and attach afresh" in sbpf(*arguments, status=1).stderr


def test_maps_and_globals_are_read_and_changed_by_type(sbpf, cgroup):
    sbpf("attach", sbpf.object("types"), cgroup)

    def run(verb, *args, status=0):
        done = sbpf("map", verb, "types", *args, status=status)
        return done.stderr if status else done.stdout

    run("set", "rules", "[::1]:80", '{"name": "web", "on": true}')
    rule = {"name": "web", "ports": [0, 0], "on": True}
    assert json.loads(run("get", "rules", "[::1]:80")) == rule
    assert json.loads(run("dump", "rules", "--json")) == [{"key": "[::1]:80", "value": rule}]
    run("delete", "rules", "[::1]:80")
    assert "no such entry" in run("get", "rules", "[::1]:80", status=1)

    run("set", "counters", "1", "-5")
    assert set(json.loads(run("get", "counters", "1"))) == {-5}
    assert "limit of 2 entries" in run("set", "counters", "2", "0", status=1)
    run("set", "by_id", cgroup, "9")
    assert run("get", "by_id", cgroup.stat().st_ino) == "9\n"

    run("set", "text", "\033[2J")
    assert run("get", "text") == "\\x1b[2J\n"
    assert "\033" not in run("list")
    listed = {row["name"]: row for row in json.loads(run("list", "--json"))}
    assert listed["text"]["value"] == "\033[2J"
    assert listed["limit"] == {"name": "limit", "type": "const", "value": 3}
    assert listed["rules"]["type"] == "hash"
    assert "only before loading" in run("set", "limit", "4", status=1)
    assert "needs a KEY" in run("get", "rules", status=1)
    assert 'did you mean "number"?' in run("get", "nubmer", status=1)


def test_an_address_key_matches_however_the_address_is_spelt(sbpf, cgroup):
    def connect(family, address):
        with socket.socket(family) as client:
            return client.connect_ex(address)

    sbpf("attach", sbpf.object("types"), cgroup)
    sbpf("map", "set", "types", "rules", "[::ffff:127.0.0.1]:9", "{}")
    sbpf("map", "set", "types", "rules", "[::1]:9", "{}")
    (cgroup / "cgroup.procs").write_text("0")
    try:
        assert connect(socket.AF_INET, ("127.0.0.1", 9)) == errno.EDOM
        assert connect(socket.AF_INET6, ("::ffff:127.0.0.1", 9)) == errno.EDOM
        assert connect(socket.AF_INET6, ("::1", 9, 5, 1)) == errno.EDOM
        assert connect(socket.AF_INET, ("127.0.0.1", 10)) == errno.ECONNREFUSED
    finally:
        (cgroup.parent / "cgroup.procs").write_text("0")


def test_an_object_that_would_attach_nothing_neither_runs_nor_replaces(sbpf, cgroup):
    off = sbpf.object("switched_off")
    assert "none of its programs" in sbpf("run", off, "--", "true", status=125).stderr
    sbpf("attach", "-n", "x", sbpf.object("uname-spoof"), cgroup)
    assert "none of its programs" in sbpf("attach", "-rn", "x", off, cgroup, status=1).stderr
    assert nodename_in(cgroup) == "spoofed"


def test_probe_finds_every_hook(sbpf):
    hooks = json.loads(sbpf("probe", "--json").stdout)
    assert {"hook": "bind", "section": "cgroup/syscall_bind", "available": True} in hooks
    assert len(hooks) > 40
    assert all(hook["available"] for hook in hooks)
    assert len(sbpf("probe", "uname").stdout.splitlines()) == 2
