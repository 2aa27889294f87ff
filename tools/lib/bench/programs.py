# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Real servers and their load generators: how to start them, and how to read and check results."""

import json
import os
import re
import shlex
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lib.report import ToolError, capture

PACKAGES = "bench"
VERSIONS = ("iperf3", "nginx", "wrk", "postgresql-15", "redis-server")

_POSTGRES = "/usr/lib/postgresql/15/bin"
_AS_NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
_BINARIES = [
    *(f"/usr/bin/{name}" for name in ("iperf3", "wrk")),
    *(f"/usr/bin/redis-{name}" for name in ("server", "cli", "benchmark")),
    *(f"{_POSTGRES}/{name}" for name in ("postgres", "pg_ctl", "pgbench")),
    "/usr/sbin/nginx",
]
# In seconds. The clock of a guest that counts instructions races while it waits for the host.
_PATIENCE = 1000000
_PAGE_BYTES = 1024
_STREAM_MIB = 256
_TRANSACTIONS = 2000
_COMMANDS = 8000


class Reading(NamedTuple):
    """One run of a client. Times are in nanoseconds, and None where it does not tell."""

    units: float
    time: float
    median: float | None = None
    p99: float | None = None


class Program(NamedTuple):
    label: str
    unit: str
    # Shell, run in a folder that unpack() has filled. The server returns once it is listening.
    server: str
    client: str  # with {address} in it
    read: Callable[[str], Reading]  # raises ToolError unless all of the work was done


def _find(pattern: str, output: str) -> re.Match[str]:
    if not (found := re.search(pattern, output)):
        raise ToolError(f"a client did not do its work: {pattern!r} is not in\n{output}")
    return found


def _read_iperf3(output: str) -> Reading:
    report = json.loads(output)
    received = report["end"].get("sum_received", {"bytes": 0})
    # What is in flight when the last byte has been written is not counted.
    if "error" in report or received["bytes"] < 0.95 * (_STREAM_MIB << 20):
        raise ToolError(f"iperf3 did not send everything:\n{output}")
    return Reading(received["bytes"] / (1 << 20), received["seconds"] * 1e9)


def _read_wrk(output: str) -> Reading:
    summary = _find(r"summary (\d+) (\d+) (\d+) 0 (\d+) (\d+)\n", output)
    requests, size, micros, median, p99 = map(int, summary.groups())
    if not requests or size < requests * _PAGE_BYTES:
        raise ToolError(f"wrk did not fetch whole pages:\n{output}")
    return Reading(requests, micros * 1e3, median * 1e3, p99 * 1e3)


