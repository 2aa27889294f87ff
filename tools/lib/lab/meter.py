# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Counting the instructions that a guest spends, from outside it."""

import contextlib
import json
import os
import socket
import statistics
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from lib.profile.log import START_LOGGING, STOP_LOGGING

# Without this, stopping and restarting the tick would cost more than any transport, and vary.
KERNEL_ARGUMENTS = "nohz=off"

_POLL_SECONDS = 0.0003
_LONGEST_TURN = 3  # in ticks; a program may spin while it waits for a frame
_PATIENCE_SECONDS = 10
_KERNEL_START = 0xFFFFFFFF80000000


@dataclass
class Reading:
    instructions: int = 0
    ticks: int = 0  # of the timer, whose instructions are included
    log: bytes = b""  # QEMU's, while the meter is logging


class Meter:
    """Unlike the guest's clock, its count stands still while the guest is idle."""

    def __init__(self, monitor: Path, kernel: Path, memory: memoryview) -> None:
        """The guest must have booted with `--icount`, KERNEL_ARGUMENTS and qemu_arguments()."""
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(monitor))
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        self._monitor = connection.makefile("rw")
        self._ask("qmp_capabilities")
        process = struct.unpack("3i", credentials)[0]
        cpu = self._ask("query-cpus-fast")[0]["thread-id"]
        # The two wake each other, so one of them is looked at twice.
        self._threads = [
            os.open(f"/proc/{process}/task/{n}/stat", os.O_RDONLY) for n in (process, cpu, process)
        ]
        symbols = kernel.with_name("System.map").read_text().splitlines()
        address = next(int(line[:16], 16) for line in symbols if line.endswith(" jiffies_seq"))
        self._sequence = memory[address - _KERNEL_START :][:4].cast("I")
        self._log_path = monitor.with_suffix(".log")
        self._log: BinaryIO | None = None

    @staticmethod
    def qemu_arguments(monitor: Path) -> list[str]:
        """An idle guest's clock must wait for the other guest, or every timer would run out."""
        return ["-icount", "sleep=on", "-qmp", f"unix:{monitor},server=on,wait=off"]

    def _ask(self, command: str, arguments: dict[str, str] | None = None) -> Any:
        request = {"execute": command, "arguments": arguments or {}}
        print(json.dumps(request), file=self._monitor, flush=True)
        return next(line["return"] for line in map(json.loads, self._monitor) if "return" in line)

    def _instructions(self) -> int:
        return int(self._ask("query-replay")["icount"])

    def _ticks(self) -> int:
        """Unlike jiffies, this counts once for a tick that comes late."""
        return self._sequence[0] // 2

    def _is_idle(self) -> bool:
        return all(b") S " in os.pread(stat, 64, 0) for stat in self._threads)

    def _wait(self, ticks: int, is_done: Callable[[], bool] = lambda: False) -> None:
        last, deadline = self._ticks() + ticks, time.monotonic() + _PATIENCE_SECONDS
        while self._ticks() < last and not is_done() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def await_idle(self) -> None:
        self._wait(_LONGEST_TURN, self._is_idle)

    def _counts(self) -> tuple[int, int]:
        """Instructions and ticks once the guest is idle, with no tick between the two."""
        for _ in range(_LONGEST_TURN):
            ticks = self._ticks()
            self.await_idle()
            instructions = self._instructions()
            if self._ticks() == ticks:
                break
        return instructions, ticks

    @contextlib.contextmanager
    def reading(self) -> Iterator[Reading]:
        """From just after a tick, so that the next is far off, until the guest is idle again."""
        self._wait(1)
        reading, before = Reading(), self._counts()
        if self._log:
            self._log.seek(0, os.SEEK_END)
        yield reading
        after = self._counts()
        reading.instructions, reading.ticks = after[0] - before[0], after[1] - before[1]
        reading.log = self._log.read() if self._log else b""

    def tick_cost(self) -> float:
        costs = []
        for _ in range(15):
            with self.reading() as reading:
                self._wait(1)
            costs.append(reading.instructions / max(reading.ticks, 1))
        return statistics.median(costs)

    def set_logging(self, wanted: bool) -> None:
        """Of every instruction, which is slow."""
        for command in (f"logfile {self._log_path}", *START_LOGGING) if wanted else STOP_LOGGING:
            self._ask("human-monitor-command", {"command-line": command})
        if self._log:
            self._log.close()
        self._log = self._log_path.open("rb") if wanted else None
