# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Building the library, the commands, the examples and the tests."""

import re

from lib.cache import CHECKOUT, locked
from lib.report import capture, run_with_progress, say

BUILD = CHECKOUT / "build"
BIN = BUILD / "bin"

_STEP = re.compile(r"\[ *\d+(/\d+|%)\] |ninja: (no work|Entering)|-- ")


def build() -> None:
    """Bring build/ up to date. A build/ that the user configured keeps its settings."""
    if not (CHECKOUT / "CMakeLists.txt").exists():
        return
    with locked(BUILD, "building user space"):
        if not any((BUILD / name).exists() for name in ("build.ninja", "Makefile")):
            say("configuring user space")
            options = ["--fresh", "-G", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
            capture(["cmake", "-S", CHECKOUT, "-B", BUILD, "-DSYSCALLBPF_TESTS=ON", *options])
        run_with_progress("building user space", ["cmake", "--build", BUILD], _STEP.match)
