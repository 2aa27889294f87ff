# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The same real programs under strace and under syscallbpf trace."""

import re
import subprocess

import pytest

# Their arguments hold no struct that strace would spell out further.
WHOLE = {"access", "openat", "close", "write", "pread64", "lseek", "mkdir", "rename", "renameat2"}
WHOLE |= {"chdir", "rmdir", "unlinkat", "dup2", "kill", "munmap", "exit_group"}
PROCESS_IDS = {"getpid", "getppid", "set_tid_address"}


def steps(path):
    """Each line, or only its name and result, without what differs between two runs."""
    for text in path.read_text().splitlines():
        line = re.sub(r"0x[0-9a-f]{8,}", "ADDRESS", re.sub(r"\) += ", ") = ", text))
        line = re.sub(r"(kill\(|si_pid=)\d+", r"\1PID", line).replace("<... resumed> ", "")
        name = line.partition("(")[0]
        if line.endswith("<unfinished ...>"):
            continue
        if name in PROCESS_IDS:
            yield name
        elif name in WHOLE or line.startswith(("---", "+++")):
            yield line
        else:
            yield f"{name} = {line.rpartition(' = ')[2]}"


@pytest.mark.parametrize(
    "command",
    [
        ["cp", "/etc/passwd", "/none/such", "."],
        ["sh", "-c", "trap 'echo caught' USR1; kill -USR1 $$; kill -WINCH $$; kill $$"],
    ],
    ids=["files", "signals"],
)
def test_calls_results_and_signals_are_those_of_strace(sbpf, tmp_path, command):
    traces = []
    for name, tracer in ("strace", ["strace"]), ("ours", [sbpf.path, "trace"]):
        (tmp_path / "work").mkdir()
        argv = [*tracer, "-o", tmp_path / name, "--", *command]
        subprocess.run(argv, cwd=tmp_path / "work", capture_output=True, timeout=300, check=False)
        (tmp_path / "work").rename(tmp_path / f"left by {name}")
        traces.append(list(steps(tmp_path / name)))
    assert len(traces[0]) > 30
    assert traces[1] == traces[0]


def test_a_childs_end_and_a_fault_are_shown_with_their_cause(sbpf):
    script = (
        "syscallbpf-calls64; exec /usr/bin/python3 -Sc 'import _ctypes; _ctypes.PyObj_FromPtr(8)'"
    )
    trace = sbpf("trace", "-e", "kill", "--", "sh", "-c", script, status=-11).stderr
    assert re.search(r"(?m)^--- SIGCHLD {.*CLD_EXITED, si_pid=\d+, si_uid=0, si_status=3, ", trace)
    assert trace.endswith(
        "--- SIGSEGV {si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=0x8} ---\n"
        "+++ killed by SIGSEGV +++\n"
    )
