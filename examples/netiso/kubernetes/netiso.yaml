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
    resources: [namespaces, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies, servicecidrs]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # The policies that pods name.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [netiso-policies]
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
# Roles cannot say "its own", so this holds each node's token to its own label and Lease.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: netiso
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: netiso
      expression: request.userInfo.username == "system:serviceaccount:netiso:netiso"
  variables:
    - name: node
      expression: request.userInfo.extra["authentication.kubernetes.io/node-name"][0]
  validations:
    - message: netiso may change only its own node's Lease
      expression: >-
        request.resource.resource != "leases" ||
        [object, oldObject].all(l, l == null || l.spec.holderIdentity == variables.node)
    - message: netiso may change only its own Node's label netiso/ready
      expression: >-
        request.resource.resource != "nodes" ||
        object.metadata.name == variables.node && object.spec == oldObject.spec &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        [object, oldObject].all(n, n.metadata.?labels.orValue({}).all(key,
          key == "netiso/ready" ||
          object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: netiso
spec:
  policyName: netiso
  validationActions: [Deny]
---
# A policy or a tenant that would have no effect is refused, since a slip must not open a pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: netiso-settings
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, namespaces]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: changed
      expression: >-
        oldObject == null || object.metadata.?labels != oldObject.metadata.?labels ||
        object.metadata.?annotations != oldObject.metadata.?annotations
  variables:
    - name: isPod
      expression: request.resource.resource == "pods"
    - name: annotations
      expression: object.metadata.?annotations.orValue({}).filter(k, k.matches("(?i)^netiso/"))
    - name: labels
      expression: object.metadata.?labels.orValue({}).filter(k, k.matches("(?i)^netiso/"))
  validations:
    - message: netiso knows only a Pod's annotation netiso/policy and a Namespace's label netiso/tenant
      expression: >-
        variables.annotations.all(k, variables.isPod && k == "netiso/policy") &&
        variables.labels.all(k, !variables.isPod && k == "netiso/tenant") &&
        !object.metadata.?annotations.orValue({}).exists(k, k in ["netiso.policy", "netiso.tenant"])
    - message: the annotation netiso/policy needs the runtimeClassName netiso
      expression: >-
        !variables.isPod || size(variables.annotations) == 0 ||
        object.spec.?runtimeClassName.orValue("") == "netiso"
    - message: a Pod with the runtimeClassName netiso cannot have hostNetwork
      expression: >-
        !variables.isPod || oldObject != null || !object.spec.?hostNetwork.orValue(false) ||
        object.spec.?runtimeClassName.orValue("") != "netiso"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: netiso-settings
spec:
  policyName: netiso-settings
  validationActions: [Deny]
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
          # Options of "netiso up".
          args:
            # For netiso's pods. It must lie apart from the cluster's other pods and its Services.
            - --pod-cidr=10.246.0.0/16
            # The range of the cluster's other pods.
            - --no-masquerade=10.244.0.0/16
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
