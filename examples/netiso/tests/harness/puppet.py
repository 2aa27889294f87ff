# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Runs in a pod, a namespace or the host, and calls the functions that the test sends it."""

import errno
import marshal
import os
import pickle
import socket
import sys
import types

sockets = {}


class Receiver(pickle.Unpickler):
    def persistent_load(self, reference):
        kind, value = reference
        if kind == "socket":
            return sockets[value]
        if kind == "module":
            return __import__(value)
        code, names, cells, defaults = value
        closure = tuple(types.CellType(cell) for cell in cells)
        names["__builtins__"] = __builtins__
        return types.FunctionType(marshal.loads(code), names, None, defaults, closure)


class Sender(pickle.Pickler):
    def persistent_id(self, value):
        if not isinstance(value, socket.socket):
            return None
        sockets[id(value)] = value
        return id(value)


def call(function, arguments):
    try:
        return function(*arguments)
    except OSError as error:
        return errno.errorcode.get(error.errno, "timeout")
    except Exception as error:
        return error


def close_sockets():
    while sockets:
        sockets.popitem()[1].close()


def serve():
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while requests.peek(1):
        function, arguments = Receiver(requests).load()
        Sender(answers).dump(call(function or close_sockets, arguments))
        answers.flush()


serve()
