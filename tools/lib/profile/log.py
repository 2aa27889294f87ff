# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Reading QEMU's log of executed instructions, and naming their functions."""

import bisect
import re
from collections import Counter
from collections.abc import Iterable

from lib.report import ToolError

MARKERS = "__x64_sys_getsid", "__x64_sys_getpriority"
_KERNEL = 1 << 63


class Symbols:
    def __init__(self, lines: Iterable[str]) -> None:
        """`lines` are those of System.map and /proc/kallsyms."""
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


def cheapest_round(log: Iterable[bytes], begin: int, end: int) -> Counter[int]:
    """Count each address from a visit to `begin` to one to `end`. The cheapest had no interrupt."""
    rounds: list[list[bytes]] = []
    current: list[bytes] = []
    first, last = b"%016x" % begin, b"%016x" % end
    for line in log:
        if line.startswith(b"Trace"):
            address = line.split(b"/", 2)[1]
            if address == first:
                current = []
            elif address == last and current[:1] == [first]:
                rounds.append(current)
                current = []
            current.append(address)
        # The instruction that was logged last did not run, and will be logged again.
        elif line.startswith((b"Stopped execution", b"cpu_io_recompile")) and current:
            current.pop()
    if not rounds:
        raise ToolError("the log holds no whole round")
    cheapest: list[bytes] = min(rounds, key=len)
    return Counter({int(address, 16): count for address, count in Counter(cheapest).items()})
