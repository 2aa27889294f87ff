# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""How long the edge's flows live, and what happens when they run out."""

import ctypes
import socket
import struct
import subprocess
import time
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness import outside
from harness.bpf import LOOKUP_BATCH, UPDATE_BATCH, bpf, pinned
from harness.command import attempt, events, kill_agent, netiso, wait_until
from harness.outside import EDGE_MAPS, ROUTER, UPLINK, call, converse, pod
from harness.place import Place
from harness.worlds import NODE, configure

# struct flow_key and struct flow, as far as these tests need them.
KEY, VALUE, ENTRIES, PORTS = 40, 80, 2 * 262144, 65536 - 61000
DESTINATION_PORT, SEEN, MISSES = 34, 48, 73
FOR_EVER = 1 << 62
SYN, RST = 0x02, 0x04


def batch(command, keys, values, count):
    position = ctypes.c_uint64()
    buffers = map(ctypes.addressof, (position, keys, values))
    with pinned(EDGE_MAPS / "flows") as fd:
        return bpf(command, "4QII", 0, *buffers, count, fd)[1][4]


def read_flows(room=64):
    keys, values = (ctypes.create_string_buffer(room * size) for size in (KEY, VALUE))
    return keys, values, batch(LOOKUP_BATCH, keys, values, room)


def ports_with_flows():
    keys, _, count = read_flows()
    return {struct.unpack_from("!H", keys, i * KEY + DESTINATION_PORT)[0] for i in range(count)}


def let_time_pass(seconds):
    """Also makes the next sweep the one that decides."""
    keys, values, count = read_flows()
    for i in range(count):
        struct.pack_into("q", values, i * VALUE + SEEN, time.monotonic_ns() - seconds * 10**9)
        values[i * VALUE + MISSES] = 2
    assert batch(UPDATE_BATCH, keys, values, count) == count


@pytest.fixture
def w(no_node):
    netiso("up")
    with (
        Place("host", (), NODE) as host,
        pod("client", "--tenant=red", "--publish=18080:80") as client,
        outside.router_beside(host) as router,
    ):
        yield outside.world_of(host, client, client, router)


def send_stray(sock, flags):
    (source, source_port), (target, target_port) = sock.getsockname(), sock.getpeername()
    header = struct.pack("!HHIIBBH", source_port, target_port, 1, 0, 0x50, flags, 1000)
    pseudo_header = socket.inet_aton(source) + socket.inet_aton(target) + b"\0\6\0\x14"
    checksum = -int.from_bytes(pseudo_header + header) % 0xFFFF
    with socket.socket(AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP) as raw:
        raw.sendto(header + struct.pack("!Hxx", checksum), (target, 0))


def test_a_connection_outlasts_the_agent_upgrades_and_silence_but_not_its_socket(w, port):
    def connect(client, address, server):
        assert client.connect(address) is None
        return client, server.accept()[0]

    kill_agent()
    far = [(ROUTER[AF_INET], number) for number in range(port, port + 4)]
    idle, closed, lost = (
        connect(w.client.socket(AF_INET), address, w.router.server(AF_INET, SOCK_STREAM, address))
        for address in far[:3]
    )
    listener = w.client.server(AF_INET, SOCK_STREAM, ("", 80))
    inbound = connect(w.router.socket(AF_INET), (UPLINK[AF_INET], 18080), listener)
    call(w.client, AF_INET, SOCK_DGRAM, far[3], w.router.server(AF_INET, SOCK_DGRAM, far[3]))
    w.router(send_stray, inbound[0], SYN)
    w.router(send_stray, idle[1], RST)
    for end in closed:
        end.close()
    # This one times out, which sends neither a FIN nor a reset.
    configure(w.router, f"ip rule add pref 1 sport {port + 2} blackhole")
    lost[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 100)
    lost[0].send(b"x")
    assert lost[0].recv(1) == "ETIMEDOUT"
    assert ports_with_flows() >= {port, port + 1, port + 2, port + 3, 18080}

    let_time_pass(30 * 86400)
    netiso("up", "--no-masquerade=203.0.113.0/24")
    wait_until(lambda: not ports_with_flows() & {port + 1, port + 2, port + 3})
    for near, remote in idle, inbound:
        for sender, receiver in (remote, near), (near, remote):
            sender.send(b"still here")
            assert receiver.recv(10) == b"still here"

    server = w.router.server(AF_INET, SOCK_DGRAM, far[0])
    w.client.socket(AF_INET, SOCK_DGRAM).sendto(b"x", far[0])
    assert server.recvfrom(1)[1][0].startswith("10.245.")


