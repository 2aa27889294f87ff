# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Socket families, capabilities and files."""

import mmap
import os
import shutil
import socket
import subprocess
from pathlib import Path
from socket import AF_INET, AF_INET6, AF_UNIX

import pytest
from harness.command import attempt, failure, netiso, wait_until
from harness.policies import DIAL

SYSTEM = [
    {"path": "/usr", "access": ["read", "execute"]},
    {"path": "/etc/ld.so.cache", "access": "read"},
]


@pytest.fixture
def tree(pod, folder, port):
    """Has a file in each of five folders, of which the policy names four."""
    root = folder / f"tree-{port}"
    rights = {"ro": ["read"], "rw": ["read", "write"], "wo": ["write"], "rx": ["read", "execute"]}
    for name in [*rights, "rosy"]:
        (root / name).mkdir(parents=True)
        (root / name / "file").write_text(name)
    rules = [{"path": f"{root}/{name}", "access": access} for name, access in rights.items()]
    pod.apply(files=SYSTEM + rules)
    return str(root)


def read(path, **options):
    with open(os.open(path, os.O_RDONLY, **options)) as file:
        return file.read()


def opens(path, flags):
    os.close(os.open(path, flags))


def test_only_listed_families_can_be_made(pod):
    pod.apply(sockets=["inet"])
    assert pod.socket(AF_INET).fileno() > 0
    assert (
        pod.socket(AF_INET6)
        == pod.socket(AF_UNIX)
        == pod(lambda family: socket.socketpair(family)[0], AF_UNIX)
        == "EPERM"
    )
    assert pod.verdicts("family") == [("inet6",), ("unix",)]


def test_only_listed_capabilities_can_be_used(pod, folder):
    (folder / "owned").touch()
    pod.apply(capabilities=["CAP_CHOWN"])
    assert pod(lambda path: os.chown(path, 5, 5), str(folder / "owned")) is None
    assert pod.socket(AF_INET).bind(("0.0.0.0", 80)) == "EACCES"
    assert pod.verdicts("capability") == [("net_bind_service",)]
    assert attempt("exec", "--user=nobody", pod.name, "--", "id", "-un").stdout == "nobody\n"


def test_reading_and_writing_follow_the_rules(pod, tree):
    folders = "ro", "rw", "wo", "rosy"
    assert [pod(read, f"{tree}/{name}/file") for name in folders] == ["ro", "rw", *["EACCES"] * 2]
    for flags in os.O_WRONLY, os.O_WRONLY | os.O_CREAT:
        results = [pod(opens, f"{tree}/{name}/file", flags) for name in folders]
        assert results == ["EACCES", None, None, "EACCES"]
    assert pod(opens, f"{tree}/ro/file", os.O_RDONLY | os.O_TRUNC) == "EACCES"
    assert pod(lambda: os.listdir(f"{tree}/ro")) == ["file"]
    assert pod(lambda: os.listdir(tree)) == "EACCES"
    assert pod.verdicts("path", "rule")[:2] == [
        (f"{tree}/wo/file", "files[4]"),
        (f"{tree}/rosy/file", "files"),
    ]


def test_every_change_needs_write(pod, tree):
    def change_all(at):
        results = []
        for change in (
            lambda: os.mkdir(f"{at}/folder"),
            lambda: os.rmdir(f"{at}/empty"),
            lambda: os.mkfifo(f"{at}/fifo"),
            lambda: os.close(os.open(f"{at}/new", os.O_CREAT)),
            lambda: os.close(os.open(at, os.O_TMPFILE | os.O_WRONLY)),
            lambda: os.symlink("file", f"{at}/symlink"),
            lambda: os.link(f"{at}/file", f"{at}/link"),
            lambda: os.truncate(f"{at}/file", 0),
            lambda: os.chmod(f"{at}/file", 0o777),
            lambda: os.chown(f"{at}/file", 1, 1),
            lambda: socket.socket(socket.AF_UNIX).bind(f"{at}/socket"),
            lambda: os.rename(f"{at}/file", f"{at}/moved"),
            lambda: os.unlink(f"{at}/other"),
        ):
            try:
                results.append(change())
            except OSError as error:
                results.append(error.strerror)
        return results

    for name, expected in ("ro", "Permission denied"), ("rw", None):
        os.mkdir(f"{tree}/{name}/empty")
        os.mknod(f"{tree}/{name}/other")
        assert set(pod(change_all, f"{tree}/{name}")) == {expected}
    assert sorted(os.listdir(f"{tree}/ro")) == ["empty", "file", "other"]


