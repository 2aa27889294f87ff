# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A policy on real runc containers, whose files are their own."""

import json
import shutil

import pytest
from harness.bundles import Runtime
from harness.command import events, netiso
from harness.policies import DIAL, NODE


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
