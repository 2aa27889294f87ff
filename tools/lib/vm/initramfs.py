# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The guest's first file system: busybox, init.sh and the job to run."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lib.report import ToolError

_DEV_LINKS = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}


def job_script(variables: dict[str, str], shares: Sequence[Path], command: Sequence[str]) -> bytes:
    lines = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    lines += [shlex.join(["share", f"rw{i}", str(path)]) for i, path in enumerate(shares)]
    lines.append(shlex.join(["set", "--", *command]))
    return os.fsencode("\n".join(lines) + "\n")


def write(scratch: Path, job: bytes) -> Path:
    busybox = shutil.which("busybox")
    if not busybox:
        raise ToolError("busybox is not installed: run tools/setup, or install a static busybox")
    root = scratch / "initramfs"
    (root / "bin").mkdir(parents=True)
    (root / "links").mkdir()
    shutil.copy(busybox, root / "bin/busybox")
    shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
    (root / "job").write_bytes(job)
    for applet in [
        "cat",
        "chroot",
        "cp",
        "ip",
        "mkdir",
        "mkfifo",
        "mount",
        "setsid",
        "sleep",
        "stty",
    ]:
        (root / "bin" / applet).symlink_to("busybox")
    for name, suffix in _DEV_LINKS.items():
        (root / "links" / name).symlink_to(f"/proc/self/fd{suffix}")

    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    archive = scratch / "initramfs.cpio"
    with archive.open("wb") as output:
        command = [busybox, "cpio", "-o", "-H", "newc", "-R", "0:0"]
        subprocess.run(
            command,
            cwd=root,
            input=names.encode(),
            stdout=output,
            stderr=subprocess.PIPE,
            check=True,
        )
    return archive
