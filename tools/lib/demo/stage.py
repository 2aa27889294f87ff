# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Showing commands and their real output."""

import subprocess
import time
from collections.abc import Callable

from lib.report import ToolError

_PATIENCE = 180


class Stage:
    def __init__(self) -> None:
        self._background: list[subprocess.Popen[bytes]] = []

    def tell(self, text: str) -> None:
        print(f"\n# {text}", flush=True)

    def run(self, command: str) -> str:
        """Show a shell command and what it prints, and return that."""
        print(f"$ {command}", flush=True)
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True, check=False)
        print(done.stdout, end="", flush=True)
        self.check(not done.returncode, f"it exited with status {done.returncode}")
        return done.stdout.strip()

    def expect(self, command: str, output: str) -> None:
        self.check(self.run(command) == output, f"it should have printed {output!r}")

    def start(self, command: str) -> None:
        print(f"$ {command} &", flush=True)
        self._background.append(subprocess.Popen(f"exec {command}", shell=True))

    def wait_until(self, ready: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not ready():
            for process in self._background:
                self.check(process.poll() is None, f"{process.args!r} ended before {what}")
            self.check(time.monotonic() < deadline, f"{_PATIENCE} s passed before {what}")
            time.sleep(0.1)

    def stop_all(self) -> None:
        for process in self._background:
            process.terminate()
        while self._background:
            self._background.pop().wait()

    def check(self, holds: bool, otherwise: str) -> None:
        if not holds:
            raise ToolError(f"the demo failed: {otherwise}")
