# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Build what is stale, then run CMD as root on the patched kernel. With no CMD: a shell."""

import argparse
import re
import shlex
import signal
import sys
from pathlib import Path
from typing import BinaryIO, NoReturn

from lib import userspace
from lib.kernel import config, image
from lib.report import ToolError, say
from lib.vm import guest
from lib.vm.qemu import Machine

PANICKED, WARNED, TIMED_OUT, FAILED = 122, 123, 124, 125
_MAX_CPUS = 8

_EPILOG = f"""The exit status is CMD's, or: {PANICKED} the kernel panicked or stopped, {WARNED} it
warned (with --fail-on-warning), {TIMED_OUT} the time ran out, {FAILED} this tool failed."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ToolError(f"{message} (see tools/vm --help)")


def _memory(text: str) -> str:
    match = re.fullmatch(r"(\d+)(?:([MG])(?:I?B)?)?", text.upper())
    if not match or int(match[1]) * (1024 if match[2] == "G" else 1) < 128:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 512M or 4G, 128M or more")
    return match[1] + (match[2] or "M")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds, up to 999999")
    return float(text)


def _folder(text: str) -> Path:
    path = Path(text).resolve()
    if not path.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    if path == Path("/"):
        raise argparse.ArgumentTypeError("/ would cover the guest's /proc, /sys and /dev")
    return path


def _parse() -> argparse.Namespace:
    parser = _Parser(prog="tools/vm", description=__doc__, epilog=_EPILOG)
    add = parser.add_argument
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--icount", action="store_true", help="one CPU, whose nanosecond is one instruction")
    mode("--parallel", action="store_true", help="emulate the CPUs at once, not in turns")
    add("--cpus", type=int, choices=range(1, _MAX_CPUS + 1), metavar="N", help="default: 2")
    add("--memory", type=_memory, default="2G", metavar="SIZE", help="default: 2G")
    add("--rw", type=_folder, action="append", default=[], metavar="DIR", help="keep writes here")
    add("--timeout", type=_seconds, metavar="SECONDS", help="counted from boot; default: none")
    kernel = parser.add_mutually_exclusive_group().add_argument
    kernel("--profile", choices=config.BOOTABLE, default="default", help="the kernel to build")
    kernel("--kernel", type=Path, metavar="BZIMAGE", help="boot this kernel instead")
    add("--no-build", action="store_true", help="leave user space as it is")
    add("--fail-on-warning", action="store_true", help=f"exit with {WARNED} if the kernel warns")
    add("--console", type=Path, metavar="FILE", help="save the kernel's console log")
    add("--append", action="append", default=[], metavar="ARG", help="a kernel parameter")
    add("--qemu", type=shlex.split, action="extend", default=[], metavar="ARGS", help="for QEMU")
    add("command", nargs=argparse.REMAINDER, metavar="-- CMD...")
    args = parser.parse_args()
    if args.command[:1] == ["--"]:
        del args.command[0]
    if args.icount and args.cpus not in (None, 1):
        parser.error("--icount counts the instructions of one CPU, so --cpus must be 1")
    if args.kernel and not args.kernel.is_file():
        parser.error(f"no kernel image at {args.kernel}")
    return args


def _sink(descriptor: int) -> guest.Sink:
    file: BinaryIO = open(descriptor, "wb", closefd=False)  # noqa: SIM115

    def write(data: bytes) -> None:
        file.write(data)
        file.flush()

    return write


def _conclude(outcome: guest.Outcome, args: argparse.Namespace) -> int:
    if args.console:
        args.console.write_text(outcome.console)
    if outcome.trouble:
        say(f"{outcome.trouble}. Console log:\n{outcome.console.rstrip() or '(empty)'}")
    if outcome.status is None:
        return TIMED_OUT if outcome.timed_out else PANICKED
    return WARNED if outcome.trouble and args.fail_on_warning else outcome.status


def main() -> int:
    args = _parse()
    kernel = args.kernel or image.ensure(args.profile)
    if not args.no_build:
        userspace.build()
    machine = Machine(
        kernel,
        cpus=args.cpus or (1 if args.icount else 2),
        memory=args.memory,
        icount=args.icount,
        parallel=args.parallel,
        slow=args.profile == "debug",
        shares=sorted(set(args.rw)),
        kernel_arguments=args.append,
        qemu_arguments=args.qemu,
    )
    terminal = not args.command and sys.stdin.isatty()
    # In the background, reading the terminal then fails instead of stopping the guest.
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    try:
        outcome = guest.run(
            machine,
            args.command or ["bash"],
            _sink(1),
            _sink(2),
            stdin=None if terminal else 0,
            timeout=args.timeout,
            terminal=terminal,
        )
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    return _conclude(outcome, args)
