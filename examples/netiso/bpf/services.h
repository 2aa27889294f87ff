/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Lets the host's destination NAT, such as kube-proxy's, lead from a link to a tenant's pod. */
#ifndef NETISO_BPF_SERVICES_H
#define NETISO_BPF_SERVICES_H

#include "pods.h"
#include "realms.h"
#include <bpf/bpf_tracing.h>

/* Nothing translates the address on this road, so it has to be its own backing. */
SEC("fmod_ret/bpf_port_space_nat_realm")
int BPF_PROG(name_realm, struct net *net, const struct in6_addr *address)
{
	struct in6_addr ip;

	if (net->net_cookie != node.netns_cookie || bpf_probe_read_kernel(&ip, sizeof(ip), address))
		return 0;
	return (int)(self_backed_space(&ip) >> 32);
}

#endif /* NETISO_BPF_SERVICES_H */
