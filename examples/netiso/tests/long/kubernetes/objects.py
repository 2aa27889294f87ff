# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The Kubernetes objects that the tests apply."""

from control_plane import PROGRAMS
from machine import BUSYBOX, DNS

# Serves the pod's name, and under /cgi-bin the caller's address and what the pod gets from a URL.
# Asking a pod in that way costs an emulated node far less than "kubectl exec" does.
SERVE = r"""
cd /www; hostname >index.html; mkdir cgi-bin
printf '#!/bin/sh\necho\necho $REMOTE_ADDR' >cgi-bin/caller
printf '#!/bin/sh\necho\ntimeout 15 wget -qO- $QUERY_STRING' >cgi-bin/fetch
chmod +x cgi-bin/*
exec httpd -f -p 0.0.0.0:80
"""
COREFILE = ".:53 {\n kubernetes cluster.local\n}"


def thing(version, kind, name, namespace=None, labels=None, annotations=None, **rest):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}


def container(name, script="exec sleep 1000000", **rest):
    return {"name": name, "image": BUSYBOX, "command": ["sh", "-c", script], **rest}


def pod_spec(*containers, netiso=True, **rest):
    return {
        "containers": containers,
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        **({"runtimeClassName": "netiso"} if netiso else {}),
        **rest,
    }


def pod(name, *containers, namespace=None, annotations=None, **spec):
    labels = {"app": name}
    return thing(
        "v1", "Pod", name, namespace, labels, annotations, spec=pod_spec(*containers, **spec)
    )


def server(**rest):
    patient = {"periodSeconds": 30, "timeoutSeconds": 60}
    return container(
        "server",
        SERVE,
        ports=[{"name": "http", "containerPort": 80}],
        readinessProbe={"httpGet": {"port": 80}, **patient},
        livenessProbe={"tcpSocket": {"port": 80}, "failureThreshold": 10, **patient},
        **rest,
    )


def deployment(name, replicas, *containers):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(*containers)}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return thing("apps/v1", "Deployment", name, spec=spec)


def service(name, *ports, namespace=None, **spec):
    spec = {"selector": {"app": name}, "ports": ports, **spec}
    return thing("v1", "Service", name, namespace, spec=spec)


def network_policy(name, app, namespace=None, **spec):
    spec = {"podSelector": {"matchLabels": {"app": app}}, **spec}
    return thing("networking.k8s.io/v1", "NetworkPolicy", name, namespace, spec=spec)


def cluster_dns():
    """CoreDNS, in an ordinary pod."""
    mounts = [{"name": "program", "mountPath": "/coredns"}]
    dns = container("dns", f"echo '{COREFILE}' >Corefile && exec /coredns", volumeMounts=mounts)
    volumes = [{"name": "program", "hostPath": {"path": str(PROGRAMS / "coredns")}}]
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "kube-system"}],
    }
    return [
        thing("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "dns", **binding),
        service("dns", {"port": 53, "protocol": "UDP"}, namespace="kube-system", clusterIP=DNS),
        pod(
            "dns",
            dns,
            namespace="kube-system",
            netiso=False,
            volumes=volumes,
            automountServiceAccountToken=True,
        ),
    ]
