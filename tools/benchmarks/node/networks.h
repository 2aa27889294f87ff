/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The pod networks that netiso is compared with, each set up at the least cost: over netlink, by
 * the pod's own first process. tools/lib/bench/contenders.py makes what the node needs for them.
 */
#ifndef BENCH_NETWORKS_H
#define BENCH_NETWORKS_H

#include <netinet/in.h>
#include <syscallbpf.h>

#define PODS_CGROUP "/sys/fs/cgroup/syscallbpf-bench"
#define MAX_PODS 20000

struct network {
	const char *name;
	int subnet; /* its addresses are 10.SUBNET.0.0/16 */
	int pods_per_gateway;
	/* Moves the caller into the network. NULL for the host's. */
	void (*join)(const struct network *network, int pod);
};

const struct network *find_network(const char *name);

/* Where @pod reaches the node. */
struct in_addr network_gateway(const struct network *network, int pod);

/* Like fork(), with the child in @cgroup. */
pid_t fork_into(const struct syscallbpf_cgroup *cgroup);

struct pod_name {
	char text[16];
};

struct pod_name pod_name(int pod);

/* Like fork(), with the child in a new cgroup below @parent, and in @network. */
pid_t fork_pod(const struct syscallbpf_cgroup *parent, const struct network *network, int pod);

/* PODS_CGROUP, or a pod's cgroup below it if @name is not empty. */
struct syscallbpf_cgroup *open_cgroup(const char *name);

/* Fails unless the pod has ended. Its namespace goes by itself. */
bool remove_cgroup(int pod);

#endif /* BENCH_NETWORKS_H */
