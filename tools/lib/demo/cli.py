# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Build everything, boot the patched kernel, and show uname-spoof and netiso at work."""

import argparse
import os
import sys
from pathlib import Path

from lib import packages, userspace
from lib.cache import CHECKOUT
from lib.demo import cluster, scenes
from lib.demo.stage import Stage
from lib.kernel import image, source
from lib.report import ToolError, say
from lib.vm import guest
from lib.vm.qemu import Machine


def _show(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _play() -> None:
    stage = Stage()
    scenes.spoof_uname(stage)
    scenes.share_port_80(stage)
    print("\nEvery result above was checked. For a shell on this kernel, run tools/vm.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/demo", description=__doc__)
    parser.add_argument(
        "--source", type=Path, metavar="TARBALL|DIR", help="the Linux source, if not Debian's"
    )
    parser.add_argument("scene", nargs="?", choices=["cluster"], help="show netiso on two guests")
    parser.add_argument("--in-guest", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.in_guest:
        _play()
        return 0

    if args.source:
        source.choose(args.source)
    os.chdir(CHECKOUT)
    # User space is first, because it is quick to fail.
    userspace.build()
    machine = Machine(image.ensure("default"))
    if args.scene:
        packages.install("etcd")
        cluster.play(machine.kernel)
        return 0
    say("booting the patched kernel in QEMU")
    command = [sys.executable, "tools", "demo", "--in-guest"]
    outcome = guest.run(machine, command, _show, _show, timeout=900)
    if outcome.trouble:
        raise ToolError(f"{outcome.trouble}. Console log:\n{outcome.console}")
    return 1 if outcome.status else 0
