# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Check format, style, licences and types, and print the results as TAP."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from lib.lint import files, kernel, spdx, userspace
from lib.report import ToolError


class Linter(NamedTuple):
    name: str
    applies: Callable[[str], bool]
    check: Callable[[list[str], bool], str]
    quick: bool = True


LINTERS = (
    Linter("spdx", spdx.applies, spdx.check),
    Linter("clang-format", files.is_user_c, userspace.clang_format),
    Linter("shellcheck", files.is_shell, userspace.shellcheck),
    Linter("ruff", files.is_python, userspace.ruff),
    Linter("mypy", files.is_typed_python, userspace.mypy),
    Linter("checkpatch", files.is_kernel, kernel.checkpatch),
    Linter("clang-tidy", files.is_user_c, userspace.clang_tidy, quick=False),
    Linter("sparse", files.is_kernel, kernel.sparse, quick=False),
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/lint", description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="PATH", help="default: the whole checkout")
    parser.add_argument("--fix", action="store_true", help="reformat C and Python in place")
    parser.add_argument("--quick", action="store_true", help="leave out clang-tidy and sparse")
    args = parser.parse_args()

    names = files.select(args.paths)
    jobs = [
        (linter, chosen)
        for linter in LINTERS
        if (linter.quick or not args.quick) and (chosen := list(filter(linter.applies, names)))
    ]
    print(f"1..{len(jobs)}", flush=True)
    failed = False
    for number, (linter, chosen) in enumerate(jobs, 1):
        try:
            complaints = linter.check(chosen, args.fix)
        except ToolError as error:
            complaints = str(error)
        for line in complaints.splitlines():
            print(f"# {line}")
        print(f"{'not ok' if complaints else 'ok'} {number} {linter.name}", flush=True)
        failed |= bool(complaints)
    return int(failed)
