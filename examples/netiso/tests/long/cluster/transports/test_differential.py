# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The differential scenarios, with the host and pod a on one node, and pod b on the other.

On the fast transport, flows start in the tunnel and move to channels.
"""

import importlib
import inspect
import re
import types
from socket import AF_INET, AF_INET6

import pytest
from guests import Distant
from harness import traffic, worlds

WHOLE_MODULES = "addresses", "messages", "options", "ports", "unix"
# Most of these are about what one pod sees of itself. Those that have a second pod are played.
OTHER_MODULES = "devices", "files", "groups", "interfaces", "roads"
NEED_ONE_MACHINE = {
    "test_a_socket_that_is_passed_on_stays_where_it_was_made",
    "test_names_in_the_file_system_are_shared",
    "test_each_pod_has_its_own_host_name",
}

for module in WHOLE_MODULES + OTHER_MODULES:
    for name, scenario in vars(importlib.import_module(f"differential.test_{module}")).items():
        if not name.startswith("test_") or name in NEED_ONE_MACHINE:
            continue
        if module in WHOLE_MODULES or re.search(r"\bw\.(b|places)\b", inspect.getsource(scenario)):
            globals()[name] = scenario


@pytest.fixture(autouse=True)
def absent_on_the_other_node(cluster, monkeypatch):
    for family, address in zip((AF_INET, AF_INET6), cluster.two.address(99), strict=True):
        monkeypatch.setitem(traffic.ABSENT, family, address)


@pytest.fixture
def host_device():
    return types.SimpleNamespace(name="eth1")


@pytest.fixture(scope="module")
def shared_pods(cluster, transport):
    one, two = cluster.nodes
    with (
        Distant(one, "host", [], one.address(1)) as host,
        one.pod("a", 10) as a,
        two.pod("b", 10) as b,
    ):
        yield worlds.World(host, a, b)
