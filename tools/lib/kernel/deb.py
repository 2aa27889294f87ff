# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Debian packages of the patched kernel, made by the kernel's own packaging."""

import shutil
import time
from pathlib import Path

from lib import packages
from lib.kernel import config, series
from lib.kernel.kbuild import Kbuild
from lib.kernel.tree import Tree
from lib.report import ToolError, say

# The suffix lets the package stand beside the distribution's kernels.
_SUFFIX = "LOCALVERSION=-syscallbpf"


def build(tree: Tree, configuration: Path, folder: Path) -> list[Path]:
    """Put the image and header packages in `folder`. The caller holds the tree's lock."""
    kbuild = Kbuild(tree, config.for_host("deb", configuration))
    patched = series.patched_files(tree.source)
    files = tree.sync(patched)
    if files != patched:
        raise ToolError("the tree has unsaved edits: see 'tools/kernel diff', then save or discard")
    folder.mkdir(parents=True, exist_ok=True)
    packages.install("deb")
    kbuild.configure(files)

    say("building the packages (with a distribution's configuration, this takes hours of CPU time)")
    version = kbuild.make_quietly("kernelversion").strip()
    try:
        kbuild.make(
            "bindeb-pkg",
            _SUFFIX,
            # A later build must be an upgrade of an earlier one.
            f"KDEB_PKGVERSION={version}+{time.strftime('%Y%m%d%H%M%S', time.gmtime())}-1",
            "KDEB_CHANGELOG_DIST=unstable",
            # The dependencies name a compiler package that Debian 12 does not have.
            "DPKG_FLAGS=--no-check-builddeps -Ppkg.linux-upstream.nokerneldbg",
        )
        wanted = [*tree.root.glob("linux-image-*.deb"), *tree.root.glob("linux-headers-*.deb")]
        return [Path(shutil.move(package, folder / package.name)) for package in wanted]
    finally:
        # dpkg writes into the source tree, where its files would pass for edits.
        for product in tree.root.glob("linux-*_*"):
            product.unlink()
