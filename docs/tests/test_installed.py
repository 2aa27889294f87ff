# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The tutorial, the header reference's programs and the examples, outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
# Without build/bin, so that only what was installed can be found.
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
EXAMPLES = re.findall(r"add_subdirectory\((.+)\)", (TOP / "examples/CMakeLists.txt").read_text())


def run(*command, **env):
    env = {**os.environ, "PATH": PATH, **env}
    result = subprocess.run(command, env=env, text=True, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def in_guest(*command):
    vm = [TOP / "tools/vm", "--no-build", "--fail-on-warning", "--timeout", "300"]
    return run(*vm, "--", "env", f"PATH={PATH}", *command)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--build", TOP / "build")
    run("cmake", "--install", TOP / "build", "--prefix", prefix)
    return prefix


@pytest.mark.parametrize("route", ["pkg-config", "cmake", "git"])
def test_the_tutorial_does_what_it_says(route, prefix, tmp_path):
    sdk = ["--prefix", prefix]
    if route == "git":
        sdk = ["--git", TOP.as_uri(), run("git", "-C", TOP, "rev-parse", "HEAD")]
    run(TOP / "docs/tests/extract_tutorial.py", route, tmp_path / "ports", *sdk)
    run(tmp_path / "ports/build.sh")
    in_guest(tmp_path / "ports/check.sh")


def test_the_programs_in_the_header_reference_load(prefix, tmp_path):
    page = (TOP / "docs/bpf-headers.md").read_text()
    (tmp_path / "page.c").write_text("".join(re.findall(r"```c\n(.*?)```", page, re.DOTALL)))
    flags = run("pkg-config", "--cflags", "libsyscallbpf", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    flags = ["-target", "bpf", "-O2", "-g", "-Wall", "-Werror", *shlex.split(flags)]
    run("clang", *flags, "-c", tmp_path / "page.c", "-o", tmp_path / "page.o")
    assert in_guest(prefix / "bin/syscallbpf", "run", tmp_path / "page.o", "--", "echo", "x") == "x"


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_builds_alone(example, prefix, tmp_path):
    source = shutil.copytree(TOP / "examples" / example, tmp_path / example)
    run("cmake", "-S", source, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    assert (tmp_path / "build" / f"{example}.bpf.o").exists()
