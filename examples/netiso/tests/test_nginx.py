# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Debian's nginx and curl, unmodified."""

import contextlib
import subprocess
from socket import AF_INET, AF_INET6

import pytest
from harness.command import wait_until

CONFIGURATION = """
daemon off;
user root;
pid {0}/pid;
error_log stderr;
events {{}}
http {{
    access_log {0}/access.log;
    server {{ listen 80; listen [::]:80; root {0}; }}
}}
"""


@pytest.fixture(scope="module")
def sites(shared_pods, tmp_path_factory):
    """Three servers on port 80. Maps each place to its server's folder."""
    folders = {place: tmp_path_factory.mktemp(place.name) for place in shared_pods.places}
    with contextlib.ExitStack() as stack:
        for place, folder in folders.items():
            (folder / "index.html").write_text(f"page of {place}")
            (folder / "nginx.conf").write_text(CONFIGURATION.format(folder))
            enter = [] if place is shared_pods.host else ["netiso", "exec", place.name, "--"]
            server = stack.enter_context(
                subprocess.Popen([*enter, "nginx", "-c", folder / "nginx.conf"])
            )
            stack.callback(server.terminate)
        wait_until(lambda: all((folder / "pid").exists() for folder in folders.values()))
        yield folders


def curl(place, *urls):
    status, text = place.output("curl", "--silent", "--show-error", "--write-out", "\n", *urls)
    assert status == 0, text
    return text.splitlines()


def url(place, family):
    address = place.addresses[family]
    return f"http://{address}/" if family == AF_INET else f"http://[{address}]/"


def clients(folder, marker):
    lines = (folder / "access.log").read_text().splitlines()
    return sorted(line.split()[0] for line in lines if marker in line)


def test_three_servers_share_port_80_and_log_the_real_clients(pods, sites):
    for caller in pods.places:
        targets = [(p, f) for p in pods.places if p is not caller for f in (AF_INET, AF_INET6)]
        pages = curl(caller, *(url(*target) + "?other" for target in targets))
        assert pages == [f"page of {place}" for place, _ in targets]
    for callee, folder in sites.items():
        others = [place for place in pods.places if place is not callee]
        expected = sorted(address for place in others for address in place.addresses.values())
        wait_until(lambda folder=folder: len(clients(folder, "?other")) == 4)
        assert clients(folder, "?other") == expected


def test_loopback_reaches_the_callers_own_server(pods, sites):
    for place in pods.places:
        assert curl(place, "http://127.0.0.1/", "http://[::1]/") == [f"page of {place}"] * 2


def test_all_three_are_in_one_network_namespace(pods, sites):
    pids = [(folder / "pid").read_text().strip() for folder in sites.values()]
    links = subprocess.check_output(["readlink", *(f"/proc/{p}/ns/net" for p in [*pids, "self"])])
    assert len(set(links.split())) == 1
