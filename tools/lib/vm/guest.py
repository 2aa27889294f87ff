# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Booting a guest, running one command in it, and telling how that ended."""

import contextlib
import os
import re
import secrets
import selectors
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lib import userspace
from lib.report import ToolError
from lib.vm import initramfs, qemu
from lib.vm.stream import Stream

Sink = Callable[[bytes], object]

_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_KERNEL_REPORT = re.compile(
    r"\b(WARNING:|BUG:|kernel BUG|Oops|UBSAN:|Kernel panic"
    r"|INFO: (task|rcu|possible|trying)|unregister_netdevice: waiting|kmemleak: \d+ new)"
)


@dataclass(frozen=True)
class Outcome:
    # None if the command never finished: the time ran out, or else the kernel stopped.
    status: int | None
    timed_out: bool
    console: str

    @property
    def trouble(self) -> str | None:
        """What went wrong with the guest itself, whatever the command's status."""
        if self.timed_out:
            return "the time ran out"
        if self.status is None:
            return "the kernel panicked or stopped before the command ended"
        return "the kernel warned" if _KERNEL_REPORT.search(self.console) else None


def _job(machine: qemu.Machine, command: Sequence[str], token: str, terminal: bool) -> bytes:
    size = shutil.get_terminal_size()
    variables = {
        "directory": os.getcwd(),
        "token": token,
        "terminal": f"rows {size.lines} cols {size.columns}" if terminal else "",
    }
    environment = [
        f"PATH={userspace.BIN}:{_SYSTEM_PATH}:{os.environ.get('PATH', '')}".rstrip(":"),
        f"TERM={os.environ.get('TERM', 'dumb')}",
        # QEMU cannot look into the host's /root unless root started it.
        *("HOME=/run/home", "USER=root", "LANG=C.UTF-8"),
    ]
    # env would take a program with "=" in its path for one more variable.
    launcher = ["/bin/sh", "-c", 'exec "$@"', "sh"] if "=" in command[0] else []
    return initramfs.job_script(variables, machine.shares, [*environment, *launcher, *command])


def _send_input(descriptor: int | None, port: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while descriptor is not None and (data := os.read(descriptor, 65536)):
            port.sendall(data)
    # Closing it would make QEMU drop what the guest has not read yet.
    with contextlib.suppress(OSError):
        port.shutdown(socket.SHUT_WR)


def _relay(sinks: dict[socket.socket, Sink], token: str, timeout: float | None) -> int | None:
    """Copy output until the command ends or QEMU does. Raises TimeoutError."""
    deadline = None if timeout is None else time.monotonic() + timeout
    streams = {port: Stream(token) for port in sinks}
    with selectors.DefaultSelector() as selector:
        for port in sinks:
            selector.register(port, selectors.EVENT_READ, port)
        while selector.get_map():
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                raise TimeoutError
            for key, _ in selector.select(left):
                port = key.data
                data = port.recv(65536)
                sinks[port](streams[port].feed(data))
                if not data or streams[port].status is not None:
                    selector.unregister(port)
    return next(iter(streams.values())).status


def run(
    machine: qemu.Machine,
    command: Sequence[str],
    stdout: Sink,
    stderr: Sink,
    *,
    stdin: int | None = None,
    timeout: float | None = None,
    terminal: bool = False,
) -> Outcome:
    """Run `command` as root. With `terminal`, it gets the caller's terminal instead of pipes."""
    token = secrets.token_hex(16)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="syscallbpf-vm-")))
        console = scratch / "console"
        complaints = stack.enter_context((scratch / "qemu").open("w+"))
        archive = initramfs.write(scratch, _job(machine, command, token, terminal))
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        for end in ours + theirs:
            stack.enter_context(end)
        ports = [end.fileno() for end in theirs]
        process = subprocess.Popen(
            qemu.command(machine, archive, console, ports, terminal),
            stdin=None if terminal else subprocess.DEVNULL,
            stdout=None if terminal else subprocess.DEVNULL,
            stderr=complaints,
            pass_fds=ports,
        )
        status, timed_out = None, False
        try:
            for end in theirs:
                end.close()
            threading.Thread(target=_send_input, args=(stdin, ours[0]), daemon=True).start()
            status = _relay({ours[1]: stdout, ours[2]: stderr}, token, timeout)
        except TimeoutError:
            timed_out = True
        finally:
            # Only TERM lets QEMU restore the terminal.
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        if status is None and not timed_out and process.returncode:
            complaints.seek(0)
            raise ToolError(f"QEMU failed ({process.returncode}): {complaints.read().strip()}")
        return Outcome(status, timed_out, console.read_text(errors="replace"))
