# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The calls of bpf(2) that bpftool does not offer."""

import contextlib
import ctypes
import os
import struct

SYS_BPF = {"x86_64": 321, "aarch64": 280}[os.uname().machine]
LOOKUP, PROG_LOAD, OBJ_GET, PROG_TEST_RUN = 1, 5, 7, 10
LOOKUP_BATCH, UPDATE_BATCH, LINK_CREATE = 24, 26, 28


def bpf(command, layout, *fields):
    """Returns the result, and the fields as the kernel left them."""
    attributes = ctypes.create_string_buffer(struct.pack(layout, *fields), 128)
    result = ctypes.CDLL(None).syscall(SYS_BPF, command, attributes, 128)
    return result, struct.unpack_from(layout, attributes)


@contextlib.contextmanager
def pinned(path):
    name = ctypes.create_string_buffer(bytes(path))
    fd, _ = bpf(OBJ_GET, "Q", ctypes.addressof(name))
    assert fd >= 0
    try:
        yield fd
    finally:
        os.close(fd)


def run_program(path, context):
    """Runs a syscall program that must return 0."""
    buffer = ctypes.create_string_buffer(context, 256)
    with pinned(path) as fd:
        result, fields = bpf(PROG_TEST_RUN, "II32xI4xQ", fd, 0, 256, ctypes.addressof(buffer))
    assert (result, fields[1]) == (0, 0)
