# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The edit loop of tools/kernel. It compiles nothing, so a source of a few files will do."""

from pathlib import Path

import pytest

LINES = "".join(f"line {number}\n" for number in range(1, 41))


@pytest.fixture
def pristine(tmp_path):
    root = tmp_path / "linux"
    (root / "net").mkdir(parents=True)
    (root / "Makefile").write_text("VERSION = 6\nPATCHLEVEL = 12\n")
    (root / "net/a.c").write_text(LINES)
    (root / "net/b.c").write_text(LINES)
    return root


@pytest.fixture
def kernel(checkout):
    return lambda *arguments, **options: checkout.run("tools/kernel", *arguments, **options)


@pytest.fixture
def tree(kernel, pristine):
    return Path(kernel("--source", pristine, "path").stdout.strip())


def edit(path, old, new):
    path.write_text(path.read_text().replace(f"{old}\n", f"{new}\n"))


def test_saving_keeps_the_message_and_the_pristine_source(checkout, kernel, tree, pristine):
    edit(tree / "net/a.c", "line 5", "five")
    kernel("save", "first", "-m", "net: spell it\n\nIt reads better.")
    edit(tree / "net/b.c", "line 6", "six")
    kernel("save", "first")
    patch = checkout.read("kernel/patches/first.patch")
    assert "Subject: [PATCH] net: spell it\n\nIt reads better.\n---\n" in patch
    assert "+five\n" in patch and "+six\n" in patch
    assert kernel("diff").stdout == ""
    assert (pristine / "net/a.c").read_text() == LINES


def test_saving_under_a_later_patch_keeps_the_two_apart(checkout, kernel, tree):
    for name, line in (("first", 30), ("second", 10)):
        edit(tree / "net/a.c", f"line {line}", name)
        kernel("save", name, "-m", name)
    edit(tree / "net/a.c", "line 12", "nearby")
    kernel("save", "first")
    assert "+nearby" in checkout.read("kernel/patches/first.patch")
    assert "+second" not in checkout.read("kernel/patches/first.patch")
    assert "+nearby" not in checkout.read("kernel/patches/second.patch")
    assert "second\nline 11\nnearby\n" in (tree / "net/a.c").read_text()

    before = checkout.read("kernel/patches/first.patch")
    edit(tree / "net/a.c", "second", "clash")
    assert "a patch after first.patch" in kernel("save", "first", status=1).stderr
    assert checkout.read("kernel/patches/first.patch") == before
    assert "+clash" in kernel("diff").stdout


def test_an_unsaved_edit_survives_a_change_to_the_patch(checkout, kernel, tree):
    edit(tree / "net/a.c", "line 5", "five")
    kernel("save", "first", "-m", "first")
    edit(tree / "net/a.c", "line 30", "mine")
    edit(checkout.root / "kernel/patches/first.patch", "+five", "+theirs")
    kernel("path")
    assert {"mine", "theirs"} <= set((tree / "net/a.c").read_text().split())

    edit(tree / "net/a.c", "theirs", "mine too")
    edit(checkout.root / "kernel/patches/first.patch", "+theirs", "+theirs again")
    assert "conflicts" in kernel("path", status=1).stderr
    kernel("discard", "net/a.c")
    kernel("path")
    assert "mine too" in (tree / "net/a.c.orig").read_text()
    assert "theirs again" in (tree / "net/a.c").read_text()


def test_only_changed_files_are_rewritten_and_removed_ones_go(checkout, kernel, tree):
    checkout.write("kernel/net/same.c", "same\n")
    checkout.write("kernel/net/gone.c", "gone\n")
    checkout.write("include/uapi/linux/new.h", "old\n")
    kernel("path")
    written = (tree / "net/same.c").stat().st_mtime_ns
    (checkout.root / "kernel/net/gone.c").unlink()
    checkout.write("include/uapi/linux/new.h", "new\n")
    kernel("path")
    assert (tree / "net/same.c").stat().st_mtime_ns == written
    assert (tree / "include/uapi/linux/new.h").read_text() == "new\n"
    assert not (tree / "net/gone.c").exists()


def test_a_file_made_in_the_tree_is_saved_and_exported_with_its_patch(checkout, kernel, tree):
    (tree / "net/new.c").write_text("new\n")
    kernel("save", "first", "-m", "first")
    assert checkout.read("kernel/net/new.c") == "new\n"
    assert "+++ b/net/new.c" in Path(kernel("export").stdout.strip()).read_text()

    checkout.write("kernel/net/stray.c", "stray\n")
    assert "lists net/stray.c" in kernel("export", status=1).stderr


def test_a_source_of_another_version_is_refused_and_not_remembered(kernel, tree, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/Makefile").write_text("VERSION = 6\nPATCHLEVEL = 1\n")
    assert "is Linux 6.1," in kernel("--source", tmp_path / "other", "path", status=1).stderr
    assert kernel("path").stdout == f"{tree}\n"


def test_a_tarball_serves_as_the_source(checkout, kernel, pristine):
    checkout.run("tar", "-czf", "linux.tar.gz", "-C", pristine.parent, pristine.name)
    tree = Path(kernel("--source", "linux.tar.gz", "path").stdout.strip())
    assert (tree / "net/a.c").read_text() == LINES
