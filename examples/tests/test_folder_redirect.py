# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import os
import subprocess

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


def test_a_new_link_keeps_its_target_and_leads_into_the_folder(shell, tmp_path):
    assert shell("ln -s $OLD/file ${OLD}er/link; cat ${OLD}er/link") == "moved here"
    assert os.readlink(tmp_path / "older/link") == f"{tmp_path}/old/file"


def test_relative_paths_and_links_enter_the_folder(shell, tmp_path):
    (tmp_path / "older/link").symlink_to("../old")
    script = "cd ${OLD}er; cat ../old/file link/file; cd ..; cat old/file; mkdir -p old/a/b"
    assert shell(script) == "moved here" * 3
    assert (tmp_path / "new/a/b").is_dir()
    assert not (tmp_path / "old/a").exists()


def test_the_folder_itself_cannot_be_removed_or_moved(shell, tmp_path):
    script = "export LC_ALL=C; rm -r $OLD 2>&1 || mv $OLD ${OLD}est 2>&1 || true"
    assert shell(script).count("Device or resource busy") == 2
    assert os.listdir(tmp_path / "new") == []
    assert sorted(os.listdir(tmp_path / "old")) == ["file", "only-in-old"]


@pytest.fixture
def apart(hooked, tmp_path):
    """Runs a script where etc/app is redirected to srv/staging, both given through a link."""
    (tmp_path / "etc/app/hidden").mkdir(parents=True)
    # Deeper than find keeps descriptors for, so that it comes back by "..".
    (tmp_path / "srv/staging/1/2/3/4/5/6").mkdir(parents=True)
    for parent in "etc", "srv":
        (tmp_path / parent / "name").write_text(parent)
    (tmp_path / "link").symlink_to(".")
    settings = {"from": f"{tmp_path}/link/etc/app", "to": f"{tmp_path}/link/etc/../srv/staging"}
    return lambda script: hooked("env", "-C", tmp_path, "sh", "-ec", script, settings=settings)


def test_find_walks_through_the_folder_under_both_names(apart):
    found = apart("find . -name 6 -o -name name -o -name hidden").split()
    deep = "1/2/3/4/5/6"
    assert sorted(found) == [
        f"./etc/app/{deep}",
        "./etc/name",
        "./srv/name",
        f"./srv/staging/{deep}",
    ]


def test_two_dots_lead_out_the_way_that_was_taken_in(apart):
    script = "cat etc/app/../name srv/staging/../name"
    script += "; (cd etc/app/1; cat ../../name); cd srv/staging; cat ../name"
    assert apart(script) == "etcsrvetcsrv"


def test_a_folder_that_is_missing_is_named(bpf_object):
    argv = ["syscallbpf", "run", "--set=from=/none/such", "--set=to=/", bpf_object, "true"]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert done.returncode == 125
    assert "/none/such: No such file or directory" in done.stderr
