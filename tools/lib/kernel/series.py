# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What the project adds to Linux: new files, and a series of patches to existing ones."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from lib.cache import CHECKOUT
from lib.kernel.source import Source
from lib.report import ToolError, capture

PATCHES = CHECKOUT / "kernel/patches"
SERIES = PATCHES / "series"

# Contents by path in the kernel tree.
Files = dict[str, bytes]

# The user's settings must not change how patches are written or applied.
GIT_ENV = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_SYSTEM": os.devnull,
}


def write_files(root: Path, files: Mapping[str, bytes]) -> None:
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def read_files(root: Path) -> Files:
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes() for path in paths}


def is_leftover(name: str) -> bool:
    """Whether an editor or patch(1) left this file behind."""
    return name.endswith(("~", ".orig", ".rej", ".swp", "#"))


@dataclass
class Patch:
    path: Path
    new_file_patterns: list[str] = field(default_factory=list)

    def split(self) -> tuple[bytes, bytes]:
        """The mail up to its '---' line, and the diff."""
        text = self.path.read_bytes()
        diff = re.search(rb"^(diff --git |--- a/)", text, re.MULTILINE)
        start = diff.start() if diff else len(text)
        message = re.split(rb"^---\n", text[:start], maxsplit=1, flags=re.MULTILINE)[0]
        return message, text[start:]

    def touched(self) -> list[str]:
        return [os.fsdecode(name) for name in re.findall(rb"(?m)^--- a/(\S+)", self.split()[1])]

    def owns(self, new_file: str) -> bool:
        return any(fnmatchcase(new_file, pattern) for pattern in self.new_file_patterns)

    def apply(self, source: Source, before: Files) -> Files:
        """Return `before` with this patch on top. What `before` lacks is pristine."""
        names = self.touched()
        if not names:
            return dict(before)
        inputs = {name: before.get(name) or source.read(name) for name in names}
        with tempfile.TemporaryDirectory() as scratch:
            write_files(Path(scratch), {name: text for name, text in inputs.items() if text})
            env = GIT_ENV | {"GIT_CEILING_DIRECTORIES": str(Path(scratch).parent)}
            capture(["git", "apply", "--whitespace=nowarn", self.path], Path(scratch), env)
            return before | read_files(Path(scratch))


def parse(text: str) -> list[Patch]:
    """Read a series: a patch a line, with the new files that belong to it indented below."""
    patches: list[Patch] = []
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        entry = line.partition("#")[0].strip()
        if not entry:
            continue
        if line[0].isspace():
            if not patches:
                raise ToolError(f"{SERIES}:{number}: {entry} is indented, but follows no patch")
            patches[-1].new_file_patterns.append(entry)
        elif any(patch.path.name == entry for patch in patches):
            raise ToolError(f"{SERIES}:{number}: {entry} is listed twice")
        else:
            patches.append(Patch(PATCHES / entry))
    return patches


def load() -> list[Patch]:
    patches = parse(SERIES.read_text())
    listed = {patch.path for patch in patches}
    present = set(PATCHES.glob("*.patch"))
    if missing := listed - present:
        raise ToolError(f"{SERIES} lists {min(missing).name}, which does not exist")
    if unlisted := present - listed:
        raise ToolError(f"{min(unlisted)} is not listed in {SERIES}")
    return patches


def home_of(new_file: str) -> Path:
    """Where the checkout keeps a file that is new to the kernel tree."""
    return CHECKOUT / ("" if new_file.startswith("include/uapi/") else "kernel") / new_file


def new_files(source: Source) -> Files:
    files = {
        name: content
        for name, content in read_files(CHECKOUT / "kernel").items()
        if "/" in name and not name.startswith(("configs/", "patches/"))
    }
    for name, content in read_files(CHECKOUT / "include/uapi").items():
        files[f"include/uapi/{name}"] = content
    for name in files:
        if (source.root / name).exists():
            raise ToolError(f"{home_of(name)} would replace a file of Linux: change it by a patch")
    return {name: content for name, content in files.items() if not is_leftover(name)}


def patched_files(source: Source) -> Files:
    """Every file in which the patched kernel differs from the pristine one."""
    files: Files = {}
    for patch in load():
        files = patch.apply(source, files)
    return files | new_files(source)


def merge(ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
    """Both sides' changes to `base`, or None if they conflict."""
    with tempfile.TemporaryDirectory() as scratch:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        write_files(Path(scratch), sides)
        command = ["git", "merge-file", "--stdout", *sides]
        done = subprocess.run(command, cwd=scratch, env=GIT_ENV, capture_output=True, check=False)
    return None if done.returncode else done.stdout


def diff(before: Files, after: Files) -> bytes:
    """A git diff, less the blob ids, which would tie it to one point release."""
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch, "a"), before)
        write_files(Path(scratch, "b"), after)
        command = ["git", "diff", "--no-index", "--no-prefix", "--no-renames", "a", "b"]
        done = subprocess.run(command, cwd=scratch, env=GIT_ENV, capture_output=True, check=False)
    if done.returncode > 1:
        raise ToolError(done.stderr.decode(errors="replace"))
    return re.sub(rb"(?m)^index [0-9a-f]+\.\.[0-9a-f]+.*\n", b"", done.stdout)
