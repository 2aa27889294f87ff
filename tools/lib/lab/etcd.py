# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""A real etcd on the host's loopback, which asks for TLS and a client certificate."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from lib.report import ToolError

# Where a guest finds it. QEMU forwards this one port, and nothing else.
GUEST_ADDRESS = "10.0.2.100"
GUEST_URL = f"https://{GUEST_ADDRESS}:2379"

_PATIENCE = 120


def _free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def make_certificate(stem: Path, authority: Path | None = None) -> None:
    """Writes STEM.crt and STEM.key. With no `authority`, it is one."""
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += [
        "-nodes",
        "-subj",
        f"/CN={stem.name}",
        "-keyout",
        f"{stem}.key",
        "-out",
        f"{stem}.crt",
    ]
    if authority:
        command += ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key"]
        command += ["-addext", "basicConstraints=CA:FALSE"]
        command += ["-addext", f"subjectAltName=IP:127.0.0.1,IP:{GUEST_ADDRESS}"]
    subprocess.run(command, check=True, capture_output=True)


class Etcd:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port, self._peer_port = _free_ports()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca, self.cert, self.key = (folder / n for n in ("ca.crt", "node.crt", "node.key"))
        self._process: subprocess.Popen[bytes] | None = None
        make_certificate(folder / "ca")
        for name in "server", "node":
            make_certificate(folder / name, folder / "ca")

    def __enter__(self) -> "Etcd":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _identity(self) -> list[str]:
        peer = f"http://127.0.0.1:{self._peer_port}"
        return [
            f"--data-dir={self.folder}/data",
            f"--initial-cluster=default={peer}",
            f"--initial-advertise-peer-urls={peer}",
        ]

    def start(self) -> None:
        command = ["setpriv", "--pdeathsig", "KILL", "etcd", *self._identity()]
        command += [f"--listen-peer-urls=http://127.0.0.1:{self._peer_port}"]
        command += [f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}"]
        command += [f"--cert-file={self.folder}/server.crt", f"--key-file={self.folder}/server.key"]
        command += [f"--trusted-ca-file={self.ca}", "--client-cert-auth"]
        log = self.folder / "log"
        with log.open("a") as file:
            # etcd's gateway calls etcd, and would do so through the caller's proxy.
            environment = {"PATH": os.environ["PATH"]}
            self._process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
        deadline = time.monotonic() + _PATIENCE
        while self._attempt("endpoint", "health").returncode:
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise ToolError(f"etcd did not start:\n{log.read_text()}")
            time.sleep(0.2)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def replace_data(self, snapshot: Path | None) -> None:
        """Restarts from what `snapshot save` wrote, or from nothing."""
        self.kill()
        shutil.rmtree(self.folder / "data")
        if snapshot:
            self.control("snapshot", "restore", str(snapshot), *self._identity())
        self.start()

    def _attempt(self, *arguments: str, text: str = "") -> subprocess.CompletedProcess[str]:
        command = ["etcdctl", f"--endpoints={self.url}", "--command-timeout=60s"]
        command += [f"--cacert={self.ca}", f"--cert={self.cert}", f"--key={self.key}", *arguments]
        environment = {"PATH": os.environ["PATH"], "ETCDCTL_API": "3"}
        return subprocess.run(
            command, input=text, capture_output=True, text=True, env=environment, check=False
        )

    def control(self, *arguments: str, text: str = "") -> str:
        """Runs etcdctl, with `text` as its input."""
        done = self._attempt(*arguments, text=text)
        if done.returncode:
            raise ToolError(f"etcdctl {' '.join(arguments)}: {done.stderr}")
        return done.stdout

    def netiso_options(self) -> list[str]:
        """For `netiso up` in a guest."""
        files = [f"--etcd-ca={self.ca}", f"--etcd-cert={self.cert}", f"--etcd-key={self.key}"]
        return [f"--etcd={GUEST_URL}", *files]
