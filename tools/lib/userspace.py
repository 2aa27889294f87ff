# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Building the library, the commands, the examples and the tests."""

import re

from lib.cache import CHECKOUT, locked
from lib.report import capture, run_with_progress, say

BUILD = CHECKOUT / "build"
BIN = BUILD / "bin"

_STEP = re.compile(r"\[ *\d+(/\d+|%)\] |ninja: (no work|Entering)|-- ")
_WANTED = ("SYSCALLBPF_TESTS", "CMAKE_EXPORT_COMPILE_COMMANDS")


def _configure() -> None:
    """A build/ that the user configured keeps its generator and its other settings."""
    options = [f"-D{name}:BOOL=ON" for name in _WANTED]
    if any((BUILD / name).exists() for name in ("build.ninja", "Makefile")):
        settings = (BUILD / "CMakeCache.txt").read_text().splitlines()
        if all(option.removeprefix("-D") in settings for option in options):
            return
    else:
        options += ["--fresh", "-G", "Ninja"]
    say("configuring user space")
    capture(["cmake", "-S", CHECKOUT, "-B", BUILD, *options])


def build() -> None:
    """Bring build/ up to date."""
    with locked(BUILD, "building user space"):
        _configure()
        run_with_progress("building user space", ["cmake", "--build", BUILD], _STEP.match)
