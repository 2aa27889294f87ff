# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The guest's side: a node's daemons, and a shell command for each line of JSON on stdin."""

import json
import os
import subprocess
import sys
import threading
import time

# Under emulation, collecting garbage is much of the work of these Go programs.
os.environ["GOGC"] = "400"


def supervise(name, command):
    """As systemd does for these three."""
    with open(f"/run/{name}.log", "a") as log:
        while True:
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=False)
            time.sleep(2)


for line in sys.stdin:
    request = json.loads(line)
    if "daemon" in request:
        threading.Thread(target=supervise, args=request["daemon"], daemon=True).start()
        print("{}", flush=True)
        continue
    done = subprocess.run(
        ["sh", "-ec", request["script"]],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
