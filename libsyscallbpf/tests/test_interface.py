# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The promises of the public interface, and the SDK as it is installed."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
SOURCES = Path(__file__).parent / "installed"
HEADER = TOP / "libsyscallbpf/include/syscallbpf.h"
LIBRARY = TOP / "build/lib/libsyscallbpf.so"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def symbols(*arguments):
    return re.findall(r"^\w* *[A-Z] (\S+)$", run("nm", *arguments), re.M)


def test_the_library_exports_the_headers_functions_with_versions_and_nothing_else():
    declared = re.findall(r"^SYSCALLBPF_API[^;(]*?(\w+)\(", HEADER.read_text(), re.M)
    exported = [name for name in symbols("-D", "--defined-only", LIBRARY) if name[0].islower()]
    assert sorted(re.sub(r"@@SYSCALLBPF_[\d.]+$", "()", name) for name in exported) == sorted(
        f"{name}()" for name in declared
    )


def test_the_static_library_keeps_to_its_prefixes_and_has_no_variable():
    archive = LIBRARY.with_suffix(".a")
    names = symbols("--defined-only", archive)
    assert [name for name in names if not name.startswith(("syscallbpf_", "sbpf_"))] == []
    assert not re.search(
        r" O \.(bss|data|data\.rel|data\.rel\.local)\t", run("objdump", "-t", archive)
    )


def test_the_abi_is_the_recorded_one_and_the_check_can_tell(tmp_path):
    run(TOP / "libsyscallbpf/abi.sh", LIBRARY)

    shutil.copytree(HEADER.parent, tmp_path / "include")
    recorded = (TOP / "libsyscallbpf/libsyscallbpf.abi").read_text()
    moved = re.sub(r"(offset-in-bits=')32('>\s*<var-decl name='message')", r"\g<1>64\2", recorded)
    assert moved != recorded
    (tmp_path / "libsyscallbpf.abi").write_text(moved)
    script = shutil.copy(TOP / "libsyscallbpf/abi.sh", tmp_path)
    assert b"message" in subprocess.run([script, LIBRARY], capture_output=True, check=False).stdout


def test_doxygen_has_no_warning_and_documents_every_function(tmp_path):
    settings = (TOP / "libsyscallbpf/Doxyfile").read_text() + f"OUTPUT_DIRECTORY = {tmp_path}\n"
    run("doxygen", "-", input=settings, cwd=TOP)
    pages = "".join(page.read_text() for page in tmp_path.glob("api/group__*.html"))
    assert [
        name
        for name in symbols("-D", "--defined-only", "--without-symbol-versions", LIBRARY)
        if name[0].islower() and f"{name}()</h2>" not in pages
    ] == []


def test_the_command_and_the_examples_use_only_public_headers():
    """Their own folders aside, they may reach only what is installed."""
    reachable = ("bpf-headers/", "include/uapi/", "libsyscallbpf/include/", "build/")
    seen = 0
    for record in run("ninja", "-C", TOP / "build", "-t", "deps").split("\n\n"):
        target, *files = record.split("\n")
        part = re.match(r"tools/syscallbpf/|examples/[\w-]+/", target)
        if not part or "/tests/" in target:
            continue
        seen += 1
        for path in ((TOP / "build" / file.strip()).resolve() for file in files):
            if path.is_relative_to(TOP):
                assert str(path.relative_to(TOP)).startswith((part[0], *reachable)), target
    assert seen > 20


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place and used from another."""
    first = tmp_path_factory.mktemp("first")
    run("cmake", "--install", TOP / "build", "--prefix", first)
    return first.rename(first.with_name("moved"))


def flags(prefix, *options):
    env = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    return shlex.split(run("pkg-config", *options, "libsyscallbpf", env=env))


@pytest.fixture(scope="module")
def inet6(prefix):
    target = prefix / "inet6.bpf.o"
    cflags = ["-target", "bpf", "-O2", "-g", "-Wall", "-Werror", *flags(prefix, "--cflags")]
    run("clang", *cflags, "-c", SOURCES / "inet6.bpf.c", "-o", target)
    return target


@pytest.mark.parametrize(
    "compiler", ["cc -std=c99", "c++ -xc++ -std=c++11", "clang++ -xc++ -std=c++20", "cc -static"]
)
def test_a_loader_builds_with_pkg_config_and_runs(prefix, inet6, compiler, tmp_path):
    options = flags(prefix, "--cflags", "--libs", *(["--static"] if "static" in compiler else []))
    command = [*compiler.split(), "-Wall", "-Wextra", "-Werror", SOURCES / "loader.c", *options]
    run(*command, "-o", tmp_path / "loader")
    assert run(tmp_path / "loader", inet6) == "socket\n"


def test_find_package_gives_both_libraries_and_a_changed_header_rebuilds(prefix, tmp_path):
    source = shutil.copytree(SOURCES, tmp_path / "a folder")
    (source / "section.h").write_text('#define SECTION "cgroup/syscall_bind"\n')
    (source / "any.bpf.c").write_text(
        '#include <syscallbpf.bpf.h>\n#include "section.h"\n'
        "SEC(SECTION) int hook(void *ctx) { return BPF_SYSCALL_PASS; }\n"
    )
    (source / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.21)
        project(user C)
        find_package(syscallbpf 0.1 REQUIRED)
        syscallbpf_add_bpf(any any.bpf.c)
        foreach(kind syscallbpf static)
            add_executable(${kind}-loader loader.c)
            target_link_libraries(${kind}-loader any syscallbpf::${kind})
        endforeach()"""
    )
    build = source / "build"
    run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    assert run(build / "syscallbpf-loader", build / "any.bpf.o") == "bind\n"
    assert "struct any_bpf" in (build / "any.skel.h").read_text()

    (source / "section.h").write_text('#define SECTION "cgroup/syscall_listen"\n')
    run("cmake", "--build", build)
    assert run(build / "static-loader", build / "any.bpf.o") == "listen\n"


def test_a_hook_built_from_the_installed_headers_changes_pythons_sockets(prefix, inet6):
    script = """if True:
        import errno, socket
        for family in socket.AF_INET6, socket.AF_INET, socket.AF_UNIX:
            try:
                print(socket.socket(family).getsockopt(socket.SOL_SOCKET, socket.SO_DOMAIN))
            except OSError as error:
                print(errno.errorcode[error.errno])"""
    vm = [TOP / "tools/vm", "--no-build", "--fail-on-warning", "--timeout", "300", "--"]
    output = run(*vm, prefix / "bin/syscallbpf", "run", inet6, "--", "python3", "-c", script)
    assert output.split() == ["10", "10", "EPERM"]
