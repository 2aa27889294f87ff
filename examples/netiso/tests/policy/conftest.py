# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Run these with `tools/test netiso-policy`."""

import tempfile
from pathlib import Path

import pytest
from harness import outside
from harness.place import Place
from harness.policies import NODE, Guarded


@pytest.fixture(scope="session")
def folder():
    """In memory, and with a short path."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def shared_guarded(node, folder):
    Path("/etc/resolv.conf").write_text(f"nameserver {NODE[0]}\nsearch corp.test\n")
    everything = {"mode": "alert", "default": "allow", "sockets": ["unix", "inet", "inet6"]}
    with Guarded("guarded", 20, folder, **everything) as pod:
        yield pod


@pytest.fixture
def pod(shared_guarded):
    yield shared_guarded
    shared_guarded.close_sockets()


@pytest.fixture(scope="session")
def shared_peer(node, folder):
    with Guarded("peer", 21, folder) as pod:
        yield pod


@pytest.fixture
def peer(shared_peer):
    """A pod with no policy."""
    yield shared_peer
    shared_peer.close_sockets()


@pytest.fixture(scope="module")
def router(node):
    with Place("host", (), NODE) as host, outside.router_beside(host) as beside:
        yield beside
