# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The pristine Linux source, which is only ever read."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from lib.cache import CACHE, CHECKOUT, digest, locked
from lib.report import ToolError, capture, say

VERSION = "6.12"
DEBIAN_TARBALL = Path(f"/usr/src/linux-source-{VERSION}.tar.xz")

_CHOICE = CACHE / "source-choices" / digest(CHECKOUT)


@dataclass(frozen=True)
class Source:
    root: Path
    identity: str

    def read(self, name: str) -> bytes | None:
        path = self.root / name
        return path.read_bytes() if path.is_file() else None


def _check(root: Path, origin: Path) -> None:
    makefile = root / "Makefile"
    text = makefile.read_text(errors="replace") if makefile.is_file() else ""
    version = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)$", text, re.MULTILINE)
    if not version:
        raise ToolError(f"{origin} is not a Linux source tree")
    if (found := ".".join(version.groups())) != VERSION:
        raise ToolError(f"{origin} is Linux {found}, but the patches are for {VERSION}")
    if (root / ".config").exists() or (root / "include/config").exists():
        raise ToolError(f"{origin} has been built in: run 'make mrproper' there")


def _from_directory(root: Path) -> Source:
    _check(root, root)
    listing = capture(
        ["find", root, "-name", ".git", "-prune", "-o", "-type", "f", "-printf", r"%P %s %T@\n"]
    )
    return Source(root, digest(*sorted(listing.splitlines())))


def _from_tarball(tarball: Path) -> Source:
    status = tarball.stat()
    identity = digest(tarball, f"{status.st_size} {status.st_mtime_ns}")
    root = CACHE / "sources" / identity
    with locked(root, "unpacking Linux"):
        if not root.exists():
            say(f"unpacking {tarball}")
            partial = root.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            try:
                capture(
                    [
                        "tar",
                        "-xf",
                        tarball,
                        "-C",
                        partial,
                        "--strip-components=1",
                        "--no-same-owner",
                    ]
                )
                _check(partial, tarball)
                partial.rename(root)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return Source(root, identity)


def _open(origin: Path) -> Source:
    if not origin.exists():
        raise ToolError(
            f"no Linux source at {origin}: on Debian run tools/setup, and elsewhere give a "
            f"Linux {VERSION} tarball or folder to 'tools/kernel --source'"
        )
    return _from_directory(origin) if origin.is_dir() else _from_tarball(origin)


def choose(origin: Path) -> None:
    """Make this checkout use another tarball or folder from now on."""
    origin = origin.resolve()
    _open(origin)
    _CHOICE.parent.mkdir(parents=True, exist_ok=True)
    _CHOICE.unlink(missing_ok=True)
    _CHOICE.symlink_to(origin)


def current() -> Source:
    return _open(_CHOICE.readlink() if _CHOICE.is_symlink() else DEBIAN_TARBALL)
