# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The edge's rewriting, byte for byte, against packets that are built afresh."""

import ctypes
import ipaddress
import random
import socket
import struct
from socket import AF_INET, AF_INET6, IPPROTO_TCP, IPPROTO_UDP, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness import outside
from harness.bpf import PROG_TEST_RUN, bpf, pinned
from harness.outside import EDGE_MAPS, INNER, PUBLISHED, ROUTER, UPLINK, converse
from harness.traffic import ANY, families, kinds

VERDICT_NEXT = -1

# The kernel then plays a device that sums each packet, and fails a run that leaves that sum wrong.
SUMMED_BY_DEVICE = 4
NO_OPERATIONS = b"\1\1\1\1"


@pytest.fixture(scope="module")
def shared_world(node):
    addresses = "10.244.201.20", "fd00:10:244::b:20"
    with outside.pods_and_a_stranger(addresses) as world:
        yield world


@pytest.fixture
def w(shared_world):
    yield shared_world
    shared_world.close_sockets()


def checksum(data):
    return -int.from_bytes(data) % 0xFFFF


def frame(kind, source, destination, payload, *, options=b"", summed=True):
    """A SYN or a datagram, whose `payload` has an even length."""
    ends = b"".join(ipaddress.ip_address(ip).packed for ip, _ in (source, destination))
    ports = source[1], destination[1]
    if kind == SOCK_STREAM:
        protocol, head, tail = IPPROTO_TCP, struct.pack("!HH8xBBH", *ports, 0x50, 2, 512), bytes(2)
    else:
        protocol, head, tail = IPPROTO_UDP, struct.pack("!HHH", *ports, 8 + len(payload)), b""
    size = len(head) + 2 + len(tail) + len(payload)
    check = checksum(ends + struct.pack("!HH", protocol, size) + head + payload)
    if kind == SOCK_DGRAM:
        check = (check or 0xFFFF) if summed else 0
    segment = head + check.to_bytes(2) + tail + payload
    if ":" in source[0]:
        return struct.pack("!12xHIHBB", 0x86DD, 6 << 28, size, protocol, 64) + ends + segment
    length = 20 + len(options)
    start = struct.pack("!BxH4xBB", 0x40 + length // 4, length + size, 64, protocol)
    header = start + checksum(start + ends + options).to_bytes(2) + ends + options
    return struct.pack("!12xH", 0x0800) + header + segment


def arrive(data, flags):
    """What the edge makes of a frame from a link."""
    before, after = ctypes.create_string_buffer(data), ctypes.create_string_buffer(len(data))
    buffers = len(data), len(data), ctypes.addressof(before), ctypes.addressof(after)
    with pinned(EDGE_MAPS.with_name("progs") / "edge_arriving") as fd:
        result, fields = bpf(PROG_TEST_RUN, "IiIIQQ32xI", fd, 0, *buffers, flags)
    assert (result, fields[1]) == (0, VERDICT_NEXT)
    return after.raw


def assert_translated(w, family, kind, source, payload, flags, **details):
    sent = frame(kind, source, (UPLINK[family], PUBLISHED), payload, **details)
    expected = frame(kind, source, (w.web.addresses[family], INNER), payload, **details)
    assert arrive(sent, flags).hex() == expected.hex()


devices = pytest.mark.parametrize("flags", [0, SUMMED_BY_DEVICE], ids=["unsummed", "summed"])


@families
@kinds
@devices
def test_a_translated_packet_is_the_one_that_its_caller_would_have_built(w, family, kind, flags):
    chance = random.Random(1)
    for _ in range(50):
        first = 0xC6120000 if family == AF_INET else 0x20010DB8 << 96
        ip = ipaddress.ip_address(first + chance.getrandbits(17 if family == AF_INET else 96))
        source = str(ip), chance.randrange(1, 65536)
        payload = chance.randbytes(2 * chance.randrange(40))
        assert_translated(w, family, kind, source, payload, flags)
        if family == AF_INET:
            assert_translated(w, family, kind, source, payload, flags, options=NO_OPERATIONS)


@families
@devices
def test_a_datagram_has_a_checksum_afterwards_only_if_it_had_one(w, family, flags, port):
    source = ROUTER[family], port
    assert_translated(w, family, SOCK_DGRAM, source, b"none", flags, summed=False)
    for destination in (UPLINK[family], PUBLISHED), (w.web.addresses[family], INNER):
        # With its own checksum as its payload, a datagram sums to zero, which is sent as all ones.
        payload = frame(SOCK_DGRAM, source, destination, bytes(2))[-4:-2]
        assert frame(SOCK_DGRAM, source, destination, payload)[-4:-2] == b"\xff\xff"
        assert_translated(w, family, SOCK_DGRAM, source, payload, flags)


@families
@kinds
def test_a_checksum_that_was_left_to_the_device_passes_at_the_receiver(w, family, kind, port):
    """Neither end of the link has offloads, so each sums what it sends and checks what it gets."""
    server = w.router.server(family, kind, (ANY[family], port))
    for place in w.client, w.red:
        converse(
            place.socket(family, kind), (ROUTER[family], port), server, kind, bytes(range(255))
        )


@families
def test_translating_leaves_a_listeners_copy_of_the_packet_as_it_came(w, family, port):
    server = outside.published_server(w, family, SOCK_DGRAM)
    every_protocol = 3
    with socket.socket(socket.AF_PACKET, SOCK_DGRAM) as tap:
        tap.bind(("uplink", every_protocol))
        tap.settimeout(60)
        w.router.server(family, SOCK_DGRAM, (ANY[family], port)).sendto(
            b"shared", (UPLINK[family], PUBLISHED)
        )
        assert server.recvfrom(6)[0] == b"shared"
        copy = next(data for data in iter(lambda: tap.recv(200), None) if data.endswith(b"shared"))
    built = frame(SOCK_DGRAM, (ROUTER[family], port), (UPLINK[family], PUBLISHED), b"shared")
    from_the_addresses = -14 - (32 if family == AF_INET6 else 8)
    assert copy[from_the_addresses:] == built[from_the_addresses:]
