# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Run the default suites, or the named ones."""

import argparse
import os
import shlex
import sys
import time
from dataclasses import replace
from pathlib import Path

from lib import packages, userspace
from lib.cache import CHECKOUT
from lib.kernel import image
from lib.report import ToolError, say
from lib.test import runner, suite, tap
from lib.test.suite import Suite


def _parse(known: dict[str, Suite]) -> tuple[argparse.Namespace, list[str]]:
    listing = "\n".join(
        f"  {name:<18} {'(long) ' if each.long else ''}{each.summary}"
        for name, each in known.items()
    )
    parser = argparse.ArgumentParser(
        prog="tools/test",
        usage="%(prog)s [--kernel BZIMAGE] [NAME...] [-- ARG...]",
        description=f"{__doc__} Each ARG is added to the suite's command.",
        epilog=f"suites:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--kernel", type=Path, metavar="BZIMAGE", help="boot guests with this")
    ours = sys.argv[1 : sys.argv.index("--") if "--" in sys.argv else None]
    args = parser.parse_args(ours)
    extra = sys.argv[len(ours) + 2 :]
    for name in args.names:
        if name not in known:
            parser.error(f"no suite {name!r}. The suites are:\n{listing}")
    if extra and len(args.names) != 1:
        parser.error("arguments after -- need exactly one suite")
    return args, extra


def _expand(chosen: Suite, known: dict[str, Suite]) -> list[Suite]:
    if not chosen.runs_selftests:
        return [chosen]
    selftests = [each for each in known.values() if each.selftest]
    if not selftests:
        raise ToolError(f"{chosen.name}: no suite is marked as a selftest")
    return [
        replace(
            each, name=f"{chosen.name}/{each.name}", profile=chosen.profile, memory=chosen.memory
        )
        for each in selftests
    ]


def _run(chosen: Suite, kernel: Path | None) -> tap.Tally:
    try:
        if chosen.packages:
            packages.install(chosen.packages)
        if chosen.guest:
            return runner.in_guest(chosen, kernel or image.ensure(chosen.profile))
        return runner.on_host(chosen)
    except ToolError as error:
        say(str(error))
        return tap.Tally(failed=[str(error).partition("\n")[0]])


def main() -> int:
    known = suite.load()
    args, extra = _parse(known)
    kernel = args.kernel and args.kernel.resolve(strict=True)
    chosen = [known[name] for name in args.names] or [s for s in known.values() if not s.long]
    suites = [part for each in chosen for part in _expand(each, known)]

    os.chdir(CHECKOUT)
    userspace.build()
    if not args.names and not kernel:
        # Suites on the host boot it too, and their time-outs do not allow for a build.
        image.ensure("default")

    total = tap.Tally()
    summary = []
    for each in suites:
        print(f"=== {each.name}: {each.summary}", flush=True)
        start = time.monotonic()
        command = f"{each.command.rstrip()} {shlex.join(extra)}"
        tally = _run(replace(each, command=command), kernel)
        total.add(tally, each.name)
        summary.append(f"{each.name:<24} {time.monotonic() - start:5.0f} s  {tally}")

    summary += [f"skipped: {name}" for name in total.skipped]
    summary += [f"FAILED: {name}" for name in total.failed]
    print("===", *summary, total, sep="\n")
    return 1 if total.failed or not total.passed else 0
