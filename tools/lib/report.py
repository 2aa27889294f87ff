# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Progress and errors. All of it goes to stderr, since stdout belongs to results."""

import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]


class ToolError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(f"{Path(sys.argv[0]).name}: {message}", file=sys.stderr, flush=True)


def capture(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Return a command's stdout, or raise ToolError with all that it printed."""
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace").rstrip()
        raise ToolError(f"{shlex.join(map(str, command))} failed:\n{output}")
    return done.stdout.decode(errors="surrogateescape")


def run_with_progress(
    title: str,
    command: Command,
    is_step: Callable[[str], object],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    """Run a build. Lines that are steps become a running count; the rest are shown."""
    on_terminal = sys.stderr.isatty()
    erase = "\r\033[K" if on_terminal else ""
    interval = 0.2 if on_terminal else 20
    start = shown = time.monotonic()
    steps = 0
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as build:
        try:
            for line in build.stdout or ():
                if not is_step(line):
                    print(erase + line, end="", file=sys.stderr, flush=True)
                    continue
                steps += 1
                if (now := time.monotonic()) - shown >= interval:
                    shown = now
                    status = f"{title}: {now - start:.0f} s, step {steps}: {' '.join(line.split())}"
                    end = "" if on_terminal else "\n"
                    print(erase + status[:79], end=end, file=sys.stderr, flush=True)
        except BaseException:
            build.terminate()
            raise
    print(erase, end="", file=sys.stderr, flush=True)
    if build.returncode:
        raise ToolError(f"{title} failed")
