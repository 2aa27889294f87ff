# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The reference pages say what the headers do."""

import re
import subprocess
from pathlib import Path

TOP = Path(__file__).parents[2]


def test_the_hook_reference_is_current():
    page = subprocess.check_output([TOP / "tools/hook-reference", "--print"], text=True)
    assert (TOP / "docs/hook-reference.md").read_text() == page, "run tools/hook-reference"


def test_the_header_reference_has_every_public_name_and_no_other():
    name = re.compile(r"\b(?:syscallbpf|SYSCALLBPF|bpf_syscall)_\w+\b(?<!_H)")
    code = "".join(path.read_text() for path in TOP.glob("bpf-headers/syscallbpf/*.h"))
    page = (TOP / "docs/bpf-headers.md").read_text()
    assert set(name.findall(page)) - {"syscallbpf_add_bpf"} == set(name.findall(code))
