# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import os
import shutil
import subprocess

import pytest

from lib.cache import CACHE, CHECKOUT


class Checkout:
    """A scratch copy of the tools, with a cache and a git repository of its own."""

    def __init__(self, home):
        self.root = home / "a checkout"
        skipped = shutil.ignore_patterns("suites", "tests", "syscallbpf", "benchmarks")
        shutil.copytree(CHECKOUT / "tools", self.root / "tools", ignore=skipped)
        shutil.copy(CHECKOUT / ".clang-format", self.root)
        shutil.copy(CHECKOUT / "pyproject.toml", self.root)
        self.write("kernel/patches/series", "")
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(a NONE)\n")
        (home / "cache").mkdir()
        (home / "cache/venvs").symlink_to(CACHE / "venvs")
        self.env = os.environ | {"SYSCALLBPF_CACHE": str(home / "cache")}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.test"}
        self.run("git", "init")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text()

    def run(self, *command, status=0):
        done = subprocess.run(
            command, cwd=self.root, env=self.env, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)
