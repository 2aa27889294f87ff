# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# Every key that a policy can have.
version: 1
mode: enforce
audit: refusals
default: {egress: deny, ingress: deny}
egress:
  - {action: deny, cidr: 192.0.2.128/25}
  - {cidr: 10.244.0.11/32, ports: [5432], protocol: tcp}
  - {fqdn: "*.example.test", ports: [443], binary: /usr/bin/curl}
  - cidr: "fd00:10:244::/64"
    protocol: icmp
ingress:
  - {cidr: 10.244.0.0/24, ports: [8080, "9000-9010"]}
dns:
  resolvers: [10.244.0.1]
  lookups: [db.example.test]
  min_ttl: 30
sockets: [unix, inet, inet6]
capabilities: [net_bind_service, setuid]
files:
  - {path: /usr, access: [read, execute]}
  - path: /srv/web site
    access: [read, write]
