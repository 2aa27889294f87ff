# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Reading QEMU's log of executed instructions, and naming their functions."""

import bisect
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from lib.report import ToolError, capture

MARKERS = "__x64_sys_getsid", "__x64_sys_getpriority"
START_LOGGING = "singlestep on", "log exec,nochain"
STOP_LOGGING = "log none", "singlestep off", "logfile /dev/null"
_KERNEL = 1 << 63

Profile = Counter[str]


class Symbols:
    def __init__(self, kernel: Path, programs: Iterable[str]) -> None:
        """`programs` are lines of /proc/kallsyms."""
        self._kernel = kernel
        lines = [*kernel.with_name("System.map").read_text().splitlines(), *programs]
        fields = (line.split() for line in lines)
        self._names = {int(at, 16): name for at, kind, name, *_ in fields if kind in "tTwW"}
        self._starts = sorted(self._names)

    def address(self, name: str) -> int:
        return next(at for at, known in self._names.items() if known == name)

    def function(self, address: int) -> str:
        if address < _KERNEL:
            return "(user space)"
        name = self._names[self._starts[bisect.bisect_right(self._starts, address) - 1]]
        return re.sub(r"^bpf_prog_[0-9a-f]{16}_", "bpf:", name)

    def profile(self, addresses: Iterable[int], detailed: list[str]) -> Profile:
        """Counts by function, but by source line in those that are `detailed`."""
        counts = Counter(addresses)
        places = {address: self.function(address) for address in counts}
        if split := [address for address, name in places.items() if name in detailed]:
            vmlinux = self._kernel.with_name("vmlinux")
            lines = capture(["addr2line", "-s", "-e", vmlinux, *map(hex, split)]).splitlines()
            for address, line in zip(split, lines, strict=True):
                places[address] += f" {line.split()[0]}"
        profile = Profile()
        for address, count in counts.items():
            profile[places[address]] += count
        return profile


def executed(log: Iterable[bytes]) -> list[int]:
    """The address of each instruction that ran."""
    addresses: list[int] = []
    for line in log:
        if line.startswith(b"Trace"):
            addresses.append(int(line.split(b"/", 2)[1], 16))
        # The instruction that was logged last did not run, and will be logged again.
        elif line.startswith((b"Stopped execution", b"cpu_io_recompile")) and addresses:
            addresses.pop()
    return addresses


def cheapest_round(log: Iterable[bytes], begin: int, end: int) -> list[int]:
    """What ran from a visit to `begin` to one to `end`. The cheapest round had no interrupt."""
    addresses, rounds, start = executed(log), [], None
    for position, address in enumerate(addresses):
        if address == begin:
            start = position
        elif address == end and start is not None:
            rounds.append(addresses[start:position])
            start = None
    if not rounds:
        raise ToolError("the log holds no whole round")
    return min(rounds, key=len)