def test_acls_and_file_capabilities_cannot_be_set(pod, tree):
    path = f"{tree}/rosy/file"
    everyone = b"\2\0\0\0" + b"".join(bytes([tag, 0, 7, 0]) + b"\xff" * 4 for tag in (1, 4, 32))
    capabilities = b"\1\0\0\2\xff" + bytes(15)
    for name, value in ("system.posix_acl_access", everyone), ("security.capability", capabilities):
        assert pod(lambda *arguments: os.setxattr(path, *arguments), name, value) == "ENOTSUP"
        os.setxattr(path, name, value)


def read_in_chroot(root, path):
    if not (pid := os.fork()):
        os.chroot(root)
        try:
            os.open(path, os.O_RDONLY)
        except OSError as error:
            os._exit(error.errno)
        os._exit(0)
    return os.strerror(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def test_no_other_name_for_an_object_gives_more(pod, tree):
    secret = f"{tree}/rosy/file"
    assert pod(lambda: os.symlink(secret, f"{tree}/rw/link")) is None
    assert pod(read, f"{tree}/rw/link") == pod(read, f"{tree}/rw/../rosy/file") == "EACCES"
    assert pod(lambda: read(f"/proc/self/fd/{os.open(secret, os.O_PATH)}")) == "EACCES"
    assert pod(lambda: os.link(secret, f"{tree}/rw/hard")) == "EACCES"
    assert pod(lambda: os.link(f"{tree}/ro/file", f"{tree}/rw/hard")) == "EACCES"
    assert pod(lambda: os.rename(f"{tree}/wo/file", f"{tree}/rw/moved")) == "EXDEV"
    assert pod(lambda: os.rename(f"{tree}/rw/file", f"{tree}/wo/moved")) is None
    os.mkdir(f"{tree}/rosy/usr")
    os.mknod(f"{tree}/rosy/usr/file")
    assert pod(read_in_chroot, f"{tree}/rosy", "/usr/file") == "Permission denied"


def test_a_folder_cannot_move_to_where_its_contents_would_gain(pod, tree):
    os.makedirs(f"{tree}/wo/private/www")
    rules = [
        {"path": f"{tree}/wo", "access": "write"},
        {"path": f"{tree}/wo/pub/www", "access": "read"},
    ]
    pod.apply(files=rules)
    assert pod(lambda: os.rename(f"{tree}/wo/private", f"{tree}/wo/pub")) == "EXDEV"
    assert pod(lambda: os.rename(f"{tree}/wo/private", f"{tree}/wo/other")) is None
    assert pod(lambda: os.mkdir(f"{tree}/wo/pub")) is None


def test_mounts_cannot_be_changed(pod, tree):
    bind = ["unshare", "-U", "--keep-caps", "-m", "--propagation=private", "true"]
    assert pod.output(*bind)[0] == 1
    assert ("mount",) in pod.verdicts("operation")


def test_a_path_of_any_length_is_judged_by_its_beginning(pod, tree):
    def descend(start, make):
        at = os.open(start, os.O_PATH)
        for _ in range(30):
            if make:
                os.mkdir("d" * 200, dir_fd=at)
            at = os.open("d" * 200, os.O_PATH, dir_fd=at)
        os.close(os.open("file", os.O_CREAT | os.O_WRONLY, dir_fd=at))

    assert pod(descend, f"{tree}/rw", True) is None
    descend(f"{tree}/ro", True)
    assert pod(descend, f"{tree}/ro", False) == "EACCES"


def test_only_what_may_be_executed_runs(pod, tree):
    for name in "rx", "rw":
        shutil.copy(DIAL, f"{tree}/{name}/program")
    assert pod.output(f"{tree}/rx/program") == (1, "")
    assert pod.output(f"{tree}/rw/program") == "EACCES"
    status, text = pod.output("/lib64/ld-linux-x86-64.so.2", f"{tree}/rw/program")
    assert (status, "failed to map segment" in text) == (127, True)


@pytest.fixture(scope="module")
def modules_for_mapping(shared_guarded):
    """Python may lie outside /usr, where a confined pod could not load them."""
    shared_guarded.apply(default="allow")
    assert shared_guarded(lambda: all(map(__import__, ("ctypes", "mmap"))))


def make_code(path, flags=mmap.MAP_PRIVATE, reads_imply_code=False):
    """Maps a file, or with no path memory, and then asks for it to be executable."""
    ctypes = __import__("ctypes")
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    fd = os.open(path, os.O_RDONLY) if path else -1
    address = ctypes.c_void_p(libc.mmap(None, 1, 0, flags, fd, None))
    before = libc.personality(0x400000 if reads_imply_code else 0)
    failed = libc.mprotect(address, 1, mmap.PROT_READ if reads_imply_code else mmap.PROT_EXEC)
    error = ctypes.get_errno()
    libc.personality(before)
    if failed:
        raise OSError(error, path)


@pytest.mark.usefixtures("modules_for_mapping")
def test_a_mapping_becomes_code_only_with_execute(pod, tree):
    for way in (mmap.MAP_PRIVATE,), (mmap.MAP_SHARED,), (mmap.MAP_PRIVATE, True):
        results = [pod(make_code, f"{tree}/{name}/file", *way) for name in ("rx", "ro")]
        assert results == [None, "EACCES"]
    for flags in mmap.MAP_PRIVATE, mmap.MAP_SHARED:
        assert pod(make_code, None, flags | mmap.MAP_ANONYMOUS) is None
    assert (f"{tree}/ro/file", "files[2]") in pod.verdicts("path", "rule")


@pytest.mark.usefixtures("modules_for_mapping")
def test_a_mapping_on_an_overlay_is_judged_by_the_overlays_path(pod, tree):
    merged = f"{tree}-merged"
    for path in merged, f"{tree}-empty":
        os.mkdir(path)
    layers = f"lowerdir={tree}:{tree}-empty"
    subprocess.run(["mount", "-t", "overlay", "-o", layers, "overlay", merged], check=True)
    try:
        rules = [{"path": merged, "access": "read"}, {"path": f"{merged}/ro", "access": "execute"}]
        pod.apply(files=[*SYSTEM, *rules, {"path": tree, "access": "execute"}])
        assert [pod(make_code, f"{merged}/{name}/file") for name in ("ro", "rx")] == [
            None,
            "EACCES",
        ]
    finally:
        subprocess.run(["umount", "--lazy", merged], check=True)


def test_the_host_runs_only_the_programs_that_a_policy_needs_now(pod, tree):
    links = Path("/sys/fs/bpf/netiso-policy-lsm")
    assert (links / "confine_open").exists()
    pod.apply(sockets=["inet"])
    # This is an upgrade, and a new agent sweeps at once.
    netiso("up")
    wait_until(lambda: os.listdir(links) == ["confine_socket"])
    assert pod.socket(AF_INET6) == "EPERM"
    (links / "confine_socket").unlink()
    assert "has lost an LSM program" in attempt("doctor").stderr
    pod.apply(sockets=["inet"], files=SYSTEM)
    assert (pod.socket(AF_INET6), pod(read, f"{tree}/ro/file")) == ("EPERM", "EACCES")


def test_a_unix_socket_is_reached_only_where_the_pod_may_write(pod, tree):
    for name, expected in ("rw", None), ("ro", "EACCES"):
        with socket.socket(AF_UNIX) as stream, socket.socket(AF_UNIX, socket.SOCK_DGRAM) as inbox:
            stream.bind(f"{tree}/{name}/stream")
            stream.listen()
            inbox.bind(f"{tree}/{name}/inbox")
            assert pod.socket(AF_UNIX).connect(stream.getsockname()) == expected
            sender = pod.socket(AF_UNIX, socket.SOCK_DGRAM)
            assert sender.sendto(b"x", inbox.getsockname()) == (expected or 1)


def test_links_in_rules_are_followed_unless_the_pod_could_have_made_them(pod, tree):
    os.symlink(f"../{os.path.basename(tree)}/./ro/", f"{tree}/honest")
    os.symlink(f"{tree}/rx", f"{tree}/alias")
    # The pod may write in the first from now on, by another name, and could in the second so far.
    for folder in "rx", "rw":
        os.symlink("../rosy", f"{tree}/{folder}/planted")
    rules = {"honest": "read", "alias/planted": "write", "rx/planted": "read", "rw/planted": "read"}
    lines = (f"- {{path: {tree}/{path}, access: {access}}}\n" for path, access in rules.items())
    pod.file.write_text("files:\n" + "".join(lines))
    done = attempt("policy", "apply", pod.name, pod.file)
    warned = [line.split(":")[2] for line in done.stderr.splitlines() if "warning" in line]
    assert (done.returncode, warned) == (0, ["3", "4", "5"])
    assert [pod(read, f"{tree}/{name}/file") for name in ("ro", "rosy")] == ["ro", "EACCES"]
    pod.file.write_text("files: [{path: /proc/self/status, access: read}]")
    assert "write /proc" in failure("policy", "apply", pod.name, pod.file)


def test_the_first_command_is_confined_too(node, folder):
    (folder / "nothing.yaml").write_text("files: []\ncapabilities: []\nsockets: []\n")
    for user in "root", "nobody":
        done = attempt("run", "--policy", folder / "nothing.yaml", "--user", user, "--", "true")
        assert (done.returncode, "Permission denied" in done.stderr) == (126, True)
