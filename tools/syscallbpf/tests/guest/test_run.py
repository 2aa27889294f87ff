# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import errno
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def spoof(sbpf):
    return sbpf.object("uname-spoof")


def start(sbpf, spoof, script, **options):
    process = subprocess.Popen(
        [sbpf.path, "run", spoof, "--", "sh", "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )
    assert process.stdout.readline() == "ready\n"
    return process


def test_stdio_settings_and_the_status_pass_through(sbpf, spoof):
    script = 'cat; uname -n; echo "$1" >&2; ls /proc/self/fd; exit 7'
    done = sbpf(
        *["run", "--set", "nodename=a b=c", spoof, "sh", "-c", script, "sh", "--user"],
        input="in\n",
        status=7,
    )
    assert done.stdout.splitlines() == ["in", "a b=c", "0", "1", "2", "3"]
    assert done.stderr == "--user\n"
    assert not list(Path("/sys/fs/cgroup").glob("syscallbpf-*"))


def test_the_cgroup_is_below_the_callers_and_goes_with_what_was_made_in_it(sbpf, spoof, cgroup):
    script = 'own=$(cut -d: -f3 /proc/self/cgroup); echo "$own"; mkdir -p "/sys/fs/cgroup$own/a/b"'
    done = sbpf(
        *["run", spoof, "--", "sh", "-c", script],
        preexec_fn=lambda: (cgroup / "cgroup.procs").write_text("0"),
    )
    assert done.stdout.startswith(f"/{cgroup.name}/syscallbpf-")
    assert not [child for child in cgroup.iterdir() if child.is_dir()]


def test_a_command_that_cannot_start_has_the_shells_statuses(sbpf, spoof):
    assert "none: No such file" in sbpf("run", spoof, "--", "none", status=127).stderr
    assert "Permission denied" in sbpf("run", spoof, "--", "/etc/passwd", status=126).stderr


def test_signals_reach_the_command_and_its_death_is_ours(sbpf, spoof):
    script = "trap 'echo caught' USR1; echo ready; while :; do read -r line; done"
    with start(sbpf, spoof, script) as process:
        process.send_signal(signal.SIGUSR1)
        assert process.stdout.readline() == "caught\n"
        process.terminate()
        assert process.wait(120) == -signal.SIGTERM


def test_a_signal_arrives_once_however_it_is_addressed(sbpf, spoof):
    # Real-time signals queue, so a second copy cannot hide behind the first.
    counted, report = signal.SIGRTMIN, signal.SIGRTMIN + 1
    script = f"""if 1:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [{counted}, {report}])
        print("ready", flush=True)
        while signal.sigwait([{report}]):
            print(len(list(iter(lambda: signal.sigtimedwait([{counted}], 0), None))), flush=True)
    """
    command = f"exec {sys.executable} -S -c '{script}'"
    with start(sbpf, spoof, command, start_new_session=True) as process:
        exe = os.path.realpath(sbpf.path)
        children = subprocess.check_output(["pgrep", "-P", str(process.pid)]).split()
        own = [pid for pid in map(int, children) if os.readlink(f"/proc/{pid}/exe") == exe]
        assert len(own) == 3
        counts = []
        for targets in [-process.pid], [process.pid], [*own, process.pid], [-process.pid]:
            for target in targets:
                os.kill(target, counted)
            process.send_signal(report)
            counts.append(int(process.stdout.readline()))
        process.terminate()
    assert counts == [1, 1, 1, 1]


def test_a_signal_from_the_command_does_not_come_back(sbpf, spoof):
    with start(sbpf, spoof, "kill -USR1 $PPID; echo ready; read -r line") as process:
        process.terminate()
        assert process.wait(120) == -signal.SIGTERM


def test_run_stops_and_continues_with_its_command(sbpf, spoof):
    with start(sbpf, spoof, "echo ready; read -r line; exit 4", process_group=0) as process:
        process.send_signal(signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        process.send_signal(signal.SIGCONT)
        process.communicate("go\n", timeout=120)
        assert process.returncode == 4


def test_the_command_gets_the_callers_signal_mask_and_dispositions(sbpf, spoof):
    def change():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    command = ["grep", "^Sig[BI]", "/proc/self/status"]
    plain = subprocess.check_output(command, preexec_fn=change, text=True)
    assert sbpf("run", spoof, "--", *command, preexec_fn=change).stdout == plain


def test_ctrl_c_at_a_terminal_arrives_once(sbpf, spoof):
    script = (
        "trap 'echo caught' INT; trap 'echo end; exit' TERM; echo ready; while :; do read a; done"
    )
    pid, terminal = pty.fork()
    if not pid:
        os.execv(sbpf.path, ["syscallbpf", "run", spoof, "--", "sh", "-c", script])
    seen = b""
    for word, action in [
        (b"ready", lambda: os.write(terminal, b"\3")),
        (b"caught", lambda: os.kill(pid, signal.SIGTERM)),
        (b"end", lambda: None),
    ]:
        while word not in seen:
            seen += os.read(terminal, 100)
        action()
    os.waitpid(pid, 0)
    assert seen.count(b"caught") == 1


def test_a_daemon_stays_hooked_after_run_returns(sbpf, spoof, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    sbpf("run", spoof, "--", "sh", "-c", '(: <"$0"; uname -n >"$0") >/dev/null 2>&1 &', fifo)
    fifo.write_text("")
    assert fifo.read_text() == "spoofed\n"


def test_sigkill_ends_the_command_and_leaves_its_children_hooked(sbpf, spoof):
    script = "exec 3<&0; (echo ready; read -r line <&3; uname -n) & exec sleep 1000"
    with start(sbpf, spoof, script) as process:
        process.kill()
        process.wait()
        assert process.communicate("go\n", timeout=120)[0] == "spoofed\n"


def test_user_drops_every_id_and_capability(sbpf, spoof):
    script = "echo $(id -u) $(id -G) $HOME $(uname -n) $(grep CapEff /proc/self/status)"
    for user, ids in [("nobody", "65534 65534 /nonexistent"), ("70001:daemon", "70001 1 /")]:
        done = sbpf("run", spoof, "--user", user, "--", "sh", "-c", script, extra_groups=[0, 4])
        assert done.stdout == f"{ids} spoofed CapEff: 0000000000000000\n"


def test_without_the_capability_run_says_which(sbpf, spoof):
    command = ["setpriv", "--bounding-set=-sys_admin", sbpf.path, "run", spoof, "--", "true"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 125
    assert "needs CAP_SYS_ADMIN" in done.stderr


def test_a_refusal_shows_the_source_line_and_on_request_the_log(sbpf):
    arguments = ["run", sbpf.object("write_read_only"), "--", "true"]
    short = sbpf(*arguments, status=125).stderr
    assert "ctx->fd = 5;" in short
    assert len(short.splitlines()) == 4
    assert "processed" in sbpf(*arguments, status=125, env={"SYSCALLBPF_VERBOSE": "1"}).stderr


def test_a_section_that_selects_messages_sees_no_others(sbpf):
    script = """if 1:
        import _socket as s
        a, b = s.socketpair(s.AF_UNIX, s.SOCK_DGRAM)
        print(a.send(b"plain"))
        a.sendto(b"addressed", "nowhere")
    """
    done = sbpf("run", sbpf.object("refuse_addressed"), sys.executable, "-Sc", script, status=1)
    assert done.stdout == "5\n"
    assert f"[Errno {errno.EDOM}]" in done.stderr
