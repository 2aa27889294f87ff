# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Real servers in one pod, and their clients in another."""

import re
import shlex
import tempfile
from pathlib import Path

from lib import userspace
from lib.bench import node, programs, runner, samples
from lib.bench.programs import PROGRAMS, Reading
from lib.bench.samples import Samples
from lib.bench.tables import Target, table

PACKAGES = programs.PACKAGES
VERSIONS = programs.VERSIONS

CONTENDERS = {name: node.CONTENDERS[name] for name in ("host", *node.PEERS, "netiso")}
_RUNS = 3


def _in_pod(prefix: str, script: str) -> str:
    """A woken task waits its turn, or the number of switches would vary from run to run."""
    return f"{prefix} chrt --batch 0 sh -ec {shlex.quote(script)}"


def _script(archive: Path) -> list[str]:
    lines = [programs.unpack(Path(f"/host{archive}"))]
    for name, each in CONTENDERS.items():
        clients = [
            f"echo 'run {name}/{key}'; {program.client.format(address=each.address)}"
            for key, program in PROGRAMS.items()
            for _ in range(_RUNS)
        ]
        lines += [
            each.prepare,
            _in_pod(each.server, "\n".join(program.server for program in PROGRAMS.values())),
            _in_pod(each.client, "\n".join(clients)),
            programs.STOP_POSTGRES,
            each.remove_server,
            each.clear,
        ]
    return lines


def measure(native: bool) -> Samples:
    with tempfile.TemporaryDirectory(dir=userspace.BUILD) as folder:
        programs.pack(archive := Path(folder) / "files.tar")
        output = runner.run(node.command(_script(archive)), native)
    parts = re.split(r"(?m)^run (\S+)\n", output)
    readings: dict[str, list[Reading]] = {}
    for key, text in zip(parts[1::2], parts[2::2], strict=True):
        readings.setdefault(key, []).append(PROGRAMS[key.partition("/")[2]].read(text))

    results: Samples = {}
    for key, runs in readings.items():
        results[f"{key}/cost"] = samples.summarize(run.time / run.units for run in runs)
        if runs[0].median is not None:
            results[f"{key}/median"] = samples.summarize(run.median or 0 for run in runs)
            results[f"{key}/p99"] = samples.summarize(run.p99 or 0 for run in runs)
    return results


def targets(_: Samples) -> list[Target]:
    return []


def speed(results: Samples, key: str, name: str) -> float:
    return results[f"host/{key}/cost"]["median"] / results[f"{name}/{key}/cost"]["median"]


def render(results: Samples) -> str:
    def cost(name: str, key: str) -> str:
        return f"{results[f'{name}/{key}/cost']['median']:,} ({speed(results, key, name):.3f}x)"

    def latency(name: str, key: str) -> str:
        median, p99 = (results[f"{name}/{key}/{part}"]["median"] for part in ("median", "p99"))
        return f"{median / 1000:,.0f}, {p99 / 1000:,.0f}"

    timed = [key for key in PROGRAMS if f"host/{key}/p99" in results]
    costs = table(
        ["Cost (speed)", *(f"{each.label}, a {each.unit}" for each in PROGRAMS.values())],
        ([each.label, *(cost(name, k) for k in PROGRAMS)] for name, each in CONTENDERS.items()),
    )
    latencies = table(
        ["Latency in thousands: median, p99", *(PROGRAMS[key].label for key in timed)],
        ([each.label, *(latency(name, k) for k in timed)] for name, each in CONTENDERS.items()),
    )
    return f"{costs}\n{latencies}"
