# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A private Ethernet between guests. Its frames pass through here, to be seen or to be lost."""

import contextlib
import queue
import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from lib.lab.etcd import GUEST_ADDRESS, Etcd

CLUSTER_PORT = 8473
VXLAN_PORT = 4789  # the usual one, for overlays other than netiso's
_FIRST_HOST = 200
_ETHERNET = 14
_UDP_AND_VXLAN = 16


@dataclass(frozen=True)
class Packet:
    source: IPv4Address | IPv6Address
    destination: IPv4Address | IPv6Address
    protocol: int
    ports: tuple[int, ...]  # none for a later fragment
    frame: bytes
    body: bytes  # what follows the IP header, without the frame's padding

    @property
    def kind(self) -> str:
        """What netiso uses it for, as far as the wire shows."""
        if self.protocol == socket.IPPROTO_ICMPV6 or self.destination.is_multicast:
            return "other"
        if not {self.source, self.destination} <= _NODES:
            return "direct"
        if self.protocol == socket.IPPROTO_UDP and {CLUSTER_PORT, VXLAN_PORT} & {*self.ports[1:]}:
            return "vxlan"
        if CLUSTER_PORT in self.ports:
            return "other"
        return "plain" if self.ports else "fragment"

    @property
    def stream_bytes(self) -> int:
        """How much of a TCP stream it carries, in a tunnel or not."""
        if self.kind == "vxlan":
            inner = parse(self.body[_UDP_AND_VXLAN:])
            return inner.stream_bytes if inner else 0
        if self.protocol != socket.IPPROTO_TCP or not self.ports:
            return 0
        return len(self.body) - (self.body[12] >> 4) * 4


def parse(frame: bytes) -> Packet | None:
    ip = frame[_ETHERNET:]
    if frame[12:_ETHERNET] == b"\x08\x00":
        ends, protocol = (ip[12:16], ip[16:20]), ip[9]
        rest = ip[(ip[0] & 15) * 4 : int.from_bytes(ip[2:4])]
        if int.from_bytes(ip[6:8]) & 0x1FFF:
            rest = b""
    elif frame[12:_ETHERNET] == b"\x86\xdd":
        ends, protocol, rest = (ip[8:24], ip[24:40]), ip[6], ip[40:]
    else:
        return None
    ported = rest and protocol in (socket.IPPROTO_TCP, socket.IPPROTO_UDP)
    ports = (int.from_bytes(rest[:2]), int.from_bytes(rest[2:4])) if ported else ()
    return Packet(ip_address(ends[0]), ip_address(ends[1]), protocol, ports, frame, rest)


def addresses(number: int) -> tuple[str, str]:
    """Those of guest 0 or 1."""
    return f"192.0.2.{_FIRST_HOST + number}", f"2001:db8::{_FIRST_HOST + number:x}"


_NODES = {ip_address(address) for number in (0, 1) for address in addresses(number)}


def mac(number: int) -> str:
    return f"52:54:00:00:00:0{number + 1}"


def store_arguments(etcd: Etcd) -> list[str]:
    """QEMU's, for a card that leads to etcd and nowhere else."""
    forward = f"tcp:{GUEST_ADDRESS}:2379-cmd:busybox nc 127.0.0.1 {etcd.port}"
    return [
        *("-netdev", f"user,id=store,restrict=on,ipv6=off,guestfwd={forward}"),
        *("-device", "virtio-net-pci,romfile=,netdev=store"),
    ]


def boot_script(number: int) -> str:
    ipv4, ipv6 = addresses(number)
    return f"""
        hostname node{number + 1}
        ip link set eth0 up
        ip address add {ipv4}/24 dev eth0
        ip address add {ipv6}/64 dev eth0 nodad
        ip link set eth1 up
        ip address add 10.0.2.15/24 dev eth1
    """


class Link:
    """Joins guests 0 and 1, either of which may boot again."""

    def __init__(self, folder: Path) -> None:
        self.loses: Callable[[Packet], bool] = lambda _: False
        self._folder = folder
        self._captures: list[list[Packet]] = []
        self._ports = [socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in range(2)]
        for number, port in enumerate(self._ports):
            port.bind(str(folder / f"port{number}"))
            port.settimeout(1)
        self._frames: queue.SimpleQueue[tuple[bytes, int]] = queue.SimpleQueue()
        for task in self._collect, self._relay:
            threading.Thread(target=task, daemon=True).start()

    def qemu_arguments(self, number: int, etcd: Etcd) -> list[str]:
        """eth0 is on the link. eth1 leads to etcd."""
        near, far = self._folder / f"guest{number}", self._folder / f"port{number}"
        near.unlink(missing_ok=True)
        ends = f"local.type=unix,local.path={near},remote.type=unix,remote.path={far}"
        return [
            *("-netdev", f"dgram,id=link,{ends}"),
            *("-device", f"virtio-net-pci,romfile=,netdev=link,mac={mac(number)}"),
            *store_arguments(etcd),
        ]

    @contextlib.contextmanager
    def capture(self) -> Iterator[list[Packet]]:
        """The IP packets that cross the link meanwhile."""
        packets: list[Packet] = []
        self._captures = [*self._captures, packets]
        try:
            yield packets
        finally:
            self._captures = [other for other in self._captures if other is not packets]

    def send(self, number: int, frame: bytes) -> None:
        """To a guest, unless it is not running."""
        with contextlib.suppress(OSError):
            self._ports[number].sendto(frame, str(self._folder / f"guest{number}"))

    def _collect(self) -> None:
        """At once, since QEMU spins while its port is full."""
        selector = selectors.DefaultSelector()
        for number, port in enumerate(self._ports):
            selector.register(port, selectors.EVENT_READ, number)
        while True:
            for key, _ in selector.select():
                self._frames.put((self._ports[key.data].recv(65536), 1 - key.data))

    def _relay(self) -> None:
        while True:
            frame, receiver = self._frames.get()
            if packet := parse(frame):
                if self.loses(packet):
                    continue
                for capture in self._captures:
                    capture.append(packet)
            self.send(receiver, frame)
