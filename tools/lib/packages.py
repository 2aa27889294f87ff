# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Installing a group of tools/packages.txt."""

import subprocess

from lib.cache import CHECKOUT
from lib.report import ToolError


def install(group: str) -> None:
    if subprocess.run([CHECKOUT / "tools/setup", group], check=False).returncode:
        raise ToolError(f"the packages of the group [{group}] could not be installed")
