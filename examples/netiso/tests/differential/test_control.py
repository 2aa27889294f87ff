# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The comparison means something only if plain host networking fails it."""

from socket import AF_INET, AF_UNIX, SOCK_STREAM

import pytest


def ports(w, port):
    for place in w.places:
        place.socket(AF_INET).bind(("", port))


def foreign_address(w, port):
    w.a.socket(AF_INET).bind((w.b.addresses[AF_INET], port))


def loopback(w, port):
    w.host.server(AF_INET, SOCK_STREAM, ("127.0.0.1", port))
    w.a.socket(AF_INET).connect(("127.0.0.1", port))


def client_address(w, port):
    server = w.b.server(AF_INET, SOCK_STREAM, ("", port))
    w.a.socket(AF_INET).connect((w.b.addresses[AF_INET], port))
    server.accept()


def abstract_name(w, port):
    for place in w.places:
        place.socket(AF_UNIX).bind(f"\0{port}")


@pytest.mark.parametrize("steps", [ports, foreign_address, loopback, client_address, abstract_name])
def test_host_networking_differs_where_pods_do_not(namespaces, pods, host_networking, steps, port):
    expected = namespaces.play(steps, port)
    assert pods.play(steps, port) == expected
    assert host_networking.play(steps, port) != expected
