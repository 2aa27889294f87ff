# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A policy learnt from PostgreSQL runs it again."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.command import wait_until
from harness.policies import learn_and_enforce

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
ADDRESS = "10.244.0.42"
WORK = [
    "create table numbers as select generate_series(1, 2000) as n",
    "create index on numbers (n)",
    "vacuum numbers",
    "checkpoint",
    "select sum(n) from numbers",
    "drop table numbers",
]


def ask(*statements):
    command = [PROGRAMS / "psql", "-XAtq", "-vON_ERROR_STOP=1", "-h", ADDRESS, "-Unobody"]
    command += ["postgres", *(f"--command={statement}" for statement in statements)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def use():
    wait_until(lambda: ask("select 1").stdout, seconds=300)
    done = ask(*WORK)
    assert (done.stdout, done.stderr) == ("2001000\n", "")


def test_what_postgresql_did_is_enough_to_run_it_again_and_no_more(node):
    with tempfile.TemporaryDirectory(dir="/run") as name:
        folder, data = Path(name), Path(name) / "data"
        shutil.chown(folder, "nobody")
        initdb = [PROGRAMS / "initdb", "--no-sync", "--no-locale", "-A", "trust", data]
        subprocess.run(initdb, user="nobody", cwd="/", check=True, stdout=subprocess.DEVNULL)
        (data / "pg_hba.conf").write_text("host all all samenet trust\n")
        options = ["--user=nobody", f"--ip={ADDRESS}"]
        command = [PROGRAMS / "postgres", "-D", data, "-h", "*", "-k", data]
        with learn_and_enforce("database", folder, options, command, use) as policy:
            assert "Permission denied" in ask("select pg_read_file('/etc/debian_version')").stderr
            assert "Permission denied" in ask("copy (select 1) to '/tmp/stolen'").stderr
            assert ask("copy (select 1) to program 'cat'").returncode
        assert f"- {{path: {data}, access: [read, write]}}\n" in policy
        assert "egress: []\n" in policy
