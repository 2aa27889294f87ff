# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Run benchmarks, print their tables, and write their results as JSON to build/bench/."""

import argparse
import json
import os
import platform
from typing import Any

from lib import packages, userspace
from lib.bench import hooks, policy
from lib.cache import CHECKOUT
from lib.kernel import source
from lib.report import ToolError, capture, say

# Each has measure(native), which returns results fit for JSON, and render(results).
BENCHMARKS = {"hooks": hooks, "policy": policy}

PAGE = CHECKOUT / "docs/benchmarks.md"
PUBLISHED = CHECKOUT / "docs/benchmarks"
_FORMAT = 1


def _conditions(native: bool) -> dict[str, str]:
    compiler = f"GCC {capture(['gcc', '-dumpfullversion']).strip()}"
    if native:
        method = "Nanoseconds, on real hardware"
        return {"method": method, "kernel": f"Linux {platform.release()}", "compiler": compiler}
    qemu = capture(["qemu-system-x86_64", "--version"]).split()[3]
    release = capture(["make", "-s", "kernelversion"], source.current().root).strip()
    method = f"Instructions, counted under emulation by QEMU {qemu}"
    return {"method": method, "kernel": f"Linux {release}", "compiler": compiler}


def render(name: str, record: dict[str, Any]) -> str:
    caption = "{method}; {kernel}; {compiler}.".format(**record["conditions"])
    return f"{caption}\n\n{BENCHMARKS[name].render(record['results'])}"


def page_from_published() -> str:
    """The page, with the part between each benchmark's two markers made from its JSON."""
    page = PAGE.read_text()
    for name in BENCHMARKS:
        start, end = f"<!-- tools/bench {name} -->\n", f"<!-- end of {name} -->\n"
        if start not in page or end not in page:
            raise ToolError(f"{PAGE} lacks {start.strip()} or {end.strip()}")
        tables = render(name, json.loads((PUBLISHED / f"{name}.json").read_text()))
        page = f"{page.partition(start)[0]}{start}\n{tables}\n{end}{page.partition(end)[2]}"
    return page


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"from: {', '.join(BENCHMARKS)}")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--native", action="store_true", help="run on this machine's own kernel, as root")
    where("--publish", action="store_true", help="also put the results in the manual")
    args = parser.parse_args()
    for name in args.names:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark {name!r}: choose from {', '.join(BENCHMARKS)}")
    if args.native and os.geteuid():
        parser.error("--native needs root")

    packages.install("demo")
    userspace.build()
    folder = PUBLISHED if args.publish else userspace.BUILD / "bench"
    folder.mkdir(exist_ok=True)
    for name in args.names or BENCHMARKS:
        results = BENCHMARKS[name].measure(args.native)
        record = {"format": _FORMAT, "conditions": _conditions(args.native), "results": results}
        (folder / f"{name}.json").write_text(json.dumps(record, indent="\t") + "\n")
        print(render(name, record))
        say(f"wrote {folder / name}.json")
    if args.publish:
        PAGE.write_text(page_from_published())
    return 0
