# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The patches under configurations that no other suite builds, the quickest tests first."""

import re
import subprocess
from pathlib import Path

import pytest

from lib.cache import CHECKOUT
from lib.kernel import series, source


def kernel(*arguments):
    command = [CHECKOUT / "tools/kernel", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def make(profile, *targets):
    """Warnings are errors. Debian's build is never linked, so it needs no debug information."""
    flags = ["KCFLAGS=-g0"] if profile == "debian" else []
    kernel("--profile", profile, "make", "W=e", *flags, *targets)


def sources_in(profile):
    vmlinux = Path(kernel("--profile", profile)).with_name("vmlinux")
    strings = subprocess.check_output(["readelf", "-p", ".debug_str", vmlinux]).decode("latin-1")
    return set(re.findall(r" \.\./(\S+\.c)$", strings, re.MULTILINE))


@pytest.mark.parametrize("profile", ["no-ipv6", "arm64", "debian"])
def test_the_sources_that_we_change_compile(profile):
    changed = {name for name in series.patched_files(source.current()) if name.endswith(".c")}
    # make compiles a file that it is given even if the configuration leaves it out.
    in_guest = changed & sources_in("default")
    arm64 = {name for name in changed if name.startswith("arch/arm64/")}
    names = {
        "no-ipv6": {name for name in in_guest if not name.startswith("net/ipv6/")},
        "arm64": {name for name in in_guest if not name.startswith("arch/x86/")} | arm64,
        "debian": changed - arm64,
    }[profile]
    assert "net/socket.c" in names
    make(profile, *sorted(name.removesuffix(".c") + ".o" for name in names))


def test_with_the_options_off_none_of_our_sources_is_linked():
    ours = series.new_files(source.current()).keys()
    assert ours & sources_in("default")
    assert not ours & sources_in("baseline")


@pytest.mark.parametrize("profile", ["no-ipv6", "arm64"])
def test_the_kernel_links(profile):
    make(profile, "vmlinux")


def test_net_and_bpf_compile_under_debians_configuration():
    make("debian", "net/", "kernel/bpf/")
