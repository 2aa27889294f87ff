# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import os
import subprocess
from pathlib import Path

import pytest


def test_uname_shows_the_spoofed_names_and_the_real_rest(hooked):
    assert hooked("uname", "-snrm") == f"Linux spoofed 9.9.9-syscallbpf {os.uname().machine}"


def test_settings_change_the_names(hooked):
    assert (
        hooked("uname", "-nr", settings={"nodename": "n" * 64, "release": "1"}) == "n" * 64 + " 1"
    )


def syscallbpf(*arguments):
    subprocess.run(["syscallbpf", *arguments], check=True)


@pytest.fixture
def cgroups(bpf_object):
    top = Path("/sys/fs/cgroup/uname-spoof")
    folders = [top, top / "a", top / "a/below", top / "b"]
    for folder in folders:
        folder.mkdir()
    syscallbpf("attach", "--name", "spoof", bpf_object, top)
    yield folders[1:]
    syscallbpf("detach", "spoof")
    for folder in reversed(folders):
        folder.rmdir()


def uname_in(cgroup):
    script = 'echo $$ >"$0/cgroup.procs" && exec uname -nr'
    return subprocess.check_output(["sh", "-c", script, cgroup], text=True).strip()


def test_each_cgroup_has_names_that_change_live(cgroups):
    a, below, b = cgroups
    syscallbpf("map", "set", "spoof", "names", a, '{"nodename": "alpha", "release": "1.0"}')
    assert [uname_in(c) for c in cgroups] == ["alpha 1.0", "alpha 1.0", "spoofed 9.9.9-syscallbpf"]

    syscallbpf("map", "set", "spoof", "names", b, '{"release": "2.0"}')
    syscallbpf("map", "delete", "spoof", "names", a)
    assert [uname_in(below), uname_in(b)] == ["spoofed 9.9.9-syscallbpf", "spoofed 2.0"]
    assert os.uname().nodename != "spoofed"
