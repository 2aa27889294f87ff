# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A place is a process somewhere, in which a test can call its own functions.

An OSError comes back as its errno's name, and a socket as a proxy. Every call is recorded, so that
two worlds can be compared.
"""

import dis
import functools
import marshal
import os
import pickle
import select
import socket
import subprocess
import sys
import types
from pathlib import Path

PUPPET = [sys.executable, "-I", "-S", str(Path(__file__).with_name("puppet.py"))]

# For what must happen. Delivery is done before the sender's call returns, so what must not
# happen needs only a moment.
DEADLINE = 20
MOMENT = 0.01


@functools.cache
def globals_used(code):
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return names.union(*map(globals_used, inner))


class Sender(pickle.Pickler):
    def persistent_id(self, value):
        if isinstance(value, Socket):
            return "socket", value.handle
        if isinstance(value, types.ModuleType):
            return "module", value.__name__
        if not isinstance(value, types.FunctionType):
            return None
        known = value.__globals__
        names = {name: known[name] for name in globals_used(value.__code__) & known.keys()}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return "function", (marshal.dumps(value.__code__), names, cells, value.__defaults__)


class Receiver(pickle.Unpickler):
    def __init__(self, place):
        super().__init__(place.process.stdout)
        self.place = place

    def persistent_load(self, handle):
        return Socket(self.place, handle)


def comparable(value):
    """`value` without what differs from run to run: sockets' identities and ephemeral ports."""
    match value:
        case Socket():
            return "socket"
        case types.FunctionType():
            return value.__name__
        case (str(address), int(port), *rest) if port >= 32768:
            return (address, "ephemeral", *rest)
        case tuple() | list():
            return tuple(comparable(item) for item in value)
    return value


def new_socket(family, kind, protocol):
    made = socket.socket(family, kind, protocol)
    made.settimeout(DEADLINE)
    return made


def is_readable(sock, seconds):
    return bool(select.select([sock], [], [], seconds)[0])


def accept(listener):
    connection, peer = listener.accept()
    connection.settimeout(DEADLINE)
    return connection, peer


class Socket:
    """Has the methods of the socket that it stands for."""

    def __init__(self, place, handle):
        self.place, self.handle = place, handle

    def __getattr__(self, method):
        def call(*arguments):
            result = self.place.quietly(lambda s, *a: getattr(s, method)(*a), self, *arguments)
            return self.place.record(method, arguments, result)

        return call

    def accept(self):
        return self.place(accept, self)

    def has_input(self):
        return self.place(is_readable, self, MOMENT)

    def await_input(self):
        assert self.place(is_readable, self, DEADLINE)


class Place:
    def __init__(self, name, launcher=(), addresses=()):
        self.name = name
        self.addresses = dict(zip((socket.AF_INET, socket.AF_INET6), addresses, strict=False))
        self.transcript = []
        self.process = subprocess.Popen(
            [*launcher, *PUPPET], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __repr__(self):
        return self.name

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait(60)
        self.process.stdout.close()

    def quietly(self, function, *arguments):
        """Calls `function` there, and leaves it out of the comparison."""
        self.begin(function, *arguments)
        return self.finish()

    def begin(self, function, *arguments):
        Sender(self.process.stdin).dump((function, arguments))
        self.process.stdin.flush()

    def finish(self):
        """The result of the call that begin() started."""
        result = Receiver(self).load()
        if isinstance(result, Exception):
            raise result
        return result

    def record(self, what, arguments, result):
        self.transcript.append((self.name, what, comparable(arguments), comparable(result)))
        return result

    def __call__(self, function, *arguments):
        return self.record(function.__name__, arguments, self.quietly(function, *arguments))

    @property
    def pid(self):
        return self.quietly(os.getpid)

    def close_sockets(self):
        self.quietly(None)

    def socket(self, family, kind=socket.SOCK_STREAM, protocol=0):
        return self(new_socket, family, kind, protocol)

    def server(self, family, kind, address, protocol=0):
        """A socket that is bound, and listening if it can. IPv6 ones are for IPv6 only."""
        sock = self.socket(family, kind, protocol)
        if family == socket.AF_INET6:
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        assert sock.bind(address) is None
        if kind == socket.SOCK_STREAM:
            assert sock.listen() is None
        return sock

    def output(self, *command):
        """The status and the output of a command run there. Not recorded."""
        return self.quietly(run_command, command)


def run_command(command):
    reader, writer = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, writer, fd) for fd in (1, 2)]
    pid = os.posix_spawnp(command[0], command, os.environ, file_actions=actions)
    os.close(writer)
    with open(reader) as stream:
        text = stream.read()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), text
