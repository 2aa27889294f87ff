# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The pinned Python tools of requirements.txt, in a virtual environment in the cache."""

import sys
from pathlib import Path

from lib.cache import CACHE, CHECKOUT, digest, locked
from lib.report import capture, say


def ensure() -> Path:
    """Return the folder of its programs."""
    requirements = CHECKOUT / "tools/requirements.txt"
    home = CACHE / "venvs" / digest(requirements.read_bytes(), sys.version)
    with locked(home, "installing Python tools"):
        if not (home / "complete").exists():
            say("installing Python tools")
            capture([sys.executable, "-m", "venv", "--clear", home])
            capture([home / "bin/pip", "install", "--requirement", requirements])
            (home / "complete").touch()
    return home / "bin"
