# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""nginx and PostgreSQL in the pods of a node."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from guests import eventually

POSTGRESQL = Path("/usr/lib/postgresql/15/bin")
ECHO_PORT = 7
NGINX = """
user root; pid {folder}/pid; master_process off; events {{}}
http {{
    access_log off;
    server {{
        listen 80; listen [::]:80;
        return 200 "{tenant} $remote_addr $remote_port $server_addr";
    }}
}}
"""


def write(path, text):
    with open(path, "w") as file:
        file.write(text)


def start(node, server, archive):
    folder = f"/run/sites/{server.name}"
    node.shell(f"mkdir -p {folder}; tar xf {archive} -C {folder}; chown -R nobody {folder}")
    node.host.quietly(write, f"{folder}/nginx", NGINX.format(folder=folder, tenant=server.name))
    node.shell(f"""
        exec </dev/null >{folder}/log 2>&1
        netiso exec {server.name} -- nginx -c {folder}/nginx -e stderr
        netiso exec --user nobody {server.name} -- {POSTGRESQL}/postgres -D {folder}/data -h '*' \
            -k '' -c fsync=off -c shared_buffers=1MB -c autovacuum=off \
            -c cluster_name={server.name} &
    """)
    eventually(lambda: "ready to accept" in node.run("cat", f"{folder}/log"))


def make_database(archive):
    """Here, where it takes a fraction of the time that it would in a guest."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        initdb = [POSTGRESQL / "initdb", "--no-sync", "--no-locale", "-Atrust", "-Unobody"]
        user = None if os.geteuid() else "nobody"
        subprocess.run([*initdb, "--wal-segsize=1", "data"], cwd=folder, user=user, check=True)
        write(f"{folder}/data/pg_hba.conf", "host all all all trust\n")
        # Without the templates.
        subprocess.run(
            ["tar", "cf", archive, "--exclude=base/[14]", "data"], cwd=folder, check=True
        )


@contextlib.contextmanager
def running(node, servers):
    archive = node.folder / "database.tar"
    make_database(archive)
    for server in servers:
        start(node, server, archive)
    yield
    node.shell("""
        kill -QUIT $(head -qn1 /run/sites/*/pid /run/sites/*/data/postmaster.pid)
    """)
