# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A server and its client, which run in the guests' pods.

serve NAME PORT: in the background, answers TCP and UDP with NAME and the caller's address.
call PROTOCOL:ADDRESS:PORT:SECONDS...: prints a line for each, with the answer or "-" and the error.
"""

import os
import select
import socket
import sys


def serve(name, port):
    tcp = socket.create_server(("", int(port)), backlog=512)
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("", int(port)))
    if os.fork():
        return
    os.setsid()
    os.closerange(0, 3)
    while True:
        if select.select([tcp, udp], [], [])[0][0] is udp:
            peer = udp.recvfrom(1)[1]
            udp.sendto(f"{name} {peer[0]}".encode(), peer)
        else:
            connection, peer = tcp.accept()
            with connection:
                connection.send(f"{name} {peer[0]}".encode())


def ask(protocol, address, port, seconds):
    with socket.socket(type=socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM) as sock:
        sock.settimeout(float(seconds))
        sock.connect((address, int(port)))
        if protocol == "udp":
            sock.send(b"?")
        return sock.recv(100).decode()


def call(*targets):
    patient = True
    for target in targets:
        *where, seconds = target.split(":")
        try:
            print(ask(*where, seconds if patient else min(float(seconds), 1)))
        except OSError as error:
            print("-", error)
            # One long wait has failed the test, and more would only delay its report.
            patient &= not (isinstance(error, TimeoutError) and float(seconds) > 1)


{"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:])