def add_flows(keys, seen):
    """Enters halves of flows. Returns how many the table took."""
    value = bytes(SEEN) + struct.pack("q", seen) + bytes(VALUE - SEEN - 8)
    buffers = b"".join(keys), value * len(keys)
    return batch(UPDATE_BATCH, *map(ctypes.create_string_buffer, buffers), len(keys))


def set_count(entries):
    value = f'{{"entries": {entries}}}'
    subprocess.run(["syscallbpf", "map", "set", EDGE_MAPS.parent, "status", value], check=True)


def other_ways_back(peer):
    """The keys that the answers to `peer` would have on each of the other ports."""
    keys, _, count = read_flows(4 * PORTS)
    every = (keys[i * KEY : (i + 1) * KEY] for i in range(count))
    wanted = socket.inet_aton(peer[0]) + peer[1].to_bytes(2)
    key = next(k for k in every if k[28:32] + k[34:36] == wanted)
    numbers = (n for n in range(65536 - PORTS, 65536) if n != peer[1])
    return [key[:DESTINATION_PORT] + n.to_bytes(2) + key[-4:] for n in numbers]


def test_old_flows_give_way_with_no_agent_and_new_ones_are_dropped_past_a_limit(w, port):
    def udp():
        return w.client.socket(AF_INET, SOCK_DGRAM)

    resolver = w.host.server(AF_INET, SOCK_DGRAM, ("127.0.0.1", 53))
    with outside.resolv_conf(w.client, "nameserver 127.0.0.1\n", f"nameserver {NODE[0]}\n"):
        kill_agent()
    address, elsewhere, far_resolver = ((ROUTER[AF_INET], n) for n in (port, port + 1, 53))
    server, spare, slow = (
        w.router.server(AF_INET, SOCK_DGRAM, each) for each in (address, elsewhere, far_resolver)
    )

    # In a crowded table, a new flow clears away a lookup that is done, but not one that waits.
    done, waiting = (converse(udp(), far_resolver, slow, SOCK_DGRAM), udp())
    first_answer = converse(waiting, far_resolver, slow, SOCK_DGRAM)
    waiting.send(b"second question")
    let_time_pass(2)
    set_count(ENTRIES * 7 // 8)
    running = udp()
    translated = converse(running, address, server, SOCK_DGRAM)
    set_count(ENTRIES // 2)
    assert ports_with_flows() & {done[1], first_answer[1]} == {first_answer[1]}

    add_flows(other_ways_back(converse(udp(), (NODE[0], 53), resolver, SOCK_DGRAM)), FOR_EVER)
    assert converse(udp(), (NODE[0], 53), resolver, SOCK_DGRAM)[0].startswith("127.128.")

    add_flows(other_ways_back(translated), FOR_EVER)
    udp().sendto(b"x", address)
    assert not server.has_input()
    assert f"limit of {PORTS} translated flows to one address" in attempt("doctor").stderr
    add_flows(other_ways_back(translated), 0)
    converse(udp(), address, server, SOCK_DGRAM)

    assert add_flows([n.to_bytes(KEY) for n in range(ENTRIES)], FOR_EVER) < ENTRIES
    udp().sendto(b"x", elsewhere)
    assert not spare.has_input()
    assert "limit of 262144 translated flows" in attempt("doctor").stderr
    assert {"ports-full", "flows-full"} <= {event.get("reason") for event in events("client")}
    assert converse(running, address, server, SOCK_DGRAM) == translated


def test_a_pod_that_takes_all_it_can_leaves_room_for_another(w, port):
    address = ROUTER[AF_INET], port
    server = w.router.server(AF_INET, SOCK_DGRAM, address)
    set_count(ENTRIES - 8)
    for _ in range(2):
        converse(w.client.socket(AF_INET, SOCK_DGRAM), address, server, SOCK_DGRAM)
    w.client.socket(AF_INET, SOCK_DGRAM).sendto(b"x", address)
    assert not server.has_input()
    with pod("web") as other:
        converse(other.socket(AF_INET, SOCK_DGRAM), address, server, SOCK_DGRAM)


def test_a_device_that_appears_while_the_agent_is_dead_has_the_edge(no_node, port):
    netiso("up")
    kill_agent()
    with (
        Place("host", (), NODE) as host,
        pod("client") as client,
        outside.router_beside(host) as router,
    ):
        address = ROUTER[AF_INET], port
        server = router.server(AF_INET, SOCK_STREAM, address)
        assert call(client, AF_INET, SOCK_STREAM, address, server) == UPLINK[AF_INET]
