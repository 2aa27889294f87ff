# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""run, and the commands that act on pods."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM
from unittest.mock import ANY

import pytest
from harness.command import (
    PARENT,
    attempt,
    failure,
    holdings,
    inspect,
    netiso,
    start,
    wait_until,
)
from harness.place import Place
from harness.traffic import deliver, reach, refusal


@pytest.fixture(autouse=True)
def nothing_is_left(shared_pods):
    before = holdings()
    yield
    wait_until(lambda: holdings() == before)


def test_stdio_and_the_status_pass_through():
    done = attempt("run", "--", "sh", "-c", "cat; echo problem >&2; exit 7", input="text")
    assert (done.returncode, done.stdout, done.stderr) == (7, "text", "problem\n")


def test_the_pod_is_gone_when_run_returns():
    before = holdings()
    assert (
        netiso("run", "--name", "brief", "--", "cat", "/proc/self/cgroup") == "0::/netiso/brief\n"
    )
    assert holdings() == before


@pytest.mark.parametrize(("command", "status"), [("/no/such", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_start_fails_as_in_a_shell(command, status):
    for options in [], ["--detach"]:
        done = attempt("run", *options, "--", command)
        assert (done.returncode, command in done.stderr) == (status, True)


def running(script, *options, **popen):
    process = subprocess.Popen(
        ["netiso", "run", *options, "--", "sh", "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        **popen,
    )
    assert process.stdout.readline() == "ready\n"
    return process


def test_signals_reach_the_command():
    with running("trap 'exit 3' USR1; echo ready; read line") as process:
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 3
    with running("echo ready; read line") as process:
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM


def test_a_signal_arrives_once_whether_it_is_sent_to_netiso_or_to_its_group():
    # Real-time signals queue, so a second copy cannot hide behind the first.
    counted, report = signal.SIGRTMIN, signal.SIGRTMIN + 1
    script = f"""if 1:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [{counted}, {report}])
        print("ready", flush=True)
        while signal.sigwait([{report}]):
            print(len(list(iter(lambda: signal.sigtimedwait([{counted}], 0), None))), flush=True)
    """
    counts = []
    with running(f"exec /usr/bin/python3 -Sc '{script}'", start_new_session=True) as process:
        for send in os.killpg, os.kill, os.killpg:
            send(process.pid, counted)
            process.send_signal(report)
            counts.append(int(process.stdout.readline()))
        process.terminate()
    assert counts == [1, 1, 1]


def test_the_command_inherits_ignored_signals_and_still_gives_its_status():
    command = [
        "env",
        "--ignore-signal=CHLD",
        "netiso",
        "run",
        "grep",
        "SigIgn",
        "/proc/self/status",
    ]
    ignored = int(subprocess.check_output(command, timeout=60).split()[1], 16)
    assert ignored & 1 << signal.SIGCHLD - 1


def test_the_command_gets_none_of_netisos_descriptors():
    assert netiso("run", "--", "ls", "/proc/self/fd").split() == ["0", "1", "2", "3"]


def test_the_pod_lasts_until_its_last_process_ends():
    with running("exec 3<&0; echo ready; cat <&3 &", "--name", "lingering") as process:
        assert process.wait(60) == 0
        assert len(inspect("lingering")["pids"]) == 1


def test_a_pod_outlives_a_killed_run_and_is_then_reaped():
    with running("echo ready; read line; hostname", "--name", "orphan") as process:
        process.kill()
        process.wait()
        assert process.communicate("\n")[0] == "orphan\n"


def test_a_pod_that_ends_while_its_name_is_locked_is_reaped_afterwards():
    netiso("run", "--detach", "--name", "locked", "--", "sleep", "infinity")
    with open("/run/netiso/state", "r+") as state:
        fcntl.lockf(state, fcntl.LOCK_EX, 0, 1)
        (PARENT / "locked/cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (PARENT / "locked/cgroup.events").read_text())
    wait_until(lambda: not (PARENT / "locked").exists())
    netiso("rm", "locked")


def test_a_pod_has_one_free_address_of_each_family_or_those_given():
    def addresses(*options):
        return netiso("run", *options, "--", "hostname", "-I").split()

    first, second = addresses(), addresses()
    assert [address[:7] for address in first] == ["10.244.", "fd00:10"]
    assert not set(first) & set(second)
    given = ["10.244.9.1", "10.244.9.2", "fd00:10:244::9"]
    assert addresses(*(f"--ip={address}" for address in given)) == given


def test_a_pod_with_no_ipv6_address_reaches_only_its_loopback_over_ipv6(pods, port):
    with Place("four", ["netiso", "run", "--ip", "10.244.9.1", "--"]) as four:
        assert four.socket(AF_INET6).connect((pods.a.addresses[AF_INET6], port)) == "ENETUNREACH"
        server = four.server(AF_INET6, SOCK_STREAM, ("::", port))
        assert reach(four, AF_INET6, SOCK_STREAM, ("::1", port), server) == "::1"


def test_a_reused_address_inherits_nothing(pods, port):
    launcher = ["netiso", "run", "--ip", "10.244.9.1", "--"]
    for _ in range(2):
        with Place("tenant", launcher) as tenant:
            server = tenant.server(AF_INET, SOCK_STREAM, ("", port))
            assert refusal(pods.a, AF_INET, SOCK_DGRAM, ("10.244.9.1", port)) == "ECONNREFUSED"
            tenant.server(AF_INET, SOCK_DGRAM, ("", port))
            client = pods.a.socket(AF_INET)
            deliver(client, ("10.244.9.1", port), server, SOCK_STREAM)
        # The pod closed first, so its port is still in TIME_WAIT.
        client.close()


def test_hostname_is_the_name_unless_given():
    assert netiso("run", "--name", "web", "--", "hostname") == "web\n"
    longest = "h" * 60 + ".org"
    assert netiso("run", "--hostname", longest, "--", "uname", "-n") == longest + "\n"
    from_a_unit = ["unshare", "--uts", "netiso", "run", "--hostname=given", "--", "hostname"]
    assert subprocess.check_output(from_a_unit) == b"given\n"


@pytest.mark.parametrize(
    ("user", "ids"),
    [("nobody", "65534 65534"), ("65534", "65534 65534"), ("4242", "4242 4242"), ("bin:7", "2 7")],
)
def test_user_sets_the_ids_and_drops_roots_groups(user, ids):
    script = "echo $(id -u) $(id -G); grep CapEff /proc/self/status"
    output = netiso("run", "--user", user, "--", "/bin/sh", "-c", script, cwd="/")
    assert output == f"{ids}\nCapEff:\t0000000000000000\n"


def test_exec_joins_a_running_pod():
    assert netiso("exec", "a", "--", "hostname", "-I").split()[0] == "10.244.200.10"
    assert netiso("exec", "--user", "nobody", "b", "id", "-un") == "nobody\n"
    assert attempt("exec", "a", "--user=bin", "--", "sh", "-c", "exit $(id -u)").returncode == 2


def test_ps_and_inspect_describe_the_pods(pods):
    listed = json.loads(netiso("ps", "--json"))
    assert [pod["name"] for pod in listed] == ["a", "b"]
    assert listed[0] | {"published": [], "sockets": ANY} == inspect("a")
    assert listed[0]["addresses"] == list(pods.a.addresses.values())
    assert listed[0]["pids"] == [pods.a.pid]
    assert netiso("ps").splitlines()[2].split()[3:] == ["1", *pods.b.addresses.values()]
    assert "hostname    b\n" in netiso("inspect", "b")


def test_a_detached_pods_log_outlasts_it_until_rm():
    script = "echo one; echo two >/dev/stderr; echo three >>/dev/stdout; echo four; cat"
    start("job", command=["sh", "-c", script])
    wait_until(lambda: not (PARENT / "job").exists())
    assert attempt("run", "--detach", "--name", "job", "--", "/no/such").returncode == 127
    assert netiso("logs", "job") == "one\ntwo\nthree\nfour\n"
    netiso("rm", "job")
    assert "no pod named job" in failure("logs", "job")


def test_a_talkative_pod_keeps_the_end_of_its_log_and_leaves_room_for_others():
    script = "head -c 24M /dev/zero; echo last words"
    start("talker", command=("sh", "-c", script))
    log = Path("/run/netiso/logs/talker")
    wait_until(lambda: log.stat().st_size > 24 << 20 and log.stat().st_blocks * 512 < 21 << 20)
    done = attempt("logs", "talker")
    netiso("rm", "talker")
    assert done.stdout.endswith("last words\n")
    assert len(done.stdout) >= 16 << 20
    assert f"first {(24 << 20) + 11 - len(done.stdout)} bytes are gone" in done.stderr


def test_dev_stdout_is_still_truncated_where_it_is_not_the_log(tmp_path):
    file = tmp_path / "file"
    netiso("run", "--", "sh", "-c", 'exec >"$0"; echo first line; echo x >/dev/stdout', file)
    assert file.read_text() == "x\n"


def test_rm_asks_first_and_then_kills(tmp_path):
    note = tmp_path / "note"
    for name, action in ("polite", f"echo asked >{note}; exit"), ("stubborn", ""):
        start(name, command=["sh", "-c", f"trap '{action}' TERM; echo ready; sleep 1000 & wait"])
        wait_until(lambda name=name: netiso("logs", name) == "ready\n")
    netiso("rm", "--timeout", "60", "polite")
    netiso("rm", "--timeout", "0", "stubborn")
    assert note.read_text() == "asked\n"
    assert holdings()[0] == ["a", "b"]


ERRORS = [
    ([], "no command was given"),
    (["launch"], 'no command "launch"'),
    (["run"], "needs a command"),
    (["run", "--name"], "--name needs a value"),
    (["run", "--colour", "true"], "no option --colour"),
    (["run", "-x", "true"], "no option -x"),
    (["run", "--name", "../x", "true"], "not a pod name"),
    (["run", "--name", "cgroup.procs", "true"], "not a pod name"),
    (["run", "--name", "", "true"], "not a pod name"),
    (["run", "--name", "n" * 64, "true"], "up to 63"),
    (["run", "--name", "\x1b[2J\n", "true"], '"\\x1b[2J\\x0a" is not'),
    (["run", "--name", "a", "true"], "a pod named a is already running"),
    (["run", "--hostname", "two words", "true"], "not a host name"),
    (["run", "--user", "nosuchuser", "true"], 'no user "nosuchuser"'),
    (["run", "--user", "4294967295", "true"], "no user"),
    (["run", "--user", "bin:nosuchgroup", "true"], 'no group "nosuchgroup"'),
    (["run", "--ip", "10.244.0", "true"], "not an IP address"),
    (["run", "--ip", "10.244.0.5/16", "true"], "leave the prefix length out"),
    (["run", "--ip", "10.245.0.5", "true"], "outside the node's pod ranges (10.244.0.0/16, fd00:"),
    (["run", "--ip", "10.244.0.1", "true"], "network, node or broadcast"),
    (["run", "--ip", "10.244.255.255", "true"], "network, node or broadcast"),
    (["run", "--ip", "fd00:10:244::", "true"], "network, node or broadcast"),
    (["run", "--ip=10.244.9.1", "--ip=10.244.200.11", "true"], "200.11 is in use by pod b"),
    (["run", "--ip=10.244.9.1", "--ip=10.244.9.1", "true"], "given twice"),
    (["run", *(f"--ip=10.244.9.{n}" for n in range(9)), "true"], "at most 8 addresses"),
    (["exec", "--", "true"], "needs a pod's name"),
    (["exec", "a"], "needs a command"),
    (["exec", "nosuch", "true"], "no pod named nosuch"),
    (["inspect", "nosuch"], "no pod named nosuch"),
    (["inspect", "a", "b"], 'unexpected argument "b"'),
    (["logs", "a"], "not started with --detach"),
    (["rm", "nosuch"], "no pod named nosuch"),
    (["rm", "a", "../b"], "not a pod name"),
    (["rm", "--timeout", "soon", "a"], "whole seconds"),
    (["down"], "2 pods are running"),
    (["up", "--pod-cidr", "10.9.0.0/16"], "already up with other ranges"),
]


@pytest.mark.parametrize(("arguments", "cause"), ERRORS, ids=[cause for _, cause in ERRORS])
def test_a_mistake_is_named_and_changes_nothing(arguments, cause):
    before = holdings()
    assert cause in failure(*arguments)
    assert holdings() == before


def test_a_user_who_is_not_root_is_told_so():
    # The checkout may lie where only root can reach it.
    as_nobody = ["setpriv", "--reuid=65534", "--clear-groups", "/proc/self/fd/0", "run", "true"]
    program = subprocess.check_output(["sh", "-c", "command -v netiso"], text=True).strip()
    with open(program) as file:
        done = subprocess.run(as_nobody, stdin=file, capture_output=True, text=True, check=False)
    assert (done.returncode, "needs root" in done.stderr) == (125, True)


def test_run_from_another_network_namespace_is_refused():
    command = ["unshare", "--net", "netiso", "run", "--", "true"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "another network namespace" in done.stderr) == (125, True)


def test_help_lists_every_command():
    for command in "up", "run", "exec", "ps", "inspect", "logs", "rm", "down", "doctor":
        assert netiso(command, "--help") in netiso("--help")


def test_the_command_loads_no_library_and_its_twin_only_the_c_library():
    def libraries(program):
        listing = subprocess.check_output(["ldd", shutil.which(program)], text=True)
        return [line.split()[0] for line in listing.splitlines() if "=>" in line]

    assert (libraries("netiso"), libraries("netiso-user")) == ([], ["libc.so.6"])
