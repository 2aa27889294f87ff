# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import subprocess
from pathlib import Path

import pytest

BUILT = Path(__file__).parents[2] / "build/examples"


@pytest.fixture
def bpf_object(request):
    """The object of the example that the test file is named after."""
    name = request.path.stem.removeprefix("test_").replace("_", "-")
    return BUILT / name / f"{name}.bpf.o"


@pytest.fixture
def hooked(bpf_object):
    """Runs a command under the example, with settings, and returns its output."""

    def run(*command, settings=None):
        options = [f"--set={name}={value}" for name, value in (settings or {}).items()]
        argv = ["syscallbpf", "run", *options, bpf_object, "--", *command]
        return subprocess.check_output(argv, text=True, timeout=120).strip()

    return run
