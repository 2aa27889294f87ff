# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The tests run the `syscallbpf` on PATH, with the objects of the build that it belongs to."""

import shutil
import subprocess
from pathlib import Path

import pytest


class Command:
    def __init__(self):
        self.path = shutil.which("syscallbpf")
        self.build = Path(self.path).parents[1]

    def object(self, name):
        folders = ["libsyscallbpf/tests", "tools/syscallbpf/tests", f"examples/{name}"]
        paths = [self.build / folder / f"{name}.bpf.o" for folder in folders]
        return next(str(path) for path in paths if path.exists())

    def __call__(self, *args, status=0, **options):
        done = subprocess.run(
            [self.path, *map(str, args)],
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done


@pytest.fixture(scope="session")
def sbpf():
    return Command()
