# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""These tests run on the host, and boot two guests. Run them with `tools/test cluster`."""

import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))
pytest.register_assert_rewrite("guests", "conversations")

from guests import Cluster, Node  # noqa: E402

from lib.lab.etcd import Etcd  # noqa: E402
from lib.lab.link import Link  # noqa: E402


@pytest.fixture(scope="session")
def cluster():
    # The path of a unix socket must be short.
    with tempfile.TemporaryDirectory(prefix="netiso-") as scratch, Etcd(Path(scratch)) as etcd:
        wire = Link(Path(scratch))
        nodes = [Node(n, wire, etcd, Path(tempfile.mkdtemp(dir=scratch))) for n in range(2)]
        for node in nodes:
            node.boot()
        yield Cluster(wire, etcd, *nodes)
        for node in nodes:
            node.shut_down()
