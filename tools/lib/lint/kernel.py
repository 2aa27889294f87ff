# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The kernel's own linters, on our files and patches. Each returns its complaints."""

import re
import subprocess
import tempfile
from pathlib import Path

from lib.kernel import config, export, series, source
from lib.kernel.kbuild import ENVIRONMENT, Kbuild
from lib.kernel.tree import Tree
from lib.lint.userspace import complaints_of
from lib.report import Command

# The first asks about MAINTAINERS whenever a patch adds a file. The second objects to macros that
# expand a table without using each of its columns.
_IGNORED = "FILE_PATH_CHANGES,MACRO_ARG_UNUSED"


def checkpatch(_names: list[str], _fix: bool) -> str:
    """Check the series as it would be posted, which has the new files in it."""
    pristine = source.current()
    with tempfile.TemporaryDirectory() as scratch:
        mails = export.write(pristine, Path(scratch))
        command: Command = [pristine.root / "scripts/checkpatch.pl", f"--root={pristine.root}"]
        options = ["--quiet", "--show-types", "--showfile", f"--ignore={_IGNORED}"]
        # In a git repository it would take the Linux source for one too, and fail.
        return complaints_of(["env", "-C", scratch, *command, *options, *mails])


def _concerns_us(line: str, ours: series.Files) -> bool:
    place = re.match(r"[./]*([^:]+):(\d+):", line)
    if not place or place[1] not in ours:
        return False
    # By the kernel's convention a kfunc has no prototype, since no C code calls it.
    code = ours[place[1]].split(b"\n")[int(place[2]) - 1]
    return not ("was not declared" in line and code.startswith(b"__bpf_kfunc"))


def sparse(_names: list[str], _fix: bool) -> str:
    """Run sparse on our sources. What it says of Linux's own files is left out."""
    tree = Tree(source.current())
    ours = series.new_files(tree.source)
    objects = [name.removesuffix(".c") + ".o" for name in ours if name.endswith(".c")]
    if not objects:
        return ""
    with tree.lock():
        kbuild = Kbuild(tree, config.profile("default"))
        kbuild.configure(tree.sync(series.patched_files(tree.source)))
        kbuild.make("prepare")
        done = subprocess.run(
            kbuild.command("-s", "C=2", *objects),
            env=ENVIRONMENT,
            capture_output=True,
            errors="replace",
            check=False,
        )
    if done.returncode:
        return done.stderr
    lines = done.stderr.splitlines(keepends=True)
    return "".join(line for line in lines if _concerns_us(line, ours))
