# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What the kernel remembers for a policy is limited for each pod, and goes by itself."""

import os
import signal
import socket
import struct
import time
from socket import AF_INET, SOCK_DGRAM

from harness.command import agent_pid, events, wait_until
from harness.policies import Guarded, counter

QUESTION = b"\1a\4test\0\0\1\0\1"
ADDRESSES, QUERIES, FLOWS = 16384, 8192, 65536


def teach(pod, resolver, numbers):
    """Has the pod look a name up, and answers with the addresses of those numbers."""
    client = pod.socket(AF_INET, SOCK_DGRAM)
    query = struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + QUESTION
    assert client.sendto(query, resolver.getsockname()) == len(query)
    answer = struct.pack("!6H", 7, 0x8180, 1, len(numbers), 0, 0) + QUESTION
    answer += b"".join(b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + numbered(n) for n in numbers)
    resolver.sendto(answer, resolver.recvfrom(512)[1])
    client.await_input()
    client.close()


def numbered(number):
    return struct.pack("!BBH", 10, 244, 0x8000 + number)


def is_open(pod, number):
    return (
        pod.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (socket.inet_ntoa(numbered(number)), 9)) == 1
    )


def ask_until_refused(address):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        for ident in range(1 << 16):
            try:
                sock.sendto(struct.pack("!6H", ident, 0x100, 1, 0, 0, 0) + QUESTION, (address, 53))
            except PermissionError:
                return ident
    return None


def notices(pod):
    return {event.get("reason") for event in events(pod.name)}


def test_a_pod_that_fills_its_shares_harms_no_other_and_the_kernel_clears_up(node, tmp_path):
    def is_answered(client):
        assert client.sendto(b"x", (server.ip4, 7)) == 1
        echo.sendto(b"x", echo.recvfrom(1)[1])
        return client.has_input() and client.recv(1) == b"x"

    def is_answered_anew(pod):
        return is_answered(pod.socket(AF_INET, SOCK_DGRAM))

    silent = "10.244.0.59"
    rules = {
        "egress": [{"fqdn": "a.test"}, {"cidr": "10.244.0.0/24"}],
        "dns": {"resolvers": ["10.244.0.50", silent], "min_ttl": 200},
    }
    with (
        Guarded("server", 50, tmp_path) as server,
        Guarded("greedy", 51, tmp_path, **rules) as greedy,
        Guarded("modest", 52, tmp_path, **rules) as modest,
    ):
        os.kill(agent_pid(), signal.SIGKILL)
        resolver = server.server(AF_INET, SOCK_DGRAM, (server.ip4, 53))
        echo = server.server(AF_INET, SOCK_DGRAM, (server.ip4, 7))

        for first in range(0, ADDRESSES + 1, 250):
            teach(greedy, resolver, range(first, first + 250))
        teach(modest, resolver, [ADDRESSES])
        assert counter("netiso_policy_addresses", pod="greedy") == ADDRESSES
        assert [is_open(modest, ADDRESSES - 1), is_open(modest, ADDRESSES)] == [False, True]
        assert counter("netiso_policy_flows", pod="modest") == 1

        # The second round makes each flow a lasting one, if the first was slow enough to matter.
        assert greedy.dial("10.244.0.58", 999, "every-port", "every-port") == {"every-port": "ok"}
        last = greedy.socket(AF_INET, SOCK_DGRAM)
        assert [is_answered(last), is_answered_anew(greedy)] == [True, False]
        assert [is_answered(last), is_answered_anew(modest)] == [True, True]
        assert counter("netiso_policy_flows", pod="greedy") == FLOWS
        assert [is_open(greedy, ADDRESSES - 1), is_open(greedy, ADDRESSES)] == [True, False]

        assert greedy(ask_until_refused, silent) == QUERIES
        teach(modest, resolver, [0])
        assert is_open(modest, 0)
        assert notices(greedy) >= {f"policy-{each}-full" for each in ("names", "flows", "queries")}

        wait_until(lambda: time.sleep(20) or not counter("netiso_policy_addresses"), seconds=700)
        assert counter("netiso_policy_flows") == 0
        teach(greedy, resolver, [ADDRESSES])
        assert is_open(greedy, ADDRESSES)
        assert is_answered_anew(greedy)
