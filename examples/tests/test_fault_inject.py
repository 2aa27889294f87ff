# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import signal
import subprocess
from pathlib import Path

import pytest


def inject(*arguments):
    command = ["fault-inject", *arguments]
    return subprocess.run(command, text=True, capture_output=True, timeout=120, check=False)


def cgroups():
    return sorted(Path("/sys/fs/cgroup").rglob("cgroup.procs"))


def test_dd_sees_a_failing_fsync(tmp_path):
    dd = ["dd", "if=/dev/zero", f"of={tmp_path}/file", "count=1", "conv=fsync"]
    result = inject("fsync,fdatasync", "EIO", *dd)
    assert result.returncode == 1
    assert "Input/output error" in result.stderr
    assert "failed 1 of 1 calls" in result.stderr


def test_only_the_chosen_run_of_calls_fails_and_has_no_effect(tmp_path):
    folders = [tmp_path / name for name in "abcd"]
    result = inject("-s", "1", "-n", "2", "mkdir,mkdirat", "enospc", "mkdir", *folders)
    assert result.stderr.count("No space left on device") == 2
    assert [folder.exists() for folder in folders] == [True, False, False, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fsnyc", "EIO", "true"], "fsnyc"),
        (["fsync", "EOI", "true"], "EOI"),
        (["-n", "-1", "fsync", "EIO", "true"], "not a number"),
        (["fsync", "EIO", "no-such-program"], "no-such-program"),
        (["fsync", "EIO"], "usage"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_cgroup(arguments, cause):
    before = cgroups()
    result = inject(*arguments)
    assert result.returncode == 125
    assert cause in result.stderr
    assert cgroups() == before


def test_a_signal_reaches_the_command_and_leaves_no_cgroup():
    before = cgroups()
    command = ["fault-inject", "fsync", "EIO", "sh", "-c", "echo ready; exec sleep 600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(120) == 128 + signal.SIGTERM
    assert cgroups() == before
