# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Counting the instructions that two guests spend on their traffic, from outside them."""

import contextlib
import json
import socket
import struct
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lib.lab.link import Link, Packet

_POLL_SECONDS = 0.0005
_IDLE_SECONDS = 3  # between two pings of netiso's agents
_LONGEST_HOLD_SECONDS = 1  # a program may spin while it waits for the frame


class Counter:
    """Of one guest. Unlike the guest's clock, it stands still while the guest is idle."""

    def __init__(self, monitor: Path) -> None:
        """The guest must have booted with `--icount`, and with qemu_arguments(monitor)."""
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(monitor))
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        self._monitor = connection.makefile("rw")
        self._ask("qmp_capabilities")
        process = struct.unpack("3i", credentials)[0]
        cpu = self._ask("query-cpus-fast")[0]["thread-id"]
        # The two wake each other, so one of them is looked at twice.
        self._threads = [Path(f"/proc/{process}/task/{n}/stat") for n in (process, cpu, process)]

    @staticmethod
    def qemu_arguments(monitor: Path) -> list[str]:
        """An idle guest's clock must wait for the other guest, or every timer would run out."""
        return ["-icount", "sleep=on", "-qmp", f"unix:{monitor},server=on,wait=off"]

    def _ask(self, command: str) -> Any:
        print(json.dumps({"execute": command}), file=self._monitor, flush=True)
        return next(line["return"] for line in map(json.loads, self._monitor) if "return" in line)

    def is_idle(self) -> bool:
        return all(stat.read_text().rpartition(") ")[2][0] == "S" for stat in self._threads)

    def instructions(self) -> int:
        return int(self._ask("query-replay")["icount"])


def idle_rates(counters: Sequence[Counter]) -> list[float]:
    """The instructions that each guest's timers take in a second, once it has calmed down."""

    def rates() -> list[float]:
        start, before = time.monotonic(), [counter.instructions() for counter in counters]
        time.sleep(_IDLE_SECONDS)
        spent = [c.instructions() - earlier for c, earlier in zip(counters, before, strict=True)]
        return [count / (time.monotonic() - start) for count in spent]

    return [min(each) for each in zip(rates(), rates(), rates(), strict=True)]


class Mark(NamedTuple):
    """Where things stood when guest 1 was about to get some of a TCP stream."""

    packet: Packet
    time: float
    instructions: tuple[int, ...]  # of each guest
    kinds: frozenset[str]  # of the packets, in either direction, since the last mark


@contextlib.contextmanager
def metering(
    wire: Link, counters: Sequence[Counter], span: range, pause: float
) -> Iterator[list[Mark]]:
    """
    Meanwhile a frame crosses the link only when both guests are idle. Otherwise the number of their
    interrupts and wake-ups, which cost more than any transport, would depend on the host's load.
    Only the bytes to guest 1 in `span` are treated so, and marked. After each wait, the link
    pauses for `pause` seconds more.
    """
    marks: list[Mark] = []
    kinds: set[str] = set()
    sent = 0

    def hold(packet: Packet, receiver: int) -> None:
        nonlocal sent
        size = packet.stream_bytes if receiver == 1 and packet.kind != "other" else 0
        sent += size
        if sent not in span:
            return
        deadline = time.monotonic() + _LONGEST_HOLD_SECONDS
        while not all(counter.is_idle() for counter in counters) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        time.sleep(pause)
        kinds.add(packet.kind)
        if size:
            counts = tuple(counter.instructions() for counter in counters)
            marks.append(Mark(packet, time.monotonic(), counts, frozenset(kinds - {"other"})))
            kinds.clear()

    before, wire.holds = wire.holds, hold
    try:
        yield marks
    finally:
        wire.holds = before
