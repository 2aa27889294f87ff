# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Which files there are to check, and what language each is in."""

import os
import re
from pathlib import Path

from lib.cache import CHECKOUT
from lib.report import ToolError, capture


def select(paths: list[str]) -> list[str]:
    """The files at or below `paths` that git does not ignore, relative to the checkout."""
    for path in paths:
        if not os.path.exists(path):
            raise ToolError(f"{path} does not exist")
    command = ["git", "--literal-pathspecs", "ls-files", "-z", "--cached", "--others"]
    command += ["--exclude-standard", "--", *map(os.path.abspath, paths)]
    names = set(capture(command, CHECKOUT).split("\0"))
    return sorted(n for n in names if (CHECKOUT / n).is_file() and not (CHECKOUT / n).is_symlink())


def head(name: str) -> str:
    with (CHECKOUT / name).open(errors="replace") as file:
        return file.readline() + file.readline()


def is_kernel(name: str) -> bool:
    return name.startswith(("kernel/", "include/uapi/"))


def is_user_c(name: str) -> bool:
    return name.endswith((".c", ".h", ".cc", ".cpp")) and not is_kernel(name)


def is_python(name: str) -> bool:
    return name.endswith(".py") or bool(re.match(r"#!.*python", head(name)))


def is_typed_python(name: str) -> bool:
    path = Path(name)
    is_test = "tests" in path.parts or path.name.startswith(("test_", "conftest."))
    return is_python(name) and not is_test


def is_shell(name: str) -> bool:
    return name.endswith((".sh", ".bash")) or bool(re.match(r"#!.*\b(ba|da)?sh\b", head(name)))
