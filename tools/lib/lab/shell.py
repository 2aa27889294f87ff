# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A guest that stays up, and runs the shell commands that it is given."""

import secrets
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lib.cache import CHECKOUT
from lib.report import ToolError

_TIMEOUT = 3600


class Shell:
    def __init__(self, kernel: Path, qemu: Sequence[str], *options: str) -> None:
        """`options` are those of tools/vm."""
        command = [f"{CHECKOUT}/tools/vm", "--no-build", "--fail-on-warning", f"--kernel={kernel}"]
        command += ["--cpus=1", "--memory=1G", f"--timeout={_TIMEOUT}", *options]
        command.append(f"--qemu={shlex.join(qemu)}")
        self._token = secrets.token_hex(16)
        self._process = subprocess.Popen(
            [*command, "--", "sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __enter__(self) -> "Shell":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind:
            self._process.kill()
        self._process.communicate()
        if not kind and self._process.returncode:
            raise ToolError("a guest's kernel warned")

    def run(self, command: str) -> str:
        """Both outputs of a command that must succeed."""
        assert self._process.stdin and self._process.stdout
        line = f"sh -ec {shlex.quote(command)} </dev/null 2>&1; echo {self._token}$?"
        print(line, file=self._process.stdin, flush=True)
        text = ""
        while self._token not in text:
            if not (more := self._process.stdout.readline()):
                raise ToolError(f"a guest stopped during: {command}")
            text += more
        output, _, status = text.partition(self._token)
        if int(status):
            raise ToolError(f"{command!r} exited with status {int(status)} in a guest: {output}")
        return output
