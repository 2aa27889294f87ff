# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What happens when one of the node's maps is full."""

import contextlib
import ctypes
import json
import os
import subprocess

import pytest
from harness.command import PINS, failure, holdings, netiso

libbpf = ctypes.CDLL("libbpf.so.1")
FIRST_FILLER = 0x7F000000


@contextlib.contextmanager
def filled(name):
    """Fills a hash map with zeros, under keys that no pod has."""
    path = PINS / "maps" / name
    shape = json.loads(subprocess.check_output(["bpftool", "-j", "map", "show", "pinned", path]))
    room, key_size = shape["max_entries"], shape["bytes_key"]
    keys = b"".join((FIRST_FILLER + n).to_bytes(key_size, "little") for n in range(room))
    count = ctypes.c_uint32(room)
    fd = libbpf.bpf_obj_get(bytes(path))
    values = bytes(room * shape["bytes_value"])
    libbpf.bpf_map_update_batch(fd, keys, values, ctypes.byref(count), None)
    try:
        yield room
    finally:
        assert libbpf.bpf_map_delete_batch(fd, keys, ctypes.byref(count), None) == 0
        os.close(fd)


@pytest.mark.parametrize("name", ["pods", "members"])
def test_a_full_map_refuses_the_pod_and_names_the_limit(pods, name, tmp_path):
    before = holdings()
    with filled(name) as room:
        assert f"limit of {room} pods" in failure("run", "--", "touch", tmp_path / "ran")
        assert holdings() == before
        assert netiso("exec", "a", "--", "hostname") == "a\n"
    assert not (tmp_path / "ran").exists()
    netiso("run", "--", "true")


def test_too_many_addresses_that_are_their_own_backing_have_their_own_message(no_node):
    netiso("up", "--backing-cidr=none")
    before = holdings()
    with filled("self_backed") as room:
        assert f"limit of {room} addresses" in failure("run", "--tenant=red", "true")
        assert holdings() == before
    netiso("run", "--tenant=red", "true")
