# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A plugin for pytest that puts the differential scenarios' two pods in a tenant.

The host knows such pods by their backing addresses. So those stand for the pods' own in what the
host is asked to do, and the reverse in what it reports. Nothing is changed for the pods.
"""

import contextlib
import re

from harness import worlds
from harness.command import inspect
from harness.outside import pod
from harness.place import Place


def renamed(value, names):
    if isinstance(value, str):
        return re.sub(
            r"[\da-f:]*::a:\d+|fd00:10:245::\w+|[\d.]+", lambda m: names.get(m[0], m[0]), value
        )
    if type(value) in (tuple, list):
        return type(value)(renamed(item, names) for item in value)
    return value


class Host(Place):
    def __init__(self, backing):
        super().__init__("host", (), worlds.NODE)
        self.outward = backing
        self.inward = {hidden: own for own, hidden in backing.items()}

    def quietly(self, function, *arguments):
        result = super().quietly(function, *renamed(arguments, self.outward))
        return renamed(result, self.inward)


@contextlib.contextmanager
def pods_in_a_tenant():
    with contextlib.ExitStack() as stack:
        places, backing = [], {}
        for name, addresses in worlds.PODS.items():
            places.append(stack.enter_context(pod(name, "--tenant=tested", addresses=addresses)))
            places[-1].close_sockets()
            backing.update(zip(addresses, inspect(name)["backing"], strict=True))
        yield worlds.World(stack.enter_context(Host(backing)), *places)


worlds.pods = pods_in_a_tenant
