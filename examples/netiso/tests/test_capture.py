# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""netiso capture, as tcpdump reads it."""

import contextlib
import os
import re
import signal
import subprocess
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

from harness import outside
from harness.command import attempt, failure, netiso, start
from harness.outside import PODS, PUBLISHED, ROUTER, UPLINK, converse, pod
from harness.traffic import ANY, LOOPBACK, refusal

HEADER_SIZE = 24


@contextlib.contextmanager
def capture(name):
    """Yields the process, once it is capturing, and a function that gives tcpdump's lines."""
    with subprocess.Popen(["netiso", "capture", name], stdout=subprocess.PIPE) as process:
        header = process.stdout.read(HEADER_SIZE)

        def lines():
            pcap = header + process.stdout.read()
            assert process.wait() == 0
            tcpdump = ["tcpdump", "-Z", "root", "-tnr", "-"]
            return subprocess.check_output(tcpdump, input=pcap).decode().splitlines()

        try:
            yield process, lines
        finally:
            process.kill()


def ends(lines):
    """The addresses of each packet, without their ports."""
    return [re.match(r"IP6? (\S+)\.\d+ > (\S+)\.\d+:", line).groups() for line in lines]


def test_a_capture_has_the_pods_packets_as_it_sees_them_and_no_others(node, port):
    with (
        outside.pods("red") as w,
        pod("twin", addresses=PODS["web"]) as twin,
        capture("web") as (process, lines),
        capture("client") as (second, clients_lines),
    ):
        expected = []
        for family in AF_INET, AF_INET6:
            own, loopback = w.web.addresses[family], LOOPBACK[family]
            for caller, address, callee, seen in [
                (w.web, loopback, w.web, (loopback, loopback)),
                (w.web, own, w.web, (own, own)),
                (w.client, own, w.web, (w.client.addresses[family], own)),
                (w.web, ROUTER[family], w.router, (own, ROUTER[family])),
                (w.web, w.host.addresses[family], w.host, (own, w.host.addresses[family])),
                (w.client, loopback, w.client, None),
                (w.host, loopback, w.host, None),
                (w.host, own, twin, None),
                (twin, ROUTER[family], w.router, None),
            ]:
                server = callee.server(family, SOCK_DGRAM, (ANY[family], port))
                converse(caller.socket(family, SOCK_DGRAM), (address, port), server, SOCK_DGRAM)
                server.close()
                expected += [seen, seen[::-1]] if seen else []
            server = outside.published_server(w, family, SOCK_DGRAM)
            client = w.router.socket(family, SOCK_DGRAM)
            converse(client, (UPLINK[family], PUBLISHED), server, SOCK_DGRAM)
            expected += [(ROUTER[family], own), (own, ROUTER[family])]
        refusal(w.client, AF_INET, SOCK_STREAM, (PODS["web"][0], port))
        expected += [(PODS["client"][0], PODS["web"][0]), (PODS["web"][0], PODS["client"][0])]
        for each in process, second:
            each.send_signal(signal.SIGINT)
        text = lines()
        assert ends(text) == expected
        assert "Flags [R.]" in text[-1]
        assert len(clients_lines()) == 10


def test_a_capture_ends_with_its_pod_and_is_not_for_terminals(node):
    assert "no pod named quiet" in failure("capture", "quiet")
    start("quiet")
    with contextlib.ExitStack() as stack:
        terminal = [stack.enter_context(open(fd, "wb")) for fd in os.openpty()][1]
        options = {"capture_output": False, "stdout": terminal, "stderr": subprocess.PIPE}
        assert "a capture is binary" in attempt("capture", "quiet", **options).stderr
    with capture("quiet") as (_, lines):
        netiso("rm", "quiet")
        assert lines() == []
