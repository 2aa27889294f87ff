# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Running the kernel's own build system on a synced tree, for one profile."""

import os
import re
import sys
from pathlib import Path

from lib.cache import CACHE, digest
from lib.kernel import config
from lib.kernel.config import Profile
from lib.kernel.series import Files
from lib.kernel.tree import OUTPUT_PREFIX, Tree
from lib.report import ToolError, capture, run_with_progress, say

_STEP = re.compile(r"  [A-Z][A-Z0-9_:]+ |Kernel: |make(\[\d+\])?: (Nothing|'.*' is up to date)")
# Debian cannot install a cross GCC beside gcc-multilib, which the 32-bit tests need.
_TOOLCHAINS = {"x86_64": ["CC=ccache gcc"], "arm64": ["LLVM=1", "CC=ccache clang"]}

# Nothing that differs between checkouts or runs may reach the compiler, or ccache would miss.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not re.match(r"KBUILD_|KCONFIG_|(MAKEFLAGS|LLVM|CROSS_COMPILE)$", name)
} | {
    "KBUILD_BUILD_TIMESTAMP": "Sun Nov 17 00:00:00 UTC 2024",
    "KBUILD_BUILD_USER": "syscallbpf",
    "KBUILD_BUILD_HOST": "syscallbpf",
    "KBUILD_BUILD_VERSION": "1",
    "CCACHE_DIR": str(CACHE / "ccache"),
    "CCACHE_MAXSIZE": "8G",
    "CCACHE_NOHASHDIR": "1",
    "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime,locale,time_macros",
}


def lost_options(diffconfig: str) -> list[str]:
    """Pick the wanted options that did not survive from the output of scripts/diffconfig."""
    lost = []
    for line in diffconfig.splitlines():
        name, _, change = line[1:].partition(" ")
        if line.startswith(" "):
            lost.append(f"CONFIG_{name}: wanted {change.replace(' -> ', ', got ')}")
        elif line.startswith("-") and change != "n":
            lost.append(f"CONFIG_{name}: wanted {change}, but it is unknown or lacks a dependency")
    return lost


class Kbuild:
    """The caller holds the tree's lock for as long as it uses this."""

    def __init__(self, tree: Tree, profile: Profile) -> None:
        self.tree = tree
        self.profile = profile
        self.output = tree.root / f"{OUTPUT_PREFIX}{profile.name}"

    def command(self, *arguments: str) -> list[str | Path]:
        return [
            *("make", "--no-print-directory", "-C", self.tree.root, f"O={self.output.name}"),
            *(f"-j{len(os.sched_getaffinity(0))}", f"ARCH={self.profile.arch}"),
            *_TOOLCHAINS[self.profile.arch],
            *arguments,
        ]

    def make(self, *arguments: str) -> None:
        title = f"building the {self.profile.name} kernel"
        run_with_progress(title, self.command(*arguments), _STEP.match, env=ENVIRONMENT)

    def make_quietly(self, *arguments: str) -> str:
        return capture(self.command("-s", *arguments), env=ENVIRONMENT)

    def configure(self, files: Files) -> None:
        """Write .config if its inputs changed, and check that every wanted option is in it."""
        wanted = config.render(self.profile.wanted)
        kconfigs = [files[name] for name in sorted(files) if "Kconfig" in name]
        inputs = digest(wanted, self.profile.base or b"", *kconfigs)
        stamp = self.output / "configured"
        if stamp.exists() and stamp.read_text() == inputs:
            return
        say(f"configuring the {self.profile.name} kernel")
        self.output.mkdir(exist_ok=True)
        stamp.unlink(missing_ok=True)
        if self.profile.base is None:
            self.make_quietly("tinyconfig")
        else:
            (self.output / ".config").write_bytes(self.profile.base)
        (self.output / "wanted.config").write_text(wanted)
        scripts = self.tree.root / "scripts"
        pair = [".config", "wanted.config"]
        capture([scripts / "kconfig/merge_config.sh", "-m", *pair], self.output, ENVIRONMENT)
        self.make_quietly("olddefconfig")
        changes = capture([sys.executable, scripts / "diffconfig", *reversed(pair)], self.output)
        if lost := lost_options(changes):
            raise ToolError("\n  ".join(["these options did not survive the merge:", *lost]))
        stamp.write_text(inputs)
