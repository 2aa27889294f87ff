# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Run benchmarks, print each target beside its result, and write JSON to build/bench/."""

import argparse
import os
import shlex

from lib import packages, userspace
from lib.bench import manual, node, quick, record
from lib.bench.registry import BENCHMARKS
from lib.report import ToolError, say


def _runs_natively(name: str) -> bool:
    return getattr(BENCHMARKS[name], "NATIVE", True)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"from: {', '.join(BENCHMARKS)}")
    parser.add_argument("--no-build", action="store_true", help="leave user space as it is")
    modes = parser.add_mutually_exclusive_group()
    for option, effect in {
        "--native": "run on this machine's own kernel, as root",
        "--publish": "also put the results in the manual",
        "--check": "count a quick set, and report changes from the baseline",
        "--baseline": "count the quick set, and make it the baseline",
        "--rewrite": "only make the manual's tables and plots again",
        "--script": "only print the command that the guest would run, for tools/profile",
    }.items():
        modes.add_argument(option, action="store_true", help=effect)
    args = parser.parse_args()
    for name in args.names:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark {name!r}: choose from {', '.join(BENCHMARKS)}")
        if args.native and not _runs_natively(name):
            parser.error(f"{name} runs only in guests")
    if args.native and os.geteuid():
        parser.error("--native needs root")
    if args.names and (args.check or args.baseline or args.rewrite):
        parser.error("--check, --baseline and --rewrite take no names")
    if args.script and len(args.names) != 1:
        parser.error("--script needs one benchmark")
    return args


def _print_script(name: str) -> None:
    if not (script := getattr(BENCHMARKS[name], "script", None)):
        raise ToolError(f"{name} cannot be profiled")
    print(shlex.join(node.command(script())))


def _measure(names: list[str], native: bool, publish: bool) -> None:
    folder = manual.PUBLISHED if publish else userspace.BUILD / "bench"
    folder.mkdir(exist_ok=True)
    records = {}
    for name in names:
        benchmark = BENCHMARKS[name]
        if group := getattr(benchmark, "PACKAGES", None):
            packages.install(group)
        say(f"measuring {name}")
        results = benchmark.measure(native)
        records[name] = record.make(results, native, getattr(benchmark, "VERSIONS", ()))
        record.write(folder / f"{name}.json", records[name])
        print(f"## {name}\n\n{manual.tables(name, records[name])}", flush=True)
        say(f"wrote {folder / name}.json")
    print(f"## targets\n\n{manual.targets(records)}", end="")


def main() -> int:
    args = _arguments()
    if not (args.no_build or args.script or args.rewrite):
        packages.install("demo")
        userspace.build()
    if args.script:
        _print_script(args.names[0])
    elif args.check:
        quick.check()
    elif args.baseline:
        quick.renew()
    elif not args.rewrite:
        possible = [name for name in BENCHMARKS if not args.native or _runs_natively(name)]
        _measure(args.names or possible, args.native, args.publish)
    if args.publish or args.rewrite:
        manual.rewrite()
    return 0
