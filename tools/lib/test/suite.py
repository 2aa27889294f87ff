# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Suites: one file each in tools/suites/, whose keys are the fields of Suite."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path

from lib.cache import CHECKOUT
from lib.kernel import config
from lib.report import ToolError

SUITES = CHECKOUT / "tools/suites"


@dataclass(frozen=True)
class Suite:
    name: str
    summary: str = ""
    # A shell command that prints TAP. It starts at the top of the checkout.
    command: str = ""
    # In place of a command: run every suite marked `selftest` on this suite's kernel.
    runs_selftests: bool = False
    selftest: bool = False
    guest: bool = False
    # Runs only when it is named.
    long: bool = False
    timeout: int = 600
    # A group of tools/packages.txt to install first.
    packages: str = ""
    profile: str = "default"
    cpus: int = 2
    parallel: bool = False
    memory: str = "2G"


def read(path: Path) -> Suite:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ToolError(f"{path}: {error}") from error
    types = {field.name: type(field.default) for field in fields(Suite)[1:]}
    for key, value in settings.items():
        if key not in types:
            raise ToolError(f"{path}: unknown key {key!r} (the keys are {', '.join(types)})")
        if type(value) is not types[key]:
            raise ToolError(f"{path}: {key} must be of type {types[key].__name__}")
    suite = Suite(path.stem, **settings)
    if bool(suite.command) == suite.runs_selftests:
        raise ToolError(f"{path}: give either command or runs_selftests")
    if suite.profile not in config.BOOTABLE:
        raise ToolError(f"{path}: profile must be one of {', '.join(config.BOOTABLE)}")
    return suite


def load() -> dict[str, Suite]:
    """All suites, in the order that finds mistakes soonest: lint, host, guest."""
    suites = [read(path) for path in SUITES.glob("*.toml")]
    suites.sort(key=lambda suite: (suite.name != "lint", suite.guest, suite.name))
    return {suite.name: suite for suite in suites}
