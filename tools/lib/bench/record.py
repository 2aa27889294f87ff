# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A benchmark's JSON file: its results, and the conditions that they were measured under."""

import json
import platform
from pathlib import Path
from typing import Any, TypedDict

from lib.kernel import source
from lib.report import ToolError, capture

_FORMAT = 1


class Record(TypedDict):
    format: int
    conditions: dict[str, str]
    results: Any


def make(results: Any, native: bool, packages: tuple[str, ...] = ()) -> Record:
    if native:
        method = f"Nanoseconds, on {platform.machine()} with no guest"
        release = platform.release()
    else:
        qemu = capture(["qemu-system-x86_64", "--version"]).split()[3]
        method = f"Instructions, counted under emulation by QEMU {qemu}"
        release = capture(["make", "-s", "kernelversion"], source.current().root).strip()
    conditions = {
        "method": method,
        "kernel": f"Linux {release}",
        "compiler": f"GCC {capture(['gcc', '-dumpfullversion']).strip()}",
    }
    for package in packages:
        version = capture(["dpkg-query", "-Wf", "${source:Upstream-Version}", package])
        conditions[package] = f"{package} {version}"
    return Record(format=_FORMAT, conditions=conditions, results=results)


def caption(record: Record) -> str:
    return "; ".join(record["conditions"].values()) + "."


def write(path: Path, record: Record) -> None:
    path.write_text(json.dumps(record, indent="\t") + "\n")


def read(path: Path) -> Record:
    record: Record = json.loads(path.read_text())
    if record["format"] != _FORMAT:
        raise ToolError(f"{path} has the format {record['format']}, and not {_FORMAT}")
    return record
