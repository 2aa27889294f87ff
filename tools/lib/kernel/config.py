# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Profiles: the kernel configurations that the project builds."""

import gzip
import lzma
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from lib.cache import CHECKOUT
from lib.report import ToolError

CONFIGS = CHECKOUT / "kernel/configs"
DEBIAN_CONFIG = Path("/usr/src/linux-config-6.12/config.amd64_none_amd64.xz")

BOOTABLE = ("default", "debug", "no-hooks", "baseline", "no-ipv6")
PROFILES = (*BOOTABLE, "arm64", "debian")

_KEY_FILES = (
    "CONFIG_MODULE_SIG_KEY",
    "CONFIG_SYSTEM_TRUSTED_KEYS",
    "CONFIG_SYSTEM_REVOCATION_KEYS",
)

# Values by option name. "n" is off.
Options = dict[str, str]


@dataclass(frozen=True)
class Profile:
    name: str
    wanted: Options
    # A complete configuration to start from, in place of tinyconfig.
    base: bytes | None = None
    arch: str = "x86_64"


def parse(text: str, origin: Path) -> Options:
    options = {}
    for number, raw in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        line = raw.strip()
        if match := re.fullmatch(r"(CONFIG_\w+)=(.+)", line):
            options[match[1]] = match[2]
        elif match := re.fullmatch(r"# (CONFIG_\w+) is not set", line):
            options[match[1]] = "n"
        elif line and not line.startswith("#"):
            raise ToolError(f"{origin}:{number}: expected CONFIG_NAME=VALUE, found {line[:60]!r}")
    return options


def render(options: Options) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in options.items()
    )


def read(*paths: Path) -> Options:
    """Merge fragments. Later ones win."""
    return {
        name: value
        for path in paths
        for name, value in parse(path.read_text(errors="replace"), path).items()
    }


def our_options() -> Options:
    """The options that the patches add."""
    return read(*sorted(CONFIGS.glob("options/*.config")))


def _read_complete(path: Path) -> Options:
    """Read a whole configuration, which may be compressed as /proc/config.gz is."""
    opener = {".gz": gzip.decompress, ".xz": lzma.decompress}.get(path.suffix, bytes)
    try:
        options = parse(opener(path.read_bytes()).decode(), path)
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise ToolError(f"cannot read the kernel configuration {path}: {error}") from error
    if options.get("CONFIG_X86_64") != "y":
        raise ToolError(f"{path} is not a complete x86-64 configuration: it lacks CONFIG_X86_64=y")
    return options


def for_host(name: str, path: Path) -> Profile:
    """A real machine's configuration, with our options and what they need."""
    base = _read_complete(path)
    # A distribution's configuration names key files that only the distribution has.
    for option in _KEY_FILES:
        if not base.get(option, "").startswith(('"/', '"pkcs11:')):
            base.pop(option, None)
    return Profile(name, read(CONFIGS / "host.config") | our_options(), render(base).encode())


def profile(name: str) -> Profile:
    guest = read(CONFIGS / "guest.config", CONFIGS / "x86.config")
    match name:
        case "default":
            return Profile(name, guest | our_options())
        case "no-hooks":
            hooks = read(CONFIGS / "options/syscall-hooks.config")
            return Profile(name, guest | our_options() | dict.fromkeys(hooks, "n"))
        case "baseline":
            return Profile(name, guest | dict.fromkeys(our_options(), "n"))
        case "debug":
            return Profile(name, guest | our_options() | read(CONFIGS / "debug.config"))
        case "no-ipv6":
            without = {option: "n" for option in guest if "IPV6" in option}
            # nftables' "inet" family is both families at once.
            without |= {"CONFIG_NF_TABLES_INET": "n", "CONFIG_NFT_FIB_INET": "n"}
            without["CONFIG_NF_TABLES_IPV4"] = "y"
            return Profile(name, guest | our_options() | without)
        case "arm64":
            wanted = read(CONFIGS / "guest.config", CONFIGS / "arm64.config") | our_options()
            return Profile(name, wanted, arch="arm64")
        case "debian":
            return for_host(name, DEBIAN_CONFIG)
    raise ToolError(f"no profile {name!r}: choose from {', '.join(PROFILES)}")
