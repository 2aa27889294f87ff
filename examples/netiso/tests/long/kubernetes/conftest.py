# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""These run on the host, as `tools/test kubernetes`, and start guests of their own."""

import json
import subprocess

import pytest
from control_plane import MANIFEST, ControlPlane, install
from machine import Machine
from workloads import Workloads

from lib.userspace import BIN


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    install()
    plane = ControlPlane(tmp_path_factory.mktemp("plane"))
    try:
        plane.start()
        yield plane
    finally:
        plane.stop()


@pytest.fixture
def store(plane, tmp_path_factory):
    """Starts the store's test program as a given node."""

    def start(node, address, *operation, ranges=("10.246.0.0/22",), token=None):
        folder = tmp_path_factory.mktemp(node)
        files = {"node": node, "namespace": "netiso", "token": token or plane.token_of(node)}
        files["server"] = f"https://127.0.0.1:{plane.port}\r\n"
        files["ca.crt"] = plane.certificate.read_text()
        for name, text in files.items():
            (folder / name).write_text(text)
        options = {"credentials": str(folder), "ranges": ranges, "node_prefix": 24}
        command = ["netiso-test-store", json.dumps(options), address, *operation]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    return start


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    path = tmp_path_factory.mktemp("image") / "netiso.tar"
    subprocess.run([BIN / "netiso-image", path], check=True)
    return path


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, plane, image):
    """One node, with netiso put on it as a user would, and the pods that the tests share."""
    machine = Machine(tmp_path_factory.mktemp("machine"), plane, 0)
    try:
        machine.start(image)
        plane.kubectl("apply", "-f", MANIFEST)
        machine.await_netiso()
        cluster = Workloads(plane, machine)
        cluster.start()
        yield cluster
    finally:
        machine.stop()
