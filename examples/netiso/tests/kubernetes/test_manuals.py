# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The man pages, against what the programs take."""

import re
import subprocess
from pathlib import Path

import pytest

NETISO = Path(__file__).parents[2]


def page(name):
    return (NETISO / "man" / name).read_text().replace("\\-", "-")


@pytest.mark.parametrize("name", sorted(path.name for path in NETISO.glob("man/*")))
def test_a_man_page_formats_without_a_warning_and_names_its_subject(name):
    source = page(name)
    if link := re.search(r"^\.so man1/(.*)", source, re.M):
        name, source = link[1], page(link[1])
    groff = ["groff", "-man", "-ww", "-z", NETISO / "man" / name]
    assert subprocess.run(groff, capture_output=True, check=True).stderr == b""
    assert name.rpartition(".")[0] in source.partition(".SH NAME")[2].splitlines()[1]


@pytest.mark.parametrize("program", ["netiso", "netiso-image"])
def test_each_option_is_in_the_man_page(program):
    options = set(re.findall(r"--[\w-]+", subprocess.check_output([program, "--help"], text=True)))
    assert options
    assert [one for one in options - {"--help"} if one not in page(f"{program}.1")] == []


def test_each_annotation_is_in_the_man_page_of_netiso_runc(tmp_path):
    (tmp_path / "config.json").write_text('{"annotations": {"netiso.unknown": ""}}')
    hook = ["netiso-runc", "netiso-hook"]
    state = f'{{"bundle": "{tmp_path}"}}'
    refusal = subprocess.run(hook, input=state, capture_output=True, text=True, check=False).stderr
    keys = re.split(", | and ", refusal.partition("netiso.* has ")[2].strip())
    assert "tenant" in keys
    assert [key for key in keys if f"netiso.{key}" not in page("netiso-runc.1")] == []
