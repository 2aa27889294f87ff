# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The sockets that inspect lists."""

from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

from harness.command import inspect, netiso


def sockets(name, *ports):
    keys = "protocol", "state", "local", "peer", "node"
    rows = [tuple(entry[key] for key in keys) for entry in inspect(name)["sockets"]]
    return sorted((row for row in rows if int(row[2].rpartition(":")[2]) in ports), key=str)


def test_a_pods_sockets_are_listed_in_both_views_and_nobody_elses(pods, port):
    four, six = pods.a.addresses.values()
    peer = pods.b.addresses[AF_INET]
    for place in pods.places:
        listener = place.server(AF_INET, SOCK_STREAM, ("", port))
    pods.a.server(AF_INET, SOCK_DGRAM, ("127.0.0.1", port))
    pods.a.server(AF_INET6, SOCK_DGRAM, ("::", port))
    pods.a.socket(AF_INET6, SOCK_DGRAM).bind(("::", port + 1))
    client = pods.a.socket(AF_INET)
    client.bind(("", port + 2))
    client.connect((peer, port))
    listener.accept()

    assert sockets("a", port, port + 1, port + 2) == [
        ("tcp", "established", f"{four}:{port + 2}", f"{peer}:{port}", [f"{four}:{port + 2}"]),
        ("tcp", "listen", f"0.0.0.0:{port}", None, [f"{four}:{port}"]),
        ("udp", "unconnected", f"127.0.0.1:{port}", None, []),
        ("udp", "unconnected", f"[::]:{port}", None, [f"[{six}]:{port}"]),
        (
            "udp",
            "unconnected",
            f"[::]:{port + 1}",
            None,
            [f"{four}:{port + 1}", f"[{six}]:{port + 1}"],
        ),
    ]
    rows = [line.split() for line in netiso("inspect", "a").splitlines()]
    assert ["tcp", "listen", f"0.0.0.0:{port}", "-", "-", f"{four}:{port}"] in rows
