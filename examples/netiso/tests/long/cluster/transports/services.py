# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""nginx and PostgreSQL in the pods of a node."""

import contextlib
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


def start(node, server):
    folder = f"/run/sites/{server.name}"
    node.shell(f"mkdir -p {folder}; cp -a /run/database {folder}/data; chown nobody {folder}")
    node.host.quietly(write, f"{folder}/nginx", NGINX.format(folder=folder, tenant=server.name))
    node.shell(f"""
        exec </dev/null >{folder}/log 2>&1
        netiso exec {server.name} -- nginx -c {folder}/nginx -e stderr
        netiso exec --user nobody {server.name} -- {POSTGRESQL}/postgres -D {folder}/data -h '*' \
            -k '' -c fsync=off -c shared_buffers=1MB -c autovacuum=off \
            -c cluster_name={server.name} &
    """)
    eventually(lambda: "ready to accept" in node.run("cat", f"{folder}/log"))


@contextlib.contextmanager
def running(node, servers):
    node.shell(f"""
        install -d -o nobody /run/database; cd /
        setpriv --reuid nobody {POSTGRESQL}/initdb --no-sync --no-locale -A trust \
            --wal-segsize 1 /run/database
        echo 'host all all all trust' >/run/database/pg_hba.conf
    """)
    for server in servers:
        start(node, server)
    yield
    node.shell("""
        kill -QUIT $(head -qn1 /run/sites/*/pid /run/sites/*/data/postmaster.pid)
    """)
