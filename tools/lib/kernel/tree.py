# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""This checkout's patched copy of Linux, in which its user may edit any file.

It is a real copy. With hard links, an editor that writes in place would change the
pristine source, and with it every other checkout's tree.
"""

import os
import shutil
from contextlib import AbstractContextManager

from lib.cache import CACHE, CHECKOUT, digest, locked
from lib.kernel import series
from lib.kernel.series import Files
from lib.kernel.source import Source
from lib.report import ToolError, capture, say

# Objects are built in folders directly below the tree. Kbuild then names sources by relative
# paths, which lets ccache share objects between checkouts.
OUTPUT_PREFIX = "out-"


class Tree:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._home = CACHE / "trees" / f"{CHECKOUT.name}-{digest(CHECKOUT, source.identity)}"
        self.root = self._home / "linux"
        # What sync() last put in the tree: any difference from this is the user's edit.
        self._synced = self._home / "synced"
        self._created = self._home / "created"

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.root, "using this checkout's kernel tree")

    def _create(self) -> None:
        say(f"copying Linux to {self.root}")
        shutil.rmtree(self._home, ignore_errors=True)
        self.root.mkdir(parents=True)
        entries = [path for path in self.source.root.iterdir() if path.name != ".git"]
        capture(["cp", "-a", "--no-preserve=ownership", "--reflink=auto", *entries, self.root])
        self._created.touch()

    def _unedited(self, name: str) -> bytes | None:
        synced = self._synced / name
        return synced.read_bytes() if synced.is_file() else self.source.read(name)

    def edits(self) -> Files:
        """The files that were changed or added in the tree since it was last synced."""
        if not self._created.exists():
            return {}
        skipped = ["-path", f"./{OUTPUT_PREFIX}*", "-o", "-name", ".git"]
        skipped += ["-o", "-name", "__pycache__"]
        touched = capture(
            ["find", ".", "(", *skipped, ")", "-prune", "-o", "-type", "f"]
            + ["-cnewer", self._created, "-printf", r"%P\0"],
            cwd=self.root,
        )
        names = [name for name in touched.split("\0") if name and not series.is_leftover(name)]
        contents = {name: (self.root / name).read_bytes() for name in sorted(names)}
        return {name: text for name, text in contents.items() if text != self._unedited(name)}

    def with_edits(self, patched: Files) -> Files:
        """`patched` with the unsaved edits merged in: what a build would compile."""
        files = dict(patched)
        for name, edited in self.edits().items():
            base = self._unedited(name) or b""
            wanted = patched.get(name) or self.source.read(name) or b""
            merged = edited if wanted in (base, edited) else series.merge(edited, base, wanted)
            if merged is None:
                raise ToolError(
                    f"your unsaved edit of {self.root / name} conflicts with a change in the "
                    f"checkout. 'tools/kernel diff' shows the edit; 'tools/kernel discard {name}' "
                    "sets it aside"
                )
            files[name] = merged
        return files

    def unsaved_diff(self) -> bytes:
        edits = self.edits()
        return series.diff({name: self._unedited(name) or b"" for name in edits}, edits)

    def _put(self, name: str, content: bytes | None) -> None:
        """Leave equal files alone, so that make rebuilds only what changed."""
        path = self.root / name
        if content is None:
            path.unlink(missing_ok=True)
        elif not path.is_file() or path.read_bytes() != content:
            series.write_files(self.root, {name: content})

    def sync(self, patched: Files) -> Files:
        """Bring the tree up to date, keeping edits. The caller holds the lock."""
        if not self._created.exists():
            self._create()
        files = self.with_edits(patched)
        for name in files.keys() | series.read_files(self._synced).keys():
            self._put(name, files[name] if name in files else self.source.read(name))
            if name in patched:
                series.write_files(self._synced, {name: patched[name]})
            else:
                (self._synced / name).unlink(missing_ok=True)
        return files

    def select_edits(self, names: list[str]) -> Files:
        """The edits to the named files, or all of them if none is named."""
        edits = self.edits()
        names = [os.path.relpath(self.root / name, self.root) for name in names]
        for name in names:
            if name not in edits:
                raise ToolError(f"{name} has no unsaved edit in {self.root}")
        return {name: edits[name] for name in names or edits}

    def discard(self, names: list[str]) -> None:
        for name in self.select_edits(names):
            kept = (self.root / name).rename(self.root / f"{name}.orig")
            self._put(name, self._unedited(name))
            say(f"the edited file is now {kept}")
