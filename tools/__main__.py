# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Start one of the commands: each script here runs `python3 tools NAME ARG...`."""

import importlib
import signal
import sys

from lib.report import ToolError, say

del sys.argv[0]
command = importlib.import_module(f"lib.{sys.argv[0]}.cli")

# Signals unwind the stack, so that children are stopped and temporary files removed.
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    if signal.getsignal(number) != signal.SIG_IGN:
        signal.signal(number, lambda received, _: sys.exit(128 + received))

try:
    sys.exit(command.main())
except (ToolError, OSError) as error:
    say(str(error))
    sys.exit(getattr(command, "FAILED", 1))
