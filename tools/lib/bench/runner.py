# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Running a benchmark's command, in a guest that counts instructions or on this machine."""

import subprocess
import sys
from collections.abc import Sequence

from lib.kernel import image
from lib.report import ToolError
from lib.vm import guest
from lib.vm.qemu import Machine

_TIMEOUT = 3 * 3600


def _run_here(command: Sequence[str]) -> str:
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            output, _ = process.communicate()
        except BaseException:
            # Not KILL, since the command has to clear up after itself.
            process.terminate()
            process.communicate()
            raise
    if process.returncode:
        raise ToolError(f"the benchmark failed, after printing:\n{output}")
    return output


def run(command: Sequence[str], native: bool, profile: str = "default", memory: str = "2G") -> str:
    """Return the command's stdout. `profile` and `memory` are the guest's."""
    if native:
        return _run_here(command)
    machine = Machine(image.ensure(profile), cpus=1, memory=memory, icount=True)
    output = bytearray()
    outcome = guest.run(machine, command, output.extend, sys.stderr.buffer.write, timeout=_TIMEOUT)
    if outcome.trouble or outcome.status:
        trouble = outcome.trouble or "the benchmark failed"
        raise ToolError(f"{trouble}, after printing:\n{output.decode()}{outcome.console}")
    return output.decode()