def _read_pgbench(output: str) -> Reading:
    _find(rf"actually processed: {_TRANSACTIONS}/{_TRANSACTIONS}\n", output)
    rate = float(_find(r"tps = ([\d.]+) \(without initial connection time\)", output)[1])
    # Its log has a line for each transaction, with the microseconds third.
    micros = sorted(map(int, re.findall(r"(?m)^\d+ \d+ (\d+) 0 \d+ \d+$", output)))
    if len(micros) != _TRANSACTIONS:
        raise ToolError(f"pgbench logged {len(micros)} transactions")
    median, p99 = (micros[len(micros) * percent // 100] * 1e3 for percent in (50, 99))
    return Reading(_TRANSACTIONS, _TRANSACTIONS / rate * 1e9, median, p99)


def _read_redis(output: str) -> Reading:
    _find(rf"(?m)^{_COMMANDS}$", output)
    rate, _, _, median, _, p99, _ = map(float, _find(r'"INCR","(.*)"', output)[1].split('","'))
    return Reading(_COMMANDS, _COMMANDS / rate * 1e9, median * 1e6, p99 * 1e6)


PROGRAMS = {
    "iperf3": Program(
        "iperf3",
        "MiB",
        "iperf3 --server --daemon; until ss -Hltn sport 5201 | grep -q .; do sleep 0.1; done",
        f"iperf3 --client {{address}} --bytes {_STREAM_MIB}M --interval 0 --json",
        _read_iperf3,
    ),
    "nginx": Program(
        "nginx with wrk",
        "request",
        'nginx -p "$PWD" -e stderr -c nginx.conf',
        "wrk -t1 -c8 -d1h -s wrk.lua http://{address}/page",
        _read_wrk,
    ),
    "postgres": Program(
        "PostgreSQL with pgbench",
        "transaction",
        f"{_AS_NOBODY} pg_ctl -D database -l database/log -t {_PATIENCE} -s start",
        f"pgbench -h {{address}} -U bench -nS -M prepared -c4 -t{_TRANSACTIONS // 4}"
        " --random-seed=1 --log postgres 2>&1; cat pgbench_log.*; rm pgbench_log.*",
        _read_pgbench,
    ),
    "redis": Program(
        "Redis with redis-benchmark",
        "command",
        "redis-server --daemonize yes --protected-mode no --save '' --pidfile redis.pid >/dev/null;"
        " until redis-cli ping >/dev/null 2>&1; do sleep 0.1; done",
        f"redis-benchmark -h {{address}} -t incr -c 8 -n {_COMMANDS} --csv;"
        " redis-cli -h {address} getdel counter:__rand_int__",
        _read_redis,
    ),
}

# The other servers can simply be killed.
STOP_POSTGRES = f"{_AS_NOBODY} pg_ctl -D database -t {_PATIENCE} -s stop"

_FILES = {
    "nginx.conf": """
pid nginx.pid; error_log stderr; events {}
http {
    access_log off; keepalive_requests 1000000; open_file_cache max=8;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server { listen 80; root .; }
}
""",
    "page": "x" * _PAGE_BYTES,
    # wrk's shortest run is a second, which is long under emulation. So it interrupts itself.
    "wrk.lua": """
local ffi = require("ffi")
ffi.cdef("int getpid(void); int kill(int, int);")
local sent, last, text = 0

function init(arguments)
    last = tonumber(arguments[1] or 2000)
end

function request()
    sent = sent + 1
    if sent == last then ffi.C.kill(ffi.C.getpid(), 2) end
    text = text or wrk.format()
    return text
end

function done(run, latency)
    local e = run.errors
    io.write(string.format("summary %d %d %d %d %d %d\\n", run.requests, run.bytes, run.duration,
        e.connect + e.read + e.write + e.status + e.timeout,
        latency:percentile(50), latency:percentile(99)))
end
""",
}

_MAKE_DATABASE = f"""
{_POSTGRES}/initdb -D database -U bench -A trust --no-locale --no-sync --wal-segsize=1
echo 'host all all all trust' >>database/pg_hba.conf
cat >>database/postgresql.conf <<END
listen_addresses = '*'
unix_socket_directories = ''
shared_buffers = 32MB
dynamic_shared_memory_type = mmap
fsync = off
autovacuum = off
min_wal_size = 2MB
max_wal_size = 4MB
END
{_POSTGRES}/pg_ctl -D database -l log -o "-h '' -k $PWD" start
trap '{_POSTGRES}/pg_ctl -D database stop' EXIT
{_POSTGRES}/pgbench -h "$PWD" -U bench -iq postgres
"""


def pack(archive: Path) -> None:
    """Packs the programs and their files, which are quicker to make here than in a guest."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        user = shlex.split(_AS_NOBODY) if os.geteuid() == 0 else []
        capture([*user, "sh", "-ec", _MAKE_DATABASE], folder)
        for file, text in _FILES.items():
            (folder / file).write_text(text)
            (folder / file).chmod(0o644)
        with tarfile.open(archive, "w", dereference=True) as tar:
            for file in ("database", *_FILES):
                tar.add(folder / file, file)
            for binary in _BINARIES:
                tar.add(binary, f"bin/{Path(binary).name}")
            for library in set(re.findall(r"=> (/\S+)", capture(["ldd", *_BINARIES]))):
                tar.add(library, f"lib/{Path(library).name}")


def unpack(archive: Path) -> str:
    """Shell, for a folder in memory."""
    return (
        f"tar xf {shlex.quote(str(archive))}; chown -R nobody database\n"
        'export PATH="$PWD/bin:$PATH" LD_LIBRARY_PATH="$PWD/lib"'
    )
