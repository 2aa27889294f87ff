# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Each claim of docs/netiso-security.md about a pod's root."""

import ctypes
import fcntl
import os
import struct
import subprocess
import termios
from pathlib import Path
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness import worlds
from harness.bpf import SYS_BPF
from harness.command import PARENT, PINS, STATE, attempt, netiso, start
from harness.traffic import ANY, LOOPBACK, reach, refusal

SYS_PIDFD_GETFD, SYS_CLONE3 = 438, 435


def syscall(*arguments):
    result = ctypes.CDLL(None, use_errno=True).syscall(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def try_open(path, flags):
    os.close(os.open(path, flags))


def test_root_lacks_the_capabilities_that_reach_the_host(pods):
    lines = Path(f"/proc/{pods.a.pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    # NET_ADMIN, SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN, MKNOD, BPF and others
    for name in "CapEff", "CapPrm", "CapBnd":
        assert int(status[name], 16) == 0xB18465FB
    assert int(status["CapInh"], 16) == int(status["CapAmb"], 16) == 0


def test_inheritable_capabilities_do_not_get_in(node):
    command = ["setpriv", "--inh-caps=+net_admin", "--ambient-caps=+net_admin", "netiso", "run"]
    output = subprocess.check_output([*command, "grep", "^CapEff", "/proc/self/status"], text=True)
    assert output == "CapEff:\t00000000b18465fb\n"


def test_root_cannot_write_to_any_cgroup(pods):
    for cgroup in PARENT.parent, PARENT, PARENT / "a", PARENT / "b":
        assert pods.a(try_open, f"{cgroup}/cgroup.procs", os.O_WRONLY) == "EROFS"
        assert pods.a(os.mkdir, f"{cgroup}/made") == "EROFS"
    assert pods.a(try_open, f"{PARENT}/a/cgroup.procs", os.O_RDONLY) is None
    assert pods.a(os.chmod, f"{PARENT}/b/cgroup.procs", 0o666) == "EROFS"
    assert pods.a(os.rmdir, f"{PARENT}/b") == "EROFS"


def start_child_in(cgroup):
    into_cgroup, sigchld = 1 << 33, 17
    arguments = struct.pack("Q24xQ40xQ", into_cgroup, sigchld, os.open(cgroup, os.O_PATH))
    child = syscall(SYS_CLONE3, arguments, len(arguments))
    return os.waitpid(child, 0)[1] if child else os._exit(0)


def test_root_cannot_start_a_child_in_another_cgroup(pods):
    assert pods.a(start_child_in, str(PARENT.parent)) == "EACCES"
    assert pods.host(start_child_in, str(PARENT.parent)) == 0


def test_root_cannot_use_bpf(pods):
    def make_map():
        os.close(syscall(SYS_BPF, 0, struct.pack("4I", 2, 4, 4, 1), 16))

    assert (pods.a(make_map), pods.host(make_map)) == ("EPERM", None)


def test_root_cannot_touch_the_pins(pods):
    assert pods.a(os.listdir, str(PINS)) == "EACCES"
    assert pods.a(os.unlink, f"{PINS}/progs/control") == "EROFS"
    assert pods.a(os.rename, str(PINS), f"{PINS}2") == "EROFS"


def test_root_cannot_touch_the_state(pods):
    state = f"{STATE}/state"
    assert pods.a(try_open, state, os.O_RDONLY) == "EACCES"
    assert pods.a(os.truncate, state, 0) == "EROFS"
    assert pods.a(os.unlink, state) == "EROFS"
    assert pods.a(os.link, state, "/run/linked") == "EROFS"
    assert pods.a(os.rename, str(STATE), "/run/moved") == "EROFS"
    assert pods.a(os.symlink, "state", f"{STATE}/made") == "EROFS"
    assert pods.a(os.mkfifo, f"{STATE}/made") == "EROFS"
    status, text = pods.a.output("netiso", "rm", "b")
    assert (status, "outside any pod" in text) == (125, True)


def test_root_cannot_change_attributes_or_other_control_file_systems(pods):
    acl = struct.pack("I" + "HHi" * 3, 2, 1, 6, -1, 4, 6, -1, 32, 6, -1)
    assert pods.a(os.setxattr, f"{STATE}/state", "system.posix_acl_access", acl) == "EROFS"
    assert pods.a(os.setxattr, f"{PARENT}/b", "user.note", b"x") == "EROFS"
    assert pods.a(os.removexattr, f"{PARENT}/b", "user.note") == "EROFS"
    assert pods.a(os.mkdir, "/sys/kernel/tracing/instances/made") == "EROFS"
    assert pods.a(os.chmod, "/sys/kernel/security/lsm", 0o444) == "EROFS"


def test_root_cannot_type_into_its_terminal(pods):
    def push_input():
        master, slave = os.openpty()
        try:
            fcntl.ioctl(slave, termios.TIOCSTI, b"x")
        finally:
            os.close(master)
            os.close(slave)

    # Without the hook, a kernel that has TIOCSTI off would say EIO.
    assert (pods.a(push_input), pods.host(push_input)) == ("EPERM", None)


def test_a_user_gains_nothing_from_set_uid_programs(node):
    command = ["--", "/bin/grep", "NoNewPrivs", "/proc/self/status"]
    assert netiso("run", "--user=nobody", *command) == "NoNewPrivs:\t1\n"


def test_root_cannot_touch_another_pods_log(pods):
    start("logged")
    log = f"{STATE}/logs/logged"
    assert pods.a(try_open, log, os.O_RDONLY) == "EACCES"
    assert pods.a(os.unlink, log) == "EROFS"
    assert pods.a(try_open, f"{STATE}/logs/made", os.O_CREAT) == "EROFS"
    netiso("rm", "logged")


def take_descriptor(pid):
    os.close(syscall(SYS_PIDFD_GETFD, os.pidfd_open(pid), 0, 0))


def test_root_cannot_trace_a_process_outside_its_pod(pods):
    # Pod b has the same user and capabilities, so only the wall stands between.
    for other in pods.b.pid, pods.host.pid:
        assert pods.a(take_descriptor, other) == "EPERM"
        assert pods.a(try_open, f"/proc/{other}/mem", os.O_RDONLY) == "EACCES"
        assert pods.a(os.readlink, f"/proc/{other}/fd/0") == "EACCES"


def test_root_can_trace_a_process_of_its_own_pod(pods):
    assert netiso("exec", "a", "--", "readlink", f"/proc/{pods.a.pid}/fd/0").startswith("pipe:")


def test_root_can_change_ordinary_files(pods, tmp_path):
    script = "cd $0; mkdir d; echo x >d/f; ln d/f g; ln -s g h; mv g i; chmod 0 i; rm -r d h i"
    assert pods.a.output("sh", "-ec", script, str(tmp_path)) == (0, "")


@pytest.mark.usefixtures("no_node")
def test_the_wall_alone_keeps_pods_apart(port):
    netiso("up")
    with worlds.pods() as w:
        links = [path for path in (PINS / "links").iterdir() if "wall_" not in path.name]
        assert len(links) > 10
        for link in links:
            subprocess.run(["bpftool", "link", "detach", "pinned", link], check=False)
        assert "is detached" in attempt("doctor").stderr
        assert w.a(os.uname).nodename == os.uname().nodename

        for family in AF_INET, AF_INET6:
            for kind in SOCK_STREAM, SOCK_DGRAM:
                w.host.server(family, kind, (ANY[family], port))
                assert refusal(w.a, family, kind, (LOOPBACK[family], port)) == "ECONNREFUSED"
                for other in w.b, w.host:
                    address = (other.addresses[family], port + 1)
                    assert w.a.socket(family, kind).bind(address) == "EADDRNOTAVAIL"
                server = w.b.server(family, kind, (ANY[family], port))
                seen = reach(w.a, family, kind, (w.b.addresses[family], port), server)
                assert seen == w.a.addresses[family]
        w.host.server(AF_UNIX, SOCK_STREAM, "\0host")
        assert w.a.socket(AF_UNIX).connect("\0host") == "ECONNREFUSED"
