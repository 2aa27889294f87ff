# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Prepare, build and cache the patched kernel. With no command: build."""

import argparse
import shutil
import sys
from pathlib import Path

from lib.kernel import config, deb, export, image, save, series, source
from lib.kernel.kbuild import Kbuild
from lib.kernel.tree import Tree
from lib.userspace import BUILD


def _parser() -> argparse.ArgumentParser:
    # These are accepted on either side of the command, so they have no default here.
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    shared.add_argument(
        "--source",
        type=Path,
        metavar="TARBALL|DIR",
        help=f"use this Linux {source.VERSION} source from now on, in place of Debian's",
    )
    shared.add_argument("--profile", choices=config.PROFILES, help="the configuration to use")
    parser = argparse.ArgumentParser(prog="tools/kernel", description=__doc__, parents=[shared])
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=[shared])

    command("build", "build the kernel unless it is cached, and print the path of its bzImage")
    command("path", "bring the patched tree up to date, and print its path")
    command("config", "configure the kernel, check the result, and print the path of .config")
    sub = command("make", "run make in the patched tree, such as: make net/socket.o W=1")
    sub.add_argument("arguments", nargs="+", metavar="TARGET")
    command("diff", "show the edits in the patched tree that are not saved")
    sub = command("save", "fold edits in the patched tree into a patch")
    sub.add_argument("patch", metavar="PATCH")
    sub.add_argument("files", nargs="*", metavar="FILE", help="only the edits to these files")
    sub.add_argument("-m", "--message", help="subject and body, to create or reword the patch")
    sub = command("discard", "undo the unsaved edits to files, keeping each as FILE.orig")
    sub.add_argument("files", nargs="+", metavar="FILE")
    sub = command("export", "write the series, new files included, as mails for git am")
    sub.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="default: build/series")
    sub = command("deb", "build Debian packages of the kernel for a real host")
    sub.add_argument("config", type=Path, metavar="CONFIG", help="such as /boot/config-$(uname -r)")
    sub.add_argument(
        "-o", "--output", type=Path, default=BUILD / "deb", metavar="DIR", help="default: build/deb"
    )
    return parser


def main() -> int:
    args = _parser().parse_args(namespace=argparse.Namespace(source=None, profile="default"))
    if args.source:
        source.choose(args.source)
    if args.command in (None, "build"):
        print(image.ensure(args.profile))
        return 0

    tree = Tree(source.current())
    if args.command == "export":
        if not args.folder:
            shutil.rmtree(BUILD / "series", ignore_errors=True)
        print(*export.write(tree.source, args.folder or BUILD / "series"), sep="\n")
        return 0
    if args.command == "diff":
        sys.stdout.buffer.write(tree.unsaved_diff())
        return 0
    with tree.lock():
        if args.command == "discard":
            tree.discard(args.files)
        elif args.command == "save":
            save.save(tree, args.patch, args.files, args.message)
        elif args.command == "deb":
            print(*deb.build(tree, args.config, args.output), sep="\n")
        elif args.command == "path":
            tree.sync(series.patched_files(tree.source))
            print(tree.root)
        else:
            kbuild = Kbuild(tree, config.profile(args.profile))
            kbuild.configure(tree.sync(series.patched_files(tree.source)))
            if args.command == "make":
                kbuild.make(*args.arguments)
            else:
                print(kbuild.output / ".config")
    return 0
