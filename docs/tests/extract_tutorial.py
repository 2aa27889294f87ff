#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Turn docs/tutorial.md into a new folder with its files, build.sh and check.sh.

build.sh runs anywhere. check.sh runs as root on the patched kernel: it replays the console blocks,
and fails if the output differs from the page's.
"""

import argparse
import re
import shlex
from collections import defaultdict
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "tutorial.md"
BLOCK = re.compile(r"^(?:<!-- (\w+: \S+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
START = '#!/bin/sh\ncd "$(dirname "$0")" || exit\n'


def read_blocks() -> dict[str, str]:
    blocks: dict[str, str] = defaultdict(str)
    for mark, language, text in BLOCK.findall(PAGE.read_text(encoding="utf-8")):
        if not mark and language != "console":
            raise SystemExit(f"{PAGE}: nothing would test this block:\n{text}")
        blocks[mark or language] += text
    return dict(blocks)


def replay(console: str) -> str:
    script = "".join(
        f'printf "%s\\n" {shlex.quote(line)}\n{line[2:]} || echo "exit status $?"\n'
        for line in console.splitlines()
        if line.startswith("$ ")
    )
    return f"(\n{script}) 2>&1 | diff -u expected.txt -\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("route", choices=["pkg-config", "cmake", "git"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--prefix", help="where the SDK is installed, if not in the system")
    parser.add_argument("--git", nargs=2, metavar=("URL", "COMMIT"), help="for the git route")
    args = parser.parse_args()
    if (args.route == "git") != bool(args.git):
        parser.error("--git goes with the git route")

    blocks = read_blocks()
    start = START
    if args.prefix:
        start += f"PREFIX={shlex.quote(args.prefix)}\n{blocks['setup: prefix']}"
    if args.git:
        url, commit = map(shlex.quote, args.git)
        start += f"URL={url} COMMIT={commit}\n{blocks['setup: git']}"

    files = {mark[6:]: text for mark, text in blocks.items() if mark.startswith("file: ")}
    files["expected.txt"] = blocks["console"]
    files["build.sh"] = f"{start}set -e\n{blocks[f'build: {args.route}']}"
    files["check.sh"] = start + replay(blocks["console"])
    args.folder.mkdir()
    for name, text in files.items():
        (args.folder / name).write_text(text, encoding="utf-8")
        (args.folder / name).chmod(0o755 if name.endswith(".sh") else 0o644)


if __name__ == "__main__":
    main()
