# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
from socket import SOCK_DGRAM

import pytest
from conversations import tenants
from harness.traffic import ANY

from transports import reference, services


@pytest.fixture(scope="package")
def joined(cluster):
    cluster.join()
    return cluster


@pytest.fixture(scope="package", params=["fast", "vxlan", "direct"])
def transport(request, joined):
    joined.switch(request.param)
    return request.param


@pytest.fixture(scope="package")
def pairs(joined):
    with (
        tenants(joined) as started,
        services.running(joined.two, [server for _, server in started.values()]),
    ):
        yield started


@pytest.fixture(scope="package")
def echoes(pairs):
    """A UDP service in each server."""
    return {
        (tenant, family): server.server(family, SOCK_DGRAM, (ANY[family], services.ECHO_PORT))
        for tenant, (_, server) in pairs.items()
        for family in ANY
    }


@pytest.fixture(scope="package")
def namespaces(joined):
    with reference.namespaces(joined) as world:
        yield world


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The scenarios about a pod's view are played on one transport, whose MTU the reference has."""

    def is_wanted(item):
        module = item.function.__module__.removeprefix("differential.test_")
        views = "files", "groups", "interfaces", "unix"
        return module not in views or item.callspec.params["transport"] == "fast"

    items[:] = filter(is_wanted, items)
