# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""These run on the host, as `tools/test kubernetes`, and start a guest of their own."""

import subprocess

import pytest
from control_plane import ControlPlane, eventually, install
from machine import NAME, Machine

from lib.cache import CHECKOUT
from lib.userspace import BIN

MANIFEST = CHECKOUT / "examples/netiso/kubernetes/netiso.yaml"


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    install()
    plane = ControlPlane(tmp_path_factory.mktemp("plane"))
    try:
        plane.start()
        yield plane
    finally:
        plane.stop()


@pytest.fixture(scope="session")
def machine(tmp_path_factory, plane):
    machine = Machine(tmp_path_factory.mktemp("machine"), plane)
    try:
        machine.start()
        yield machine
    finally:
        machine.stop()


@pytest.fixture(scope="session")
def installed(tmp_path_factory, plane, machine):
    """The node once netiso is on it, put there as a user would."""
    image = tmp_path_factory.mktemp("image") / "netiso.tar"
    subprocess.run([BIN / "netiso-image", image], check=True)
    machine.import_image(image)
    plane.kubectl("apply", "-f", MANIFEST)
    try:
        eventually(lambda: NAME in plane.kubectl("get", "nodes", "-l", "netiso/ready=true"), 1200)
    except AssertionError:
        print(machine.logs())
        raise
    return machine
