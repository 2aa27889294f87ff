# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""DNS messages, and what they open to a pod with a policy."""

import socket
import struct

A, CNAME = 1, 5


def is_open(pod, address, port=80):
    """Asks with a datagram, which needs nobody at the address."""
    return pod.quietly(lambda: socket.socket(2, 2).sendto(b"x", (address, port))) != "EPERM"


def wire(name):
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


def message(name, *records, ident=7, flags=None):
    """A query, or with records an answer."""
    flags = flags if flags is not None else 0x8180 if records else 0x0100
    text = struct.pack("!6H", ident, flags, 1, len(records), 0, 0) + wire(name) + b"\0\1\0\1"
    for owner, kind, value in records:
        data = socket.inet_aton(value) if kind == A else wire(value)
        text += wire(owner) + struct.pack("!HHIH", kind, 1, 600, len(data)) + data
    return text


def framed(text):
    return struct.pack("!H", len(text)) + text
