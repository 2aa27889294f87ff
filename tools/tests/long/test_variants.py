# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The patches under configurations that no other suite builds. W=e makes warnings errors."""

import subprocess
from pathlib import Path

import pytest

from lib.cache import CHECKOUT
from lib.kernel import config, series, source


def kernel(*arguments):
    command = [CHECKOUT / "tools/kernel", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def test_with_the_options_off_none_of_our_sources_is_linked():
    def linked(profile):
        vmlinux = Path(kernel("--profile", profile)).with_name("vmlinux")
        # Each compiled source has its name in the debug strings.
        strings = subprocess.check_output(["readelf", "-p", ".debug_str", vmlinux])
        return {name for name in ours if f"/{name}\n".encode() in strings}

    ours = {name for name in series.new_files(source.current()) if name.endswith(".c")}
    assert linked("default")
    assert not linked("baseline")


@pytest.mark.parametrize("profile", ["no-ipv6", "arm64"])
def test_the_kernel_links_with_our_options_on(profile):
    options = config.read(Path(kernel("--profile", profile, "config")))
    assert config.our_options().items() <= options.items()
    kernel("--profile", profile, "make", "W=e", "vmlinux")


def test_net_and_bpf_compile_under_debians_configuration():
    # Debug information is most of the time and disk that this takes, and finds no mistake.
    kernel("--profile", "debian", "make", "W=e", "KCFLAGS=-g0", "net/", "kernel/bpf/")
