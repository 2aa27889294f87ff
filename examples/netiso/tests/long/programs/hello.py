# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""hello.c, in Python."""

import fcntl
import socket

SIOCGIFADDR = 0x8915

with socket.create_server(("", 7000)) as server:
    for _, name in socket.if_nameindex():
        answer = fcntl.ioctl(server, SIOCGIFADDR, name.encode().ljust(40, b"\0"))
        print(name, socket.inet_ntoa(answer[20:24]))
    print("ready", flush=True)
    client, (address, _) = server.accept()
    client.send(address.encode())
