# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What a policy has learnt is limited for each pod, and goes by itself."""

import os
import signal
import socket
import struct
import time
from socket import AF_INET, SOCK_DGRAM

from harness.command import agent_pid, events, wait_until
from harness.policies import Guarded, counter

QUESTION = b"\1a\4test\0\0\1\0\1"
LIMIT = 16384


def teach(pod, resolver, address, numbers):
    """Has the pod look a name up, and answers with the addresses of those numbers.

    Returns whether the answer arrived.
    """
    client = pod.socket(AF_INET, SOCK_DGRAM)
    client.sendto(struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + QUESTION, (address, 53))
    answer = struct.pack("!6H", 7, 0x8180, 1, len(numbers), 0, 0) + QUESTION
    answer += b"".join(b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + numbered(n) for n in numbers)
    resolver.sendto(answer, resolver.recvfrom(512)[1])
    arrived = client.has_input()
    client.close()
    return arrived


def numbered(number):
    return struct.pack("!BBH", 10, 244, 0x8000 + number)


def is_open(pod, number):
    return (
        pod.socket(AF_INET, SOCK_DGRAM).sendto(b"x", (socket.inet_ntoa(numbered(number)), 9)) == 1
    )


def test_a_pod_that_fills_its_share_harms_no_other_and_the_kernel_clears_up(node, tmp_path):
    rules = {"egress": [{"fqdn": "a.test"}], "dns": {"resolvers": ["10.244.0.50"], "min_ttl": 200}}
    with (
        Guarded("resolver", 50, tmp_path) as server,
        Guarded("greedy", 51, tmp_path, **rules) as greedy,
        Guarded("modest", 52, tmp_path, **rules) as modest,
    ):
        os.kill(agent_pid(), signal.SIGKILL)
        resolver = server.server(AF_INET, SOCK_DGRAM, (server.ip4, 53))
        for first in range(0, LIMIT + 1, 250):
            teach(greedy, resolver, server.ip4, range(first, first + 250))
        teach(modest, resolver, server.ip4, [LIMIT])
        assert [is_open(greedy, LIMIT - 1), is_open(greedy, LIMIT)] == [True, False]
        assert [is_open(modest, LIMIT - 1), is_open(modest, LIMIT)] == [False, True]
        assert "policy-names-full" in [event.get("reason") for event in events("greedy")]
        assert counter("netiso_policy_addresses", pod="greedy") == LIMIT
        assert counter("netiso_policy_flows", pod="modest") == 1
        greedy.apply(
            **rules
            | {"egress": [{"fqdn": "a.test", "ports": 1, "action": "deny"}, {"fqdn": "a.test"}]}
        )
        assert [teach(greedy, resolver, server.ip4, [n]) for n in (0, LIMIT)] == [True, False]

        wait_until(lambda: time.sleep(20) or not counter("netiso_policy_addresses"), seconds=700)
        assert counter("netiso_policy_flows") == 0
        teach(greedy, resolver, server.ip4, [LIMIT])
        assert is_open(greedy, LIMIT)
