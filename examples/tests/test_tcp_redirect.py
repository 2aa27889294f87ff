# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class OwnPort(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n%d" % self.server.server_port)


class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6


@pytest.fixture(scope="module")
def port():
    """A server on every address of the guest, which has only lo."""
    with Server(("::", 0), OwnPort) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def python(hooked, port):
    def run(script):
        settings = {"from": "127.0.0.2:81", "to": f"127.0.0.1:{port}"}
        return hooked(sys.executable, "-Sc", f"from socket import *\n{script}", settings=settings)

    return run


@pytest.mark.parametrize(("dialled", "real"), [("127.0.0.2", "127.0.0.1"), ("[::1]", "[::1]")])
def test_curl_reaches_the_other_address(hooked, port, dialled, real):
    settings = {"from": f"{dialled}:81", "to": f"{real}:{port}"}
    assert hooked("curl", "-sS", f"http://{dialled}:81/", settings=settings) == str(port)


def test_a_link_local_target_keeps_its_scope(hooked, port):
    subprocess.run(["ip", "address", "replace", "fe80::1/64", "dev", "lo", "nodad"], check=True)
    settings = {"from": "[::1]:81", "to": f"[fe80::1%{socket.if_nametoindex('lo')}]:{port}"}
    assert hooked("curl", "-sS", "http://[::1]:81/", settings=settings) == str(port)


def test_getpeername_shows_the_address_dialled_on_every_road(python):
    script = """
plain, mapped, fast = socket(), socket(AF_INET6), socket()
plain.connect(("127.0.0.2", 81))
mapped.connect(("::ffff:127.0.0.2", 81))
fast.sendto(b"GET", MSG_FASTOPEN, ("127.0.0.2", 81))
print(*plain.getpeername(), *mapped.getpeername()[:2], *fast.getpeername())
"""
    assert python(script) == "127.0.0.2 81 ::ffff:127.0.0.2 81 127.0.0.2 81"


def test_other_ports_and_udp_are_left_alone(python):
    script = """
server, client = socket(AF_INET, SOCK_DGRAM), socket(AF_INET, SOCK_DGRAM)
server.bind(("127.0.0.2", 81))
client.connect(("127.0.0.2", 81))
client.send(b"udp")
print(server.recv(9).decode(), socket().connect_ex(("127.0.0.2", 82)))
"""
    assert python(script) == "udp 111"


def test_the_name_shown_follows_the_connection_that_the_socket_has(python, port):
    script = f"""
import ctypes
s = socket()
s.connect(("127.0.0.2", 81))
s.connect_ex(("127.0.0.3", {port}))
print(*s.getpeername())
assert ctypes.CDLL(None).connect(s.fileno(), bytes(16), 16) == 0  # AF_UNSPEC disconnects
s.connect(("127.0.0.1", {port}))
print(*s.getpeername())
"""
    assert python(script) == f"127.0.0.2 81\n127.0.0.1 {port}"


def test_a_udp_wildcard_is_left_for_linux_to_resolve(hooked, port):
    script = """
from socket import *
s = socket(AF_INET, SOCK_DGRAM)
s.bind(("127.255.255.255", 0))
s.connect(("0.0.0.0", 81))
print(*s.getpeername())
"""
    command = [sys.executable, "-Sc", script]
    settings = {"from": "127.0.0.2:81", "to": f"127.0.0.1:{port}"}
    assert (
        hooked(*command, settings=settings) == subprocess.check_output(command, text=True).strip()
    )
