# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""OCI bundles whose only program is busybox, and the runtime that runs them."""

import json
import shutil
import subprocess
from pathlib import Path

from harness.command import TIMEOUT

CONTAINER_PINS = Path("/sys/fs/bpf/netiso-containers")
APPLETS = "cat chmod echo hostname httpd id ip ls mkdir printf sh sleep timeout wget"
# What containerd and Docker grant unasked.
CAPABILITIES = [
    f"CAP_{name}"
    for name in [
        "AUDIT_WRITE",
        "CHOWN",
        "DAC_OVERRIDE",
        "FOWNER",
        "FSETID",
        "KILL",
        "MKNOD",
        "NET_BIND_SERVICE",
        "NET_RAW",
        "SETFCAP",
        "SETGID",
        "SETPCAP",
        "SETUID",
        "SYS_CHROOT",
    ]
]


def make_root(root):
    for folder in "bin", "etc", "tmp", "www":
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    shutil.copy("/bin/busybox", root / "bin")
    for applet in APPLETS.split():
        (root / "bin" / applet).symlink_to("busybox")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")


class Runtime:
    """netiso-runc, with bundles that start from `runc spec`, network namespace and all."""

    def __init__(self, home):
        self.home = home
        make_root(home / "root")
        subprocess.run(["runc", "spec"], cwd=home, check=True)
        self.started = []

    def bundle(self, name, script, change=None, /, **annotations):
        config = json.loads((self.home / "config.json").read_text())
        config["root"] = {"path": str(self.home / "root")}
        config["hostname"] = f"{name}-host"
        config["linux"]["cgroupsPath"] = f"/machines/{name}"
        config["annotations"] = {f"netiso.{key}": text for key, text in annotations.items()}
        config["process"].update(
            terminal=False,
            args=["sh", "-c", script],
            capabilities=dict.fromkeys(("bounding", "effective", "permitted"), CAPABILITIES),
        )
        if change:
            change(config)
        bundle = self.home / name
        bundle.mkdir(exist_ok=True)
        (bundle / "config.json").write_text(json.dumps(config))
        return bundle

    def __call__(self, *arguments, **options):
        options = options or {"capture_output": True}
        command = ["netiso-runc", "--root", self.home / "state", *arguments]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, text=True, timeout=TIMEOUT, check=False, **options
        )

    def run(self, name, /, *arguments, **annotations):
        return self("run", "--bundle", self.bundle(name, *arguments, **annotations), name)

    def start(self, name, /, *arguments, **annotations):
        bundle = self.bundle(name, *arguments, **annotations)
        self.started.append(name)
        with (bundle / "log").open("w") as log:
            done = self("run", "--detach", f"-b={bundle}", name, stdout=log, stderr=log)
        assert done.returncode == 0, (bundle / "log").read_text()

    def delete_all(self):
        while self.started:
            self("delete", "--force", self.started.pop())
