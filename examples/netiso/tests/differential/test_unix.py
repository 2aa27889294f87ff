# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
from socket import AF_UNIX, SOCK_DGRAM, SOCK_STREAM

import pytest


@pytest.mark.parametrize("length", [0, 1, 50, 107])
@pytest.mark.parametrize("kind", [SOCK_STREAM, SOCK_DGRAM], ids=["stream", "datagram"])
def test_abstract_names_are_private(same, kind, length):
    @same
    def scenario(w):
        name = b"\0" + b"n" * length
        hosts = w.host.server(AF_UNIX, kind, name)
        assert w.a.socket(AF_UNIX, kind).connect(name) == "ECONNREFUSED"
        servers = [place.server(AF_UNIX, kind, name) for place in (w.a, w.b)]
        assert w.a.socket(AF_UNIX, kind).bind(name) == "EADDRINUSE"
        client = w.a.socket(AF_UNIX, kind)
        assert client.connect(name) is None
        client.send(b"x")
        assert client.getpeername() == name
        assert [server.has_input() for server in (hosts, *servers)] == [False, True, False]


def test_a_name_from_autobind_is_private(same):
    @same
    def scenario(w):
        server = w.a.server(AF_UNIX, SOCK_DGRAM, b"")
        name = w.a.quietly(lambda s: s.getsockname(), server)
        results = []
        for place in w.places:
            client = place.socket(AF_UNIX, SOCK_DGRAM)
            results.append(place(lambda s: s.sendto(b"x", name), client))
        assert results == ["ECONNREFUSED", 1, "ECONNREFUSED"]


def test_names_in_the_file_system_are_shared(same, tmp_path):
    @same
    def scenario(w):
        path = tmp_path / "socket"
        path.unlink(missing_ok=True)
        server = w.host.server(AF_UNIX, SOCK_DGRAM, str(path))
        assert w.a.socket(AF_UNIX, SOCK_DGRAM).sendto(b"x", str(path)) == 1
        assert server.recv(1) == b"x"
