# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Run CMD in a guest, and count the instructions of each function in what it asks to profile."""

import argparse
import os
import socket
import sys
import tempfile
from pathlib import Path

from lib import userspace
from lib.kernel import config, image
from lib.profile import across
from lib.profile.log import MARKERS, START_LOGGING, STOP_LOGGING, Profile, Symbols, cheapest_round
from lib.report import ToolError
from lib.vm import guest
from lib.vm.qemu import Machine

_EPILOG = """CMD calls profile() of tools/benchmarks/profile.h, or starts profile-command, once for
each column. Names that are the same up to a slash share a table, which shows the later ones as
differences from the first. With several kernels, each name has a table and each kernel a column."""


class _Recorder:
    """Follows the guest's output, and has QEMU log each instruction between @begin and @end."""

    def __init__(self, scratch: Path, kernel: Path, detailed: list[str], answers: int) -> None:
        self.monitor = scratch / "monitor"
        self.profiles: dict[str, Profile] = {}
        self._log = scratch / "log"
        self._kernel = kernel
        self._detailed = detailed
        self._answers = answers
        self._programs: list[str] = []
        self._pending = b""

    def feed(self, data: bytes) -> None:
        *lines, self._pending = (self._pending + data).split(b"\n")
        for line in (raw.decode(errors="replace") for raw in lines):
            word, _, text = line.partition(" ")
            if word == "@symbol":
                self._programs.append(text)
            elif word == "@begin":
                self._tell(f"logfile {self._log}", *START_LOGGING)
                os.write(self._answers, b"\n")
            elif word == "@end":
                self._tell(*STOP_LOGGING)
                self.profiles[text] = self._read()
                os.write(self._answers, b"\n")
            else:
                print(line, flush=True)

    def _tell(self, *commands: str) -> None:
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self.monitor))
            monitor.sendall("".join(f"{command}\n" for command in commands).encode())
            heard = b""
            while heard.count(b"(qemu) ") <= len(commands) and (data := monitor.recv(4096)):
                heard += data

    def _read(self) -> Profile:
        symbols = Symbols(self._kernel, self._programs)
        with self._log.open("rb") as log:
            addresses = cheapest_round(log, *map(symbols.address, MARKERS))
        self._log.unlink()
        return symbols.profile(addresses, self._detailed)


def _table(profiles: dict[str, Profile], rows: int) -> str:
    first, *others = profiles.values()

    def weight(place: str) -> int:
        return max((abs(other[place] - first[place]) for other in others), default=first[place])

    def row(place: str, counts: list[int]) -> str:
        cells = [str(counts[0]), *(f"{count - counts[0]:+}" for count in counts[1:])]
        return "  ".join([*map(str.rjust, cells, map(len, heads)), place])

    heads = [name.rjust(9) for name in profiles]
    places = sorted(filter(weight, sorted(set(first).union(*others))), key=weight, reverse=True)
    lines = [row(place, [each[place] for each in profiles.values()]) for place in places[:rows]]
    total = row("in all", [each.total() for each in profiles.values()])
    return "\n".join(["", "  ".join(heads), total, *lines])


def _record(kernel: Path, command: list[str], detailed: list[str]) -> dict[str, Profile]:
    stdin, answers = os.pipe()
    with tempfile.TemporaryDirectory(prefix="syscallbpf-profile-") as scratch:
        recorder = _Recorder(Path(scratch), kernel, detailed, answers)
        monitor = ["-monitor", f"unix:{recorder.monitor},server,nowait"]
        outcome = guest.run(
            Machine(kernel, cpus=1, icount=True, qemu_arguments=monitor),
            ["env", "SYSCALLBPF_PROFILE=1", *command],
            recorder.feed,
            lambda data: os.write(sys.stderr.fileno(), data),
            stdin=stdin,
            timeout=1800,
        )
    if outcome.trouble or outcome.status:
        raise ToolError(outcome.trouble or f"the command ended with status {outcome.status}")
    if not recorder.profiles:
        raise ToolError("the command profiled nothing (see tools/profile --help)")
    return recorder.profiles


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/profile", description=__doc__, epilog=_EPILOG)
    add = parser.add_argument
    add("--rows", type=int, default=30, metavar="N", help="of each table; default: 30")
    add("--lines", action="append", default=[], metavar="FUNCTION", help="split it by source line")
    add("--profile", action="append", choices=config.BOOTABLE, help="a kernel; may be repeated")
    add("--no-build", action="store_true", help="leave user space as it is")
    add("--across", choices=across.REQUESTS, help="a request between nodes; CMD names contenders")
    add("command", nargs="+", metavar="-- CMD")
    args = parser.parse_args()

    kernels = {name: image.ensure(name) for name in args.profile or ["default"]}
    if not args.no_build:
        userspace.build()
    tables: dict[str, dict[str, Profile]] = {}
    for kernel, path in kernels.items():
        if args.across:
            profiles = across.record(path, args.across, args.command, args.lines)
        else:
            profiles = _record(path, args.command, args.lines)
        for name, profile in profiles.items():
            if len(kernels) > 1:
                tables.setdefault(name, {})[f"{name}/{kernel}"] = profile
            else:
                tables.setdefault(name.partition("/")[0], {})[name] = profile
    for profiles in tables.values():
        print(_table(profiles, args.rows))
    return 0
