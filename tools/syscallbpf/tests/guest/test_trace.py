# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import re
import subprocess

import pytest

SOCKADDR = '{{sa_family=AF_INET, sin_port=htons({}), sin_addr=inet_addr("127.0.0.1")}}'


@pytest.mark.parametrize("bits", [64, 32])
def test_calls_are_decoded_from_the_execve_on(sbpf, bits):
    program = f"syscallbpf-calls{bits}"
    lines = sbpf("trace", "--", program, "x y", "", status=3).stderr.splitlines()
    assert re.fullmatch(
        rf'execve\("/.*/{program}", \["{program}", "x y", ""\], 0x\w+\) = 0', lines[0]
    )
    assert lines[-13:-5] == [
        "socket(AF_INET, SOCK_STREAM|SOCK_CLOEXEC, 0) = 3",
        f'sendmsg(-1, {{msg_name={SOCKADDR.format(9)}, msg_iov=["ab", "cde"], ...}}, MSG_NOSIGNAL)'
        " = -1 EBADF (Bad file descriptor)",
        f"connect(3, {SOCKADDR.format(9)}, 16) = -1 ECONNREFUSED (Connection refused)",
        "pipe2([4, 5], 0) = 0",
        r'write(5, "a\"\n\0331 and more than thirty-two b"..., 43) = 43',
        r'read(4, "a\"", 2) = 2',
        r'readv(4, ["\n\0331 and more than thirty-two byt"...], 1) = 41',
        'openat(AT_FDCWD, "/none/file", O_WRONLY|O_CREAT|O_TRUNC, 0640)'
        " = -1 ENOENT (No such file or directory)",
    ]
    assert lines[-2:] == ["exit_group(3) = ?", "+++ exited with 3 +++"]


def test_a_typed_rewrite_is_shown_before_and_after(sbpf):
    done = sbpf(
        *["trace", "-e", "connect", sbpf.object("tcp-redirect")],
        *["--set", "from=127.0.0.1:9", "--set", "to=127.0.0.1:10", "--", "syscallbpf-calls64"],
        status=3,
    )
    assert done.stderr.splitlines() == [
        f"connect(3, {SOCKADDR.format(9)}, 16) = -1 ECONNREFUSED (Connection refused)",
        f"  before: connect(addr={SOCKADDR.format(9)})",
        f"  after:  connect(addr={SOCKADDR.format(10)})",
        "+++ exited with 3 +++",
    ]


def test_a_rewritten_path_is_shown_before_and_after(sbpf):
    done = sbpf("trace", sbpf.object("toolbox"), "--", "cat", "/old/x", status=1)
    assert '  before: path(path="/old/x")\n  after:  path(path="/brand-new/x")\n' in done.stderr


def test_raw_rewrites_answers_and_results_are_shown(sbpf, tmp_path):
    output = tmp_path / "trace"
    done = sbpf(
        *["trace", "-e", "umask,mkdir,getppid", "-o", output, sbpf.object("types")],
        *["--", "syscallbpf-calls64"],
        status=3,
        umask=0o22,
    )
    assert done.stderr == ""
    assert re.sub(
        r"before: getppid\(\) = \d+", "before: REAL", output.read_text()
    ).splitlines() == [
        "umask(077) = 18",
        "  before: umask(077)",
        "  after:  umask(027)",
        'mkdir("/none/folder", 0777) = -1 EROFS (Read-only file system)',
        '  before: mkdir("/none/folder", 0777)',
        '  after:  mkdir("/none/folder", 0777) = -1 EROFS (Read-only file system) (answered)',
        "getppid() = 4242",
        "  before: REAL",
        "  after:  getppid() = 4242",
        "+++ exited with 3 +++",
    ]


def test_events_that_do_not_fit_are_counted_and_the_command_is_not_held_up(sbpf):
    flood = "dd if=/dev/zero of=/dev/null bs=4k count=3000 status=none"
    script = f"kill -STOP $PPID; {flood}; kill -CONT $PPID"
    options = ["-e", "read,write", "--string-limit", "4096", "-o", "/dev/null"]
    done = sbpf("trace", *options, "--", "sh", "-c", script)
    assert re.search(r"[1-9]\d+ events were lost", done.stderr)


def test_a_flood_does_not_keep_a_signal_from_the_command(sbpf):
    flood = ["sh", "-c", "echo ready; exec yes >/dev/null"]
    command = [sbpf.path, "trace", "-o", "/dev/null", "--", *flood]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(300) == -15


def test_children_are_followed_and_a_waiting_call_is_shown(sbpf):
    command = [sbpf.path, "trace", "-e", "read", "--", "sh", "-c", "head -c 1 >/dev/null; kill $$"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        waiting = r"\[pid +\d+\] read\(0, 0x\w+, 1\) <unfinished \.\.\.>\n"
        assert any(re.fullmatch(waiting, line) for line in process.stderr)
        rest = process.communicate("z", timeout=120)[1]
    assert '<... resumed> read(0, "z", 1) = 1\n' in rest
    assert rest.endswith("+++ killed by SIGTERM +++\n")
