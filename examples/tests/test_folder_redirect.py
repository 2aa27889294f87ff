# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import os

import pytest


@pytest.fixture
def shell(hooked, tmp_path):
    """Runs a script in which $OLD is redirected to $NEW."""
    for folder, text in {"old": "original", "older": "neighbour", "new": "moved here"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file").write_text(text)
        (tmp_path / folder / f"only-in-{folder}").touch()

    def run(script, slash=""):
        old, new = tmp_path / "old", tmp_path / "new"
        settings = {"from": f"{old}{slash}", "to": f"{new}{slash}"}
        return hooked("env", f"OLD={old}", f"NEW={new}", "sh", "-ec", script, settings=settings)

    return run


@pytest.mark.parametrize("slash", ["", "/"])
def test_ls_cat_stat_and_mv_agree(shell, tmp_path, slash):
    script = "ls $OLD; stat -c %s $OLD/file; mv $OLD/file $OLD/renamed; ls $OLD; cat $OLD/renamed"
    lines = ["file", "only-in-new", "10", "only-in-new", "renamed", "moved here"]
    assert shell(script, slash).splitlines() == lines
    assert sorted(os.listdir(tmp_path / "new")) == ["only-in-new", "renamed"]
    assert sorted(os.listdir(tmp_path / "old")) == ["file", "only-in-old"]


def test_mv_carries_files_in_and_out(shell, tmp_path):
    shell("mv ${OLD}er/only-in-older $OLD; mv $OLD/only-in-new ${OLD}er")
    assert sorted(os.listdir(tmp_path / "new")) == ["file", "only-in-older"]
    assert sorted(os.listdir(tmp_path / "older")) == ["file", "only-in-new"]


def test_a_program_in_the_folder_runs_and_finds_its_files(shell, tmp_path):
    (tmp_path / "new/program").write_text("#!/bin/sh\ncat file\n")
    (tmp_path / "new/program").chmod(0o755)
    assert shell("cd $OLD; $OLD/program") == "moved here"


def test_a_folder_with_a_longer_name_is_left_alone(shell):
    assert shell("cat ${OLD}er/file") == "neighbour"


def test_a_new_link_into_the_folder_leads_to_the_same_file(shell):
    assert shell("ln -s $OLD/file ${OLD}er/link; cat ${OLD}er/link") == "moved here"
