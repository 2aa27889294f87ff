# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""These tests take over the node that they run on. Run them with `tools/test netiso`."""

import difflib
import itertools
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))
pytest.register_assert_rewrite("harness")

from harness import worlds  # noqa: E402
from harness.command import STATE, netiso  # noqa: E402

# Each of these has a suite of its own.
collect_ignore = ["kubernetes", "long", "policy"]

# A closed connection keeps its port for a minute, so no two tests use the same.
ports = itertools.count(2000, 10)


def pytest_collection_modifyitems(items):
    """Tests that bring up a node of their own go before the shared node is up."""
    items.sort(key=lambda item: "no_node" not in item.fixturenames)


@pytest.fixture
def no_node():
    assert not STATE.exists()
    yield
    netiso("down", "--force")


@pytest.fixture(scope="session")
def node():
    netiso("up")
    yield
    netiso("down", "--force")


@pytest.fixture(scope="session")
def shared_pods(node):
    with worlds.pods() as world:
        yield world


@pytest.fixture
def pods(shared_pods):
    yield shared_pods
    shared_pods.close_sockets()


@pytest.fixture(scope="session")
def namespaces():
    with worlds.namespaces() as world:
        yield world


@pytest.fixture(scope="session")
def host_networking():
    with worlds.host_networking() as world:
        yield world


@pytest.fixture(scope="module")
def host_device(node):
    with worlds.host_device() as device:
        yield device


@pytest.fixture
def port():
    """The first of ten ports."""
    return next(ports)


@pytest.fixture
def same(namespaces, pods):
    """A decorator that plays a scenario in namespaces and in pods, and compares every result."""

    def lines(*transcripts):
        return [list(map(repr, transcript)) for transcript in transcripts]

    def compare(scenario):
        expected = namespaces.play(scenario)
        assert expected
        actual = pods.play(scenario)
        assert actual == expected, "\n".join(difflib.unified_diff(*lines(expected, actual), n=0))

    return compare
