# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Connections between pods that a test keeps open, and proves now and then."""

import contextlib
import itertools
import select
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

from guests import PATIENCE, eventually
from harness.traffic import ANY

TENANTS = "default", "red", "blue"
WAYS = list(itertools.product((AF_INET, AF_INET6), (SOCK_STREAM, SOCK_DGRAM)))
CLIENT, SERVER = 30, 20

serial = itertools.count()


def carrier(transport, tenant):
    """What a tenant's packets look like on the link. No network can route overlapping addresses."""
    if transport == "direct":
        return "direct" if tenant == "default" else "plain"
    return "plain" if transport == "fast" else "vxlan"


@contextlib.contextmanager
def tenants(cluster, names=TENANTS, offset=0):
    """For each tenant, a client on one node and a server on the other, at the same addresses."""
    with contextlib.ExitStack() as stack:

        def start(node):
            last = SERVER if node.number else CLIENT
            pods = (node.pod(f"{name}{offset or ''}", last + offset, name) for name in names)
            return [stack.enter_context(pod) for pod in pods]

        yield dict(zip(names, zip(*cluster.both(start), strict=True), strict=True))


def receive(sock, seconds):
    return sock.recvfrom(99) if select.select([sock], [], [], seconds)[0] else (None, None)


class Conversation:
    def __init__(self, client, server, family, kind, port):
        self.kind, self.name = kind, client.name
        self.address = server.addresses[family], port
        self.far = self.listener = server.server(family, kind, (ANY[family], port))
        self.near = client.socket(family, kind)
        assert self.near.connect(self.address) is None
        self.origin = self.near.getsockname()[:2]
        assert self.origin[0] == client.addresses[family]
        if kind == SOCK_STREAM:
            self.far, seen = self.listener.accept()
            assert seen[:2] == self.origin
            assert self.far.getsockname()[:2] == self.address

    def word(self):
        return f"{self.name} {next(serial)}".encode()

    def prove(self):
        """Each side gets exactly what the other sent, once, and nothing came before it."""
        question, answer = self.word(), self.word()
        self.near.send(question)
        text, sender = self.far.place.quietly(receive, self.far, PATIENCE)
        assert text == question
        if self.kind == SOCK_STREAM:
            self.far.send(answer)
        else:
            assert sender[:2] == self.origin
            self.far.sendto(answer, sender)
        assert self.near.place.quietly(receive, self.near, PATIENCE)[0] == answer


class Conversations(list):
    def prove(self):
        for conversation in self:
            conversation.prove()

    def settle(self, cluster, *kinds):
        """Waits until the link carries them as `kinds` alone. None may fail meanwhile."""
        eventually(lambda: cluster.carriers(self.prove), set(kinds))


def converse(pairs, port, ways=WAYS):
    return Conversations(Conversation(*pair, *way, port) for pair in pairs for way in ways)
