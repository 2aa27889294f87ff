# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Where the checkout and the cache are, and how the cache is shared between processes."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lib.report import say

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(
    os.environ.get("SYSCALLBPF_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "syscallbpf"
).absolute()


def digest(*parts: str | bytes | Path) -> str:
    """A short name for a sequence of values."""
    state = hashlib.sha256()
    for part in parts:
        state.update(hashlib.sha256(os.fsencode(part)).digest())
    return state.hexdigest()[:16]


@contextmanager
def locked(path: Path, what: str) -> Iterator[None]:
    """Hold the lock that goes with `path`. `what` tells a waiting user who has it."""
    locks = CACHE / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with (locks / digest(path)).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another process that is {what}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
