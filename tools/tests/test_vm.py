# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""tools/vm, on the real kernel. Boots are slow, so one boot serves several tests."""

import os
import pty
import random
import select
import subprocess
import time

import pytest

from lib.cache import CHECKOUT

VM = [CHECKOUT / "tools/vm", "--no-build"]
ODD = ["", "two words", "it's", '"', "$HOME", "`id`", "a\nb", "\\", "*", "--rw", "é", "x" * 5000]
ODD_BYTES = [word.encode() for word in ODD] + [b"\xff\xfe"]


def vm(*arguments, timeout=300, **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    command = [*VM, "--timeout", str(timeout), *arguments]
    return subprocess.run(command, capture_output=True, check=False, **options)


class TestOneCommand:
    @pytest.fixture(scope="class")
    @staticmethod
    def folder(tmp_path_factory):
        folder = tmp_path_factory.mktemp("vm") / "it's, a $folder"
        (folder / "kept, too").mkdir(parents=True)
        (folder / "from-host").write_text("host")
        return folder

    @pytest.fixture(scope="class")
    @staticmethod
    def data():
        return random.Random(1).randbytes(1 << 20) + b"\xff"

    @pytest.fixture(scope="class")
    @staticmethod
    def done(folder, data):
        script = """
            set -e
            cp from-host "kept, too/copy"
            echo guest >from-host
            echo guest >new
            cd "kept, too"
            printf '%s\\0' "$@" >arguments
            touch /tmp/a /var/tmp/a /run/a /dev/shm/a
            { id -u; stat -f -c %T /sys/fs/cgroup /sys/fs/bpf; cat /sys/class/net/lo/flags; } >facts
            ls /sys/class/net >devices
            unshare --user true
            echo "${PATH%%:*}" >path
            sleep 1000 &
            cat >/dev/stdout
            echo complaint >/dev/stderr
            exit 42
        """
        command = ["sh", "-c", script, "sh", *ODD_BYTES]
        return vm("--rw", "kept, too", "--", *command, cwd=folder, input=data)

    def test_the_exit_status_comes_back_though_a_child_lives_on(self, done):
        assert done.returncode == 42, done.stderr

    def test_stdin_reaches_the_command_and_stdout_holds_only_its_output(self, done, data):
        assert done.stdout == data

    def test_stderr_is_kept_apart(self, done):
        assert done.stderr.endswith(b"complaint\n")

    def test_arguments_arrive_unchanged(self, done, folder):
        assert (folder / "kept, too/arguments").read_bytes().split(b"\0")[:-1] == ODD_BYTES

    def test_writes_under_rw_are_kept(self, done, folder):
        assert (folder / "kept, too/copy").read_text() == "host"

    def test_other_writes_are_dropped(self, done, folder):
        assert (folder / "from-host").read_text() == "host"
        assert not (folder / "new").exists()

    def test_it_runs_as_root_with_cgroup2_bpffs_and_lo(self, done, folder):
        facts = (folder / "kept, too/facts").read_text().split()
        assert facts == ["0", "cgroup2fs", "bpf_fs", "0x9"]

    def test_the_guest_has_no_road_out(self, done, folder):
        assert (folder / "kept, too/devices").read_text() == "lo\n"

    def test_the_built_programs_come_first_on_path(self, done, folder):
        assert (folder / "kept, too/path").read_text() == f"{CHECKOUT}/build/bin\n"


def test_a_missing_command_gives_127():
    done = vm("--", "no-such-command")
    assert (done.returncode, done.stdout) == (127, b"")
    assert b"no-such-command" in done.stderr


def test_a_command_killed_by_a_signal_gives_the_shells_status():
    assert vm("--", "sh", "-c", "kill -INT $$").returncode == 130


def test_a_panic_gives_122_and_the_console_log():
    done = vm("--", "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert (done.returncode, done.stdout) == (122, b"")
    assert b"Kernel panic" in done.stderr


def test_a_time_out_gives_124():
    done = vm("--", "sleep", "1000", timeout=2)
    assert (done.returncode, done.stdout) == (124, b"")
    assert b"Console log" in done.stderr


def test_a_kernel_warning_can_fail_the_run():
    done = vm("--fail-on-warning", "--", "sh", "-c", "echo '<4>WARNING: CPU: 0 here' >/dev/kmsg")
    assert done.returncode == 123
    assert b"WARNING: CPU: 0 here" in done.stderr


def test_under_icount_the_clock_counts_instructions(tmp_path):
    (tmp_path / "loop.c").write_text(r"""
        #include <stdio.h>
        #include <time.h>
        static long run(long turns) {
            struct timespec a, b;
            clock_gettime(CLOCK_MONOTONIC, &a);
            asm volatile("1: dec %0; jnz 1b" : "+r"(turns));
            clock_gettime(CLOCK_MONOTONIC, &b);
            return (b.tv_sec - a.tv_sec) * 1000000000 + b.tv_nsec - a.tv_nsec;
        }
        int main(void) {
            for (int i = 0; i < 11; i++)
                printf("%ld\n", run(1001) - run(1));
        }
    """)
    subprocess.run(["gcc", "-o", "loop", "loop.c"], cwd=tmp_path, check=True)
    counts = sorted(map(int, vm("--icount", "--", tmp_path / "loop").stdout.split()))
    assert counts[5] == pytest.approx(2000, abs=1)


def test_with_no_command_a_terminal_gets_a_shell_with_job_control():
    ours, theirs = pty.openpty()
    command = [*VM, "--timeout", "300"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        screen = b""
        deadline = time.monotonic() + 300
        while b"# " not in screen and process.poll() is None and time.monotonic() < deadline:
            if select.select([ours], [], [], 1)[0]:
                screen += os.read(ours, 4096)
        os.write(ours, b"[[ -t 0 && $- = *m* ]] && exit 7; exit 1\n")
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 7, screen


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rw", "/no/such/folder"], b"is not a folder"),
        (["--memory", "lots"], b"is not a size"),
        (["--cpus", "0"], b"--cpus"),
        (["--icount", "--cpus", "2"], b"one CPU"),
        (["--timeout", "-1"], b"seconds"),
        (["--kernel", "/no/such/image"], b"no kernel image"),
        (["--kernel", __file__], b"QEMU failed"),
    ],
)
def test_a_bad_option_gives_125_and_its_cause(arguments, cause):
    done = vm(*arguments, "--", "true")
    assert (done.returncode, done.stdout) == (125, b"")
    assert cause in done.stderr
