# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Random sequences of socket calls across the host and two pods, and shrinking a bad one."""

import contextlib
import ctypes
import errno
import os
import random
import socket
import tempfile
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

from harness.place import comparable
from harness.worlds import NODE, PODS

SLOTS = 6
PORTS = 2

# Absent pods are left to the scenarios: in a namespace, their error comes from a timer.
ADDRESSES4 = ["0.0.0.0", "0.0.0.0", "127.0.0.1", "127.0.0.2", NODE[0], PODS["a"][0], PODS["b"][0]]
ADDRESSES6 = ["::", "::", "::1", NODE[1], PODS["a"][1], PODS["b"][1]]
MAPPED = [f"::ffff:{address}" for address in ADDRESSES4]

OPTIONS = [
    (socket.SOL_SOCKET, socket.SO_REUSEADDR),
    (socket.SOL_SOCKET, socket.SO_BROADCAST),
    (socket.IPPROTO_IPV6, socket.IPV6_V6ONLY),
    (socket.SOL_IP, 8),
    (socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO),
]
WEIGHTS = {
    "bind": 6,
    "listen": 3,
    "connect": 5,
    "accept": 3,
    "sendto": 5,
    "send": 3,
    "recvmsg": 6,
    "getsockname": 2,
    "getpeername": 1,
    "setsockopt": 2,
    "error": 1,
    "shutdown": 1,
    "disconnect": 1,
    "open": 1,
}


def generate(seed, length):
    """Steps of (place, slot, verb, arguments). Ports count from 0."""
    chance = random.Random(seed)
    # Sockets of one kind are the ones that meet.
    kind = chance.choice([SOCK_STREAM, SOCK_DGRAM])
    owners = [chance.randrange(3) for _ in range(SLOTS)]
    families, steps = {}, []
    while len(steps) < length:
        slot = chance.randrange(SLOTS)
        verb = chance.choices(list(WEIGHTS), WEIGHTS.values())[0] if slot in families else "open"
        arguments = ()
        if verb == "open":
            families[slot] = chance.choice([AF_INET, AF_INET6])
            arguments = (int(families[slot]), int(kind))
        elif verb in ("bind", "connect", "sendto"):
            pool = chance.choice([ADDRESSES6, MAPPED]) if families[slot] == AF_INET6 else ADDRESSES4
            arguments = (chance.choice(pool), chance.randrange(PORTS))
        elif verb == "setsockopt":
            arguments = (*chance.choice(OPTIONS), chance.randrange(2))
        steps.append((owners[slot], slot, verb, arguments))
    return steps


def is_known_to_differ(source, destination):
    """A namespace sends from ::1 for the receiver to drop, and a port space refuses."""
    return source == "::1" and destination not in ("::", "::1") and "." not in destination


def perform(sock, verb, arguments):
    """Runs in a place. Packets have arrived by the time that their sender's call returns."""
    if verb in ("connect", "sendto") and is_known_to_differ(sock.getsockname()[0], arguments[0]):
        return "left out"
    match verb:
        case "bind" | "connect":
            return getattr(sock, verb)(arguments)
        case "sendto":
            return sock.sendto(b"to", arguments)
        case "send":
            return sock.send(b"data")
        case "recvmsg":
            return sock.recvmsg(64, 256)
        case "accept":
            connection, peer = sock.accept()
            os.dup2(connection.fileno(), sock.fileno())
            connection.close()
            sock.setblocking(False)
            return peer
        case "error":
            return sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        case "shutdown":
            return sock.shutdown(socket.SHUT_WR)
        case "disconnect":
            return ctypes.CDLL(None).connect(sock.fileno(), bytes(16), 16)
    return getattr(sock, verb)(*arguments)


def take_step(sockets, slot, verb, arguments, port):
    try:
        if verb == "open":
            if slot in sockets:
                sockets.pop(slot).close()
            sockets[slot] = socket.socket(arguments[0], arguments[1] | socket.SOCK_NONBLOCK)
            return "socket"
        if slot not in sockets:
            return "no socket"
        if verb in ("bind", "connect", "sendto"):
            arguments = (arguments[0], port + arguments[1])
        return perform(sockets[slot], verb, arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def take_turns(me, batons, steps):
    """Runs in all places at once. Each takes its own steps, and hands on through a FIFO."""
    pipes = [os.open(path, os.O_RDWR) for path in batons]
    sockets, results, last = {}, [], steps[0][0]
    for owner, slot, verb, arguments, port in steps:
        if last == me != owner:
            os.write(pipes[owner], b"!")
        elif owner == me != last:
            os.read(pipes[me], 1)
        last = owner
        if owner == me and verb == "end":
            while sockets:
                sockets.popitem()[1].close()
        elif owner == me:
            results.append(take_step(sockets, slot, verb, arguments, port))
    for pipe in pipes:
        os.close(pipe)
    return results


@contextlib.contextmanager
def make_batons(count):
    """FIFOs, held open so that none loses a byte that its reader has yet to come for."""
    with tempfile.TemporaryDirectory(dir="/run") as folder, contextlib.ExitStack() as stack:
        paths = [f"{folder}/{index}" for index in range(count)]
        for path in paths:
            os.mkfifo(path)
            stack.callback(os.close, os.open(path, os.O_RDWR))
        yield paths


def play(world, sequences):
    """Each step's result, for each (steps, port)."""
    owners = range(len(world.places))
    script = []
    for steps, port in sequences:
        script += [(*step, port) for step in steps]
        script += [(owner, 0, "end", (), port) for owner in owners]
    with make_batons(len(owners)) as batons:
        for owner, place in enumerate(world.places):
            place.begin(take_turns, owner, batons, script)
        results = [iter(place.finish()) for place in world.places]
    return [[comparable(next(results[step[0]])) for step in steps] for steps, _ in sequences]


def shrink(steps, differs):
    """A part of `steps` that still differs, and from which no single step can be dropped."""
    size = max(len(steps) // 2, 1)
    while True:
        before, at = len(steps), 0
        while at < len(steps):
            shorter = steps[:at] + steps[at + size :]
            if differs(shorter):
                steps = shorter
            else:
                at += size
        if size == 1 and len(steps) == before:
            return steps
        size = max(size // 2, 1)
