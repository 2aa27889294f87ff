# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Every source file names the licence of its part of the project."""

import re

from lib.lint import files

# Prose, data, and formats that have no place for a comment.
_EXEMPT = re.compile(
    r"^(LICENSES|debian)/|(^|/)\.git\w+$|\.(md|json|patch|png|svg|abi|symbols|html|expected)$"
)


def applies(name: str) -> bool:
    return not _EXEMPT.search(name)


def licence_of(name: str) -> str:
    if name.startswith("include/uapi/"):
        return "GPL-2.0 WITH Linux-syscall-note"
    return "GPL-2.0" if files.is_kernel(name) else "LGPL-2.1 OR BSD-2-Clause"


def check(names: list[str], _fix: bool) -> str:
    complaints = []
    for name in names:
        found = re.search(r"SPDX-License-Identifier: \(?([\w. +-]*\w)", files.head(name))
        if not found or found[1] != licence_of(name):
            complaints.append(f"{name}:1: expected SPDX-License-Identifier: {licence_of(name)}\n")
    return "".join(complaints)
