# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""
A guest's network card, served over vhost-user. Unlike QEMU's own, it has offloads without a tap
device, and it moves frames and interrupts its guest only when it is told to.
"""

import mmap
import os
import socket
import struct
from collections import deque
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

HEADER = 12  # virtio's, which precedes each frame and describes its offloads
MEMORY = 1 << 30  # little enough for a physical address to be an offset in one file

_SLOTS = 1024
_MORE = _NO_INTERRUPT = 1
# Checksums and TCP segmentation in both directions, merged buffers, vhost-user's own, and virtio 1.
_FEATURES = sum(1 << bit for bit in (0, 1, 7, 8, 11, 12, 15, 30, 32))
_REPLY = 5


class _Request(IntEnum):
    GET_FEATURES = 1
    SET_MEM_TABLE = 5
    SET_VRING_ADDR = 9
    GET_VRING_BASE = 11
    SET_VRING_KICK = 12
    SET_VRING_CALL = 13
    GET_PROTOCOL_FEATURES = 15


class _Ring:
    def __init__(self, memory: memoryview, table: int, used: int, offered: int) -> None:
        self._table = memory[table:]
        # Each has flags, a count and then its slots. The guest must never see half of a count.
        self._used, self._offered = (memory[start:].cast("H") for start in (used, offered))
        self.taken = 0
        self._finished = 0

    def waiting(self) -> range:
        return range(self.taken, self.taken + (self._offered[1] - self.taken) % 65536)

    def pieces(self, position: int) -> Iterator[tuple[int, int]]:
        index, flags = self._offered[2 + position % _SLOTS], _MORE
        while flags & _MORE:
            address, size, flags, index = struct.unpack_from("QIHH", self._table, index * 16)
            yield address, size

    def take(self, written: int = 0) -> None:
        slot = self.taken % _SLOTS
        struct.pack_into("II", self._used, 4 + slot * 8, self._offered[2 + slot], written)
        self.taken += 1

    def is_finished(self) -> bool:
        return self._finished == self.taken

    def finish(self) -> bool:
        """Gives back all that was taken. Returns whether the guest wants an interrupt for it."""
        if self.is_finished():
            return False
        self._finished = self.taken
        self._used[1] = self.taken % 65536
        return not self._offered[0] & _NO_INTERRUPT


class Card:
    """For one thread, and one boot."""

    def __init__(self, path: Path) -> None:
        self.arriving: deque[bytes] = deque()
        self.memory = memoryview(b"")
        self._path = path
        self._socket = socket.create_server(str(path), family=socket.AF_UNIX)
        self._connected = False
        self._base = 0  # of the memory, in QEMU
        # By the ring's number: 0 receives and 1 sends.
        self._rings: dict[int, _Ring] = {}
        self._kicks: dict[int, int] = {}
        self._calls: dict[int, int] = {}

    def qemu_arguments(self, mac: str) -> list[str]:
        # Without KVM, QEMU 7.2 crashes if a vhost-user device has MSI-X vectors.
        options = f"mac={mac},vectors=0,rx_queue_size={_SLOTS},tx_queue_size={_SLOTS}"
        return [
            *("-object", f"memory-backend-memfd,id=memory,size={MEMORY},share=on"),
            *("-machine", "memory-backend=memory"),
            *("-chardev", f"socket,id=card,path={self._path}"),
            *("-netdev", "vhost-user,id=link,chardev=card"),
            *("-device", f"virtio-net-pci,romfile=,netdev=link,{options}"),
        ]

    def descriptors(self) -> list[int]:
        """Each must be given to attend() when it is readable."""
        return [self._socket.fileno(), *self._kicks.values()]

    def attend(self, descriptor: int) -> None:
        """Raises EOFError once the guest has stopped."""
        if descriptor != self._socket.fileno():
            os.eventfd_read(descriptor)
        elif self._connected:
            self._answer()
        else:
            with self._socket as listener:
                self._socket, self._connected = listener.accept()[0], True

    def _answer(self) -> None:
        head, descriptors, _, _ = socket.recv_fds(self._socket, 12, 8)
        if not head:
            raise EOFError
        request, _, size = struct.unpack("3I", head)
        body = self._socket.recv(size, socket.MSG_WAITALL) if size else b""
        match request:
            case _Request.GET_FEATURES | _Request.GET_PROTOCOL_FEATURES:
                features = _FEATURES if request == _Request.GET_FEATURES else 0
                self._socket.sendall(struct.pack("=3IQ", request, _REPLY, 8, features))
            case _Request.SET_MEM_TABLE:
                self._base = struct.unpack_from("Q", body, 24)[0]
                self.memory = memoryview(mmap.mmap(descriptors[0], MEMORY))
            case _Request.SET_VRING_ADDR:
                places = (address - self._base for address in struct.unpack_from("3Q", body, 8))
                self._rings[body[0]] = _Ring(self.memory, *places)
            case _Request.GET_VRING_BASE:
                taken = self._rings.pop(body[0]).taken % 65536
                self._socket.sendall(struct.pack("5I", request, _REPLY, 8, body[0], taken))
            case _Request.SET_VRING_KICK:
                self._kicks[body[0]] = descriptors.pop()
            case _Request.SET_VRING_CALL if descriptors:
                self._calls[body[0]] = descriptors.pop()
        for descriptor in descriptors:
            os.close(descriptor)

    def has_work(self) -> bool:
        if len(self._rings) < 2:
            return False
        sending = self._rings[1]
        return bool(sending.waiting() or not sending.is_finished() or self._room())

    def _finish(self, number: int) -> None:
        if self._rings[number].finish():
            os.eventfd_write(self._calls[number], 1)

    def collect(self) -> list[bytes]:
        """The frames that the guest has sent. Their buffers stay taken until complete()."""
        ring, frames = self._rings[1], []
        for position in ring.waiting():
            frames.append(b"".join(self.memory[a : a + size] for a, size in ring.pieces(position)))
            ring.take()
        return frames

    def complete(self) -> None:
        self._finish(1)

    def _room(self) -> list[tuple[int, int]]:
        """The buffers for the next arriving frame, if there is one and it fits."""
        ring, buffers, room = self._rings[0], [], 0
        for position in ring.waiting() if self.arriving else ():
            buffers.append(next(ring.pieces(position)))
            room += buffers[-1][1]
            if room >= len(self.arriving[0]):
                return buffers
        return []

    def stage(self) -> list[bytes]:
        """Copies in all arriving frames that fit, and returns them. The guest sees none yet."""
        frames = []
        while buffers := self._room():
            frames.append(self.arriving.popleft())
            rest = memoryview(bytearray(frames[-1]))
            struct.pack_into("H", rest, HEADER - 2, len(buffers))
            for address, size in buffers:
                piece, rest = rest[:size], rest[size:]
                self.memory[address : address + len(piece)] = piece
                self._rings[0].take(len(piece))
        return frames

    def deliver(self) -> None:
        """What was staged, with one interrupt."""
        self._finish(0)
