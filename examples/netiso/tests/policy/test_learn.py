# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""netiso policy learn. The suite netiso-policy-long does the same with PostgreSQL."""

import os
import socket
import urllib.request
from socket import AF_INET, SOCK_DGRAM

from harness.command import attempt, failure, netiso, wait_until
from harness.policies import NODE, PYTHON, Guarded, learn_and_enforce

NGINX = """
daemon off;
pid {0}/nginx.pid;
error_log {0}/error.log;
events {{}}
http {{
    access_log {0}/access.log;
    server {{ listen 80; root {0}/site; location /up {{ proxy_pass http://{1}:{2}/; }} }}
}}
"""


def fetch(path):
    try:
        with urllib.request.urlopen(f"http://10.244.0.40{path}", timeout=60) as answer:
            return answer.read().decode()
    except OSError as error:
        return getattr(error, "code", None)


def test_what_nginx_did_is_enough_to_run_it_again_and_no_more(node, folder, port):
    home = folder / "nginx"
    (home / "site").mkdir(parents=True)
    for name in "index.html", "unread.html":
        (home / "site" / name).write_text(name)
    (home / "nginx.conf").write_text(NGINX.format(home, NODE[0], port))

    def use():
        assert wait_until(lambda: fetch("/")) == "index.html"
        assert fetch("/up") == 502

    command = ["nginx", "-c", home / "nginx.conf"]
    with learn_and_enforce("learner", folder, ["--ip=10.244.0.40"], command, use) as policy:
        assert fetch("/unread.html") == 403
    tail = "protocol: tcp, binary: /usr/sbin/nginx}"
    assert f"egress:\n- {{cidr: {NODE[0]}/32, ports: [{port}], {tail}\n" in policy
    assert f"ingress:\n- {{cidr: {NODE[0]}/32, ports: [80], {tail}\n" in policy
    assert "{path: /usr/sbin/nginx, access: [execute]}" in policy


def send_to_many(port):
    sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    for host in range(64, 128):
        sock.sendto(b"x", (f"10.244.5.{host}", port))


def test_names_crowds_and_generated_files_become_few_rules(peer, folder, port):
    resolver = peer.server(AF_INET, SOCK_DGRAM, (peer.ip4, 53))
    dns = {"resolvers": [peer.ip4]}
    (folder / "spool").mkdir()
    with Guarded("pupil", 41, folder, mode="alert", dns=dns, files=[]) as pod:
        client = pod.socket(AF_INET, SOCK_DGRAM)
        for name in b"used", b"idle":
            question = b"\0\1\0\0\0\0\0\0\4" + name + b"\4test\0\0\1\0\1"
            client.sendto(b"\0\7\1\0" + question, (peer.ip4, 53))
            answer = (
                b"\0\7\x81\x80\0\1\0\1" + question[4:] + b"\xc0\x0c\0\1\0\1\0\0\1\0\0\4\n\xf4\6"
            )
            resolver.sendto(answer + name[:1], resolver.recvfrom(512)[1])
            client.recv(512)
        for each in port + 1, port, port + 3:
            client.sendto(b"x", (f"10.244.6.{ord('u')}", each))
        pod(send_to_many, port)
        pod(lambda path: os.close(os.open(path, os.O_CREAT | os.O_WRONLY)), f"{folder}/spool/j-17")
    policy = netiso("policy", "learn", "pupil")
    tail = f"protocol: udp, binary: {PYTHON}}}"
    assert (
        f"egress:\n- {{cidr: 10.244.5.64/26, ports: [{port}], {tail}\n"
        f"- {{fqdn: used.test, ports: [{port}-{port + 1}, {port + 3}], {tail}\ningress: []\n"
        f"dns:\n  resolvers: [{peer.ip4}]\n  lookups:\n  - idle.test\n"
    ) in policy
    assert f"- {{path: {folder}/spool, access: [read, write]}}\n" in policy
    assert "capabilities" not in policy


def test_what_no_policy_could_allow_is_said(node, folder):
    (folder / "files.yaml").write_text("mode: alert\nfiles: []\n")
    mount = ["unshare", "-U", "--keep-caps", "-m", "true"]
    netiso("run", "--name=mounter", f"--policy={folder}/files.yaml", "--", *mount)
    done = attempt("policy", "learn", "mounter")
    assert (done.returncode, "changed a mount" in done.stderr) == (1, True)
    assert "no pod named absent has run" in failure("policy", "learn", "absent")
