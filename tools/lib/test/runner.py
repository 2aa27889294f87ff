# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Running one suite, on the host or in a guest."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from lib import userspace, venv
from lib.test import tap
from lib.test.suite import Suite
from lib.vm import guest
from lib.vm.qemu import Machine

# An object is reported once two scans have found it unreferenced, and only when it is over
# five seconds old.
_SCAN_FOR_LEAKS = """
leaks=/sys/kernel/debug/kmemleak
sleep 6
echo 1..1
if echo scan >$leaks && sleep 2 && echo scan >$leaks && found=$(cat $leaks) && [ -z "$found" ]
then echo "ok 1 kmemleak finds no leak"
else echo "$found" | sed 's/^/# /'; echo "not ok 1 kmemleak finds no leak"
fi
"""
_DEBUG_SLOWDOWN = 10


class _Transcript:
    """Shows output as it comes, and keeps it for counting."""

    def __init__(self) -> None:
        self._data = bytearray()

    def write(self, data: bytes) -> None:
        self._data += data
        _show(data)

    def __str__(self) -> str:
        return self._data.decode(errors="replace")


def _show(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _script(suite: Suite) -> list[str]:
    script = f'PATH="$0:$PATH"\n{suite.command}'
    if suite.guest and suite.profile == "debug":
        script = f"({script}\n)\nstatus=$?\n{_SCAN_FOR_LEAKS}\nexit $status"
    return ["sh", "-c", script, f"{userspace.BIN}:{venv.ensure()}"]


def on_host(suite: Suite) -> tap.Tally:
    transcript = _Transcript()
    with subprocess.Popen(
        _script(suite), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True
    ) as process:

        def relay() -> None:
            while process.stdout and (data := os.read(process.stdout.fileno(), 65536)):
                transcript.write(data)

        reader = threading.Thread(target=relay, daemon=True)
        reader.start()
        try:
            status = process.wait(suite.timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        reader.join(10)
    tally = tap.count(str(transcript), status or 0)
    if status is None:
        tally.failed.append(f"timed out after {suite.timeout} s")
    return tally


def in_guest(suite: Suite, kernel: Path) -> tap.Tally:
    debug = suite.profile == "debug"
    timeout = suite.timeout * (_DEBUG_SLOWDOWN if debug else 1)
    transcript = _Transcript()
    machine = Machine(
        kernel, cpus=suite.cpus, memory=suite.memory, parallel=suite.parallel, slow=debug
    )
    outcome = guest.run(machine, _script(suite), transcript.write, _show, timeout=timeout)
    tally = tap.count(str(transcript), outcome.status or 0)
    if trouble := outcome.trouble:
        tally.failed.append(trouble)
        _show(f"\n{trouble}. Console log:\n{outcome.console}\n".encode())
    return tally
