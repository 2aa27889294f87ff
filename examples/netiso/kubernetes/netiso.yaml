# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
apiVersion: v1
kind: Namespace
metadata:
  name: netiso
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: netiso
handler: netiso
scheduling:
  nodeSelector:
    netiso/ready: "true"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: netiso
  namespace: netiso
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: netiso
rules:
  # Tenants, and the peers of NetworkPolicies.
  - apiGroups: [""]
    resources: [namespaces, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # The policies that pods name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The label netiso/ready.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: netiso
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: netiso}
subjects:
  - {kind: ServiceAccount, name: netiso, namespace: netiso}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: netiso
  namespace: netiso
rules:
  # The nodes' ranges.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: netiso
  namespace: netiso
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: netiso}
subjects:
  - {kind: ServiceAccount, name: netiso, namespace: netiso}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: netiso
  namespace: netiso
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: netiso}
  template:
    metadata:
      labels: {app.kubernetes.io/name: netiso}
    spec:
      serviceAccountName: netiso
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      hostNetwork: true
      hostPID: true
      containers:
        - name: netiso
          image: localhost/netiso:0.1.0
          # Options of "netiso up". The range must lie apart from the cluster's pods and Services.
          args: [--pod-cidr=10.246.0.0/16]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NODE_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          securityContext: {privileged: true}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          volumeMounts:
            - {name: containerd, mountPath: /run/containerd/containerd.sock}
      volumes:
        - name: containerd
          hostPath: {path: /run/containerd/containerd.sock, type: Socket}
