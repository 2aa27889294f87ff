# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""etcd, the API server, the scheduler and the controllers, on the host's loopback."""

import contextlib
import json
import secrets
import shutil
import socket
import subprocess
import time

from lib.cache import CACHE, CHECKOUT, locked

MANIFEST = CHECKOUT / "examples/netiso/kubernetes/netiso.yaml"
VERSION = "1.34"
PROGRAMS = CACHE / f"conda/kubernetes-{VERSION}/bin"
# The API server's address for the guest. QEMU relays it, and nothing else, to the host.
RELAY = "10.0.2.100"
# Covers the ordinary pods' 10.244.0.0/16 and netiso's 10.246.0.0/16.
ALL_PODS = "10.244.0.0/14"
CONTROLLERS = (
    "daemonset,deployment,endpointslice,garbagecollector,namespace,nodeipam,nodelifecycle,"
    "replicaset,root-ca-cert-publisher,serviceaccount"
)


def install():
    complete = PROGRAMS.parent / "complete"
    with locked(PROGRAMS, "installing Kubernetes"):
        if complete.exists():
            return
        assert shutil.which("micromamba"), "Debian has no Kubernetes, so this needs micromamba"
        packages = [f"kubernetes-{part}={VERSION}" for part in ("server", "node", "client")]
        # What an interrupted installation left would be refused.
        shutil.rmtree(PROGRAMS.parent, ignore_errors=True)
        create = ["micromamba", "create", "-qy", "-p", PROGRAMS.parent]
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run([*create, *channel, *packages, "coredns"], check=True)
        complete.touch()


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def eventually(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(2)
    return result


class ControlPlane:
    def __init__(self, home):
        self.home = home
        self.processes = []
        self.token = secrets.token_hex()
        self.certificate, self.key = home / "ca.crt", home / "key"
        self.port, self.etcd_port, self.peer_port = free_ports(3)
        self.kubeconfig = self.write_kubeconfig("127.0.0.1")
        self.guests_kubeconfig = self.write_kubeconfig(RELAY)

    def write_kubeconfig(self, address):
        server = {
            "server": f"https://{address}:{self.port}",
            "certificate-authority": str(self.certificate),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = self.home / f"kubeconfig-{address}"
        path.write_text(json.dumps(config))
        return path

    def spawn(self, program, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        command = ["setpriv", "--pdeathsig", "KILL", program, *flags]
        with (self.home / f"{str(program).rpartition('/')[2]}.log").open("w") as log:
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log))

    def start(self):
        # One certificate is the authority, the API server's, and its client's towards kubelet.
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
            + ["-nodes", "-subj", "/CN=test", "-keyout", self.key, "-out", self.certificate]
            + ["-addext", f"subjectAltName=IP:127.0.0.1,IP:{RELAY},IP:10.96.0.1"],
            check=True,
            capture_output=True,
        )
        (self.home / "tokens").write_text(f"{self.token},admin,admin,system:masters\n")
        etcd, peer = (f"http://127.0.0.1:{port}" for port in (self.etcd_port, self.peer_port))
        self.spawn(
            "etcd",
            data_dir=self.home / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )
        self.spawn(
            PROGRAMS / "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            secure_port=self.port,
            advertise_address=RELAY,
            tls_cert_file=self.certificate,
            tls_private_key_file=self.key,
            kubelet_client_certificate=self.certificate,
            kubelet_client_key=self.key,
            kubelet_preferred_address_types="Hostname",
            kubelet_timeout="2m",
            token_auth_file=self.home / "tokens",
            authorization_mode="RBAC",
            allow_privileged="true",
            service_cluster_ip_range="10.96.0.0/16",
            service_account_issuer="https://kubernetes.default.svc",
            service_account_key_file=self.certificate,
            service_account_signing_key_file=self.key,
        )
        eventually(lambda: self.attempt("get", "--raw", "/readyz").returncode == 0)
        common = {"kubeconfig": self.kubeconfig, "leader_elect": "false", "secure_port": 0}
        self.spawn(PROGRAMS / "kube-scheduler", **common)
        self.spawn(
            PROGRAMS / "kube-controller-manager",
            **common,
            controllers=CONTROLLERS,
            root_ca_file=self.certificate,
            allocate_node_cidrs="true",
            cluster_cidr="10.244.0.0/16",
            node_monitor_grace_period="3h",
        )

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def command(self, *arguments):
        options = ["--kubeconfig", self.kubeconfig, "--cache-dir", self.home / "cache"]
        return [PROGRAMS / "kubectl", *options, *arguments]

    def attempt(self, *arguments, **options):
        command = self.command(*arguments)
        return subprocess.run(
            command, capture_output=True, text=True, timeout=900, check=False, **options
        )

    def kubectl(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "-o", "json", *arguments))

    def apply(self, *objects):
        self.kubectl("apply", "-f", "-", input="\n".join(map(json.dumps, objects)))

    def token_of(self, node):
        """With the rights that the DaemonSet's pod has on that node."""
        binding = ["--bound-object-kind=Node", f"--bound-object-name={node}"]
        return self.kubectl("create", "token", "netiso", "-n", "netiso", *binding).strip()
