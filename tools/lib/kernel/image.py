# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Finished kernels, kept by the hash of what went into them and shared by all checkouts."""

import shutil
import time
from pathlib import Path

from lib.cache import CACHE, digest, locked
from lib.kernel import config, series, source
from lib.kernel.config import Profile
from lib.kernel.kbuild import Kbuild
from lib.kernel.series import Files
from lib.kernel.tree import Tree
from lib.report import ToolError, say

IMAGES = CACHE / "images"
KEPT = 24

_PRODUCTS = {
    "bzImage": "arch/x86/boot/bzImage",
    "vmlinux": "vmlinux",
    "System.map": "System.map",
    "config": ".config",
}


def _place(tree: Tree, profile: Profile, files: Files) -> Path:
    compiled = sorted(name for name in files if not name.startswith(("Documentation/", "MAINT")))
    contents = (digest(name, files[name]) for name in compiled)
    options = config.render(dict(sorted(profile.wanted.items())))
    return IMAGES / digest(tree.source.identity, options, *contents)


def _store(kbuild: Kbuild, place: Path) -> None:
    partial = kbuild.output / "image"
    partial.mkdir(exist_ok=True)
    for name, built in _PRODUCTS.items():
        shutil.copyfile(kbuild.output / built, partial / name)
    IMAGES.mkdir(exist_ok=True)
    with locked(IMAGES, "storing a kernel"):
        partial.rename(place)
        for old in sorted(IMAGES.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT]:
            shutil.rmtree(old)


def _build(tree: Tree, profile: Profile, patched: Files, place: Path) -> None:
    start = time.monotonic()
    kbuild = Kbuild(tree, profile)
    kbuild.configure(tree.sync(patched))
    say(f"building the {profile.name} kernel (from scratch, this takes 10 minutes on two cores)")
    kbuild.make("bzImage")
    if _place(tree, profile, tree.with_edits(patched)) != place:
        say("the tree was edited during the build")
        return
    _store(kbuild, place)
    say(f"built the {profile.name} kernel in {time.monotonic() - start:.0f} s")


def ensure(profile_name: str) -> Path:
    """Return the bzImage for this checkout, with its unsaved edits, building it if need be."""
    if profile_name not in config.BOOTABLE:
        raise ToolError(f"the {profile_name} profile is only compiled: use 'tools/kernel make'")
    profile = config.profile(profile_name)
    tree = Tree(source.current())
    patched = series.patched_files(tree.source)
    while True:
        files = tree.with_edits(patched)
        place = _place(tree, profile, files)
        if not place.exists():
            with locked(place, "building the same kernel"), tree.lock():
                if not place.exists():
                    _build(tree, profile, patched, place)
        if place.exists():
            break
    if unsaved := [name for name in files if files[name] != patched.get(name)]:
        say(f"this kernel has edits that 'tools/kernel save' has not saved: {' '.join(unsaved)}")
    place.touch()
    return place / "bzImage"
