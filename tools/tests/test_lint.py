# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""tools/lint finds a planted mistake with each of its quick linters."""

import pytest

TAG = "SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause"


@pytest.mark.parametrize(
    ("linter", "name", "text"),
    [
        ("spdx", "a.c", "// SPDX-License-Identifier: GPL-2.0\n"),
        ("clang-format", "a.c", f"// {TAG}\nint  x;\n"),
        ("shellcheck", "a", f"#!/bin/sh\n# {TAG}\nrm $1\n"),
        ("ruff", "test_a.py", f"# {TAG}\nimport os\n"),
        ("mypy", "a.py", f"# {TAG}\ndef f(x):\n    return x\n"),
    ],
)
def test_a_mistake_fails_its_linter_alone(checkout, linter, name, text):
    checkout.write(name, text)
    lines = checkout.run("tools/lint", "--quick", name, status=1).stdout.splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("not ok")] == [linter]


def test_fix_formats_only_the_named_files(checkout):
    for name in ("a.c", "b.c"):
        checkout.write(name, f"// {TAG}\nint  x;\n")
    checkout.run("tools/lint", "--quick", "--fix", "a.c")
    assert checkout.read("a.c").endswith("int x;\n")
    assert checkout.read("b.c").endswith("int  x;\n")
