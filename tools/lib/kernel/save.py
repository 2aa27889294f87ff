# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Folding edits from the kernel tree into the checkout's patches and new files."""

import re
from pathlib import Path

from lib.cache import CHECKOUT
from lib.kernel import series
from lib.kernel.series import Files, Patch
from lib.kernel.source import Source
from lib.kernel.tree import Tree
from lib.report import ToolError, capture, say


def _mail(message: str) -> bytes:
    author = capture(["git", "var", "GIT_AUTHOR_IDENT"], CHECKOUT).rpartition(">")[0] + ">"
    subject, _, body = message.strip().partition("\n")
    return f"From: {author}\nSubject: [PATCH] {subject}\n\n{body.strip()}\n".encode()


def _fold(source: Source, patches: list[Patch], index: int, edits: Files) -> dict[int, bytes]:
    """New diffs, by position, for the patch at `index` and for later ones that it displaces."""
    states: list[Files] = [{}]
    for patch in patches:
        states.append(patch.apply(source, states[-1]) if patch.path.exists() else states[-1])

    def content(state: Files, name: str) -> bytes:
        return state.get(name) or source.read(name) or b""

    final = states[-1]
    for position in range(index + 1, len(states)):
        state = states[position] = dict(states[position])
        for name, edited in edits.items():
            merged = series.merge(content(state, name), content(final, name), edited)
            if merged is None:
                raise ToolError(
                    f"the edit of {name} touches lines that a patch after "
                    f"{patches[index].path.name} changes: save it to that patch, or move it"
                )
            state[name] = merged

    diffs = {}
    for position in range(index, len(patches)):
        before, after = states[position : position + 2]
        if position == index or not _still_gives(patches[position], source, before, after):
            diffs[position] = series.diff({name: content(before, name) for name in after}, after)
    return diffs


def _still_gives(patch: Patch, source: Source, before: Files, after: Files) -> bool:
    try:
        return patch.apply(source, before) == after
    except ToolError:
        return False


def save(tree: Tree, name: str, files: list[str], message: str | None) -> None:
    """Move unsaved edits into the patch `name`, which is created if it has a message."""
    path = series.PATCHES / (Path(name).name.removesuffix(".patch") + ".patch")
    patches = series.load()
    listing = series.SERIES.read_text().rstrip("\n") + "\n"
    if not path.exists():
        if not message:
            known = ", ".join(patch.path.stem for patch in patches) or "none"
            raise ToolError(f"no patch {path.stem} (there are: {known}); --message creates it")
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", path.stem):
            raise ToolError(f"name a patch with lower-case words and hyphens, not {path.stem!r}")
        patches.append(Patch(path))
        listing += f"{path.name}\n"
    index = [patch.path for patch in patches].index(path)

    tree.sync(series.patched_files(tree.source))
    edits = tree.select_edits(files)
    existing = {file: text for file, text in edits.items() if (tree.source.root / file).exists()}
    writes: dict[Path, bytes] = {}
    for position, diff in _fold(tree.source, patches, index, existing).items():
        patch = patches[position]
        mail = _mail(message) if message and position == index else patch.split()[0]
        writes[patch.path] = mail + b"---\n" + diff
    for file in sorted(edits.keys() - existing.keys()):
        if "/" not in file:
            raise ToolError(f"{tree.root / file} is new, and in no folder: move or remove it")
        writes[series.home_of(file)] = edits[file]
        if not any(patch.owns(file) for patch in patches):
            entry = re.search(rf"(?m)^{re.escape(path.name)}.*\n", listing)
            assert entry
            listing = f"{listing[: entry.end()]}\t{file}\n{listing[entry.end() :]}"
    writes[series.SERIES] = listing.encode()

    for target, content in writes.items():
        if not target.exists() or target.read_bytes() != content:
            series.write_files(target.parent, {target.name: content})
            say(f"wrote {target.relative_to(CHECKOUT)}")
    tree.sync(series.patched_files(tree.source))
