# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import itertools
import time
from pathlib import Path

import pytest

CGROUPS = Path("/sys/fs/cgroup")
_numbers = itertools.count()


def _wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


@pytest.fixture
def wait_until():
    return _wait_until


@pytest.fixture(autouse=True)
def no_cgroup_is_left():
    yield
    _wait_until(lambda: not list(CGROUPS.glob("syscallbpf-*")))


@pytest.fixture
def cgroup():
    path = CGROUPS / f"command test {next(_numbers)}"
    path.mkdir()
    yield path
    if path.exists():
        path.rmdir()
