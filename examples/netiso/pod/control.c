// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Calls to the pinned "control" program. They use bpf(2) itself, so that "run" needs no libbpf. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "command/fail.h"
#include "pod/address.h"
#include "pod/pod.h"
#include "pod/tenant.h"

#define CONTROL_PIN PIN_PATH "/progs/control"
#define BUSY_PAUSE_US 100

int node_connect(struct node *node)
{
	struct syscallbpf_error error;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.pathname = (uintptr_t)CONTROL_PIN;
	node->control_fd = syscall(SYS_bpf, BPF_OBJ_GET, &attr, sizeof(attr));
	if (node->control_fd < 0)
		return fail("%s: %m; see \"netiso doctor\"", CONTROL_PIN);
	node->parent = syscallbpf_cgroup__open(CGROUP_PARENT, &error);
	if (!node->parent)
		return fail("%s; " REBUILD, error.message);
	/* No program is attached to a new cgroup of the same name, so its pods would be the host. */
	if (syscallbpf_cgroup__id(node->parent) != node->state.parent_cgroup)
		return fail("%s was removed and made again; " REBUILD, CGROUP_PARENT);
	return 0;
}

int node_open(struct node *node, const char *name)
{
	node->state_fd = state_open();
	if (node->state_fd < 0 || (name && lock_name(node->state_fd, name)) ||
	    state_read_ready(node->state_fd, &node->state))
		return -1;
	return node_connect(node);
}

/* Returns an outcome that the caller can act on, or -1. */
static int call(struct node *node, enum netiso_operation operation, struct netiso_request *request)
{
	union bpf_attr attr;

	request->format = NETISO_FORMAT;
	request->operation = operation;
	request->detail = request->reserved = 0;
	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = node->control_fd;
	attr.test.ctx_in = (uintptr_t)request;
	attr.test.ctx_size_in = sizeof(*request);
	for (;; usleep(BUSY_PAUSE_US)) {
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)))
			return fail("cannot run %s: %m", CONTROL_PIN);
		if (attr.test.retval != NETISO_BUSY)
			break;
	}

	switch (attr.test.retval) {
	case NETISO_OTHER_FORMAT:
		return fail("the loaded programs are another release's; run \"netiso up\"");
	case NETISO_OTHER_NETNS:
		return fail("netiso is up in another network namespace than this one");
	case NETISO_KERNEL_ERROR:
		return fail("the kernel refused the pod's record: %s", strerror(request->detail));
	default:
		return attr.test.retval;
	}
}

int pod_find_by_cgroup(struct node *node, __u64 cgroup, struct netiso_pod *pod)
{
	struct netiso_request request = { .pod.cgroup = cgroup };
	int outcome = call(node, NETISO_FIND, &request);

	*pod = request.pod;
	return outcome < 0 ? -1 : outcome == NETISO_DONE;
}

int pod_release(struct node *node, __u64 cgroup)
{
	struct netiso_request request = { .pod.cgroup = cgroup };

	return call(node, NETISO_RELEASE, &request) < 0 ? -1 : 0;
}

struct holder {
	struct node *node;
	const struct in6_addr *ip;
	const char *tenant;
	struct netiso_pod pod;
};

static int find_holder(const char *name, void *data)
{
	struct holder *holder = data;

	if (pod_find(holder->node, name, &holder->pod) <= 0)
		return 0;
	for (__u32 i = 0; i < holder->pod.address_count; i++) {
		const struct netiso_address *address = &holder->pod.addresses[i];

		if (IN6_ARE_ADDR_EQUAL(&address->backing, holder->ip) ||
		    (IN6_ARE_ADDR_EQUAL(&address->ip, holder->ip) &&
		     !strcmp(holder->pod.tenant.name, holder->tenant)))
			return 1;
	}
	return 0;
}

static int explain(struct node *node, const struct netiso_request *request, int outcome)
{
	const struct in6_addr *ip =
		&request->pod.addresses[request->detail % NETISO_MAX_ADDRESSES].ip;
	char ranges[NETISO_MAX_RANGES * (sizeof(struct address_text) + 2)] = "", *end = ranges;
	struct holder holder = { .node = node, .ip = ip, .tenant = request->pod.tenant.name };

	for (__u32 i = 0; i < node->state.range_count; i++) {
		const struct netiso_range *range = &node->state.ranges[i];

		if (outcome != NETISO_RANGES_FULL ||
		    address_is4(&range->prefix) == (request->detail == 4))
			end += sprintf(end, "%s%s", *ranges ? ", " : "", range_format(range).text);
	}

	switch (outcome) {
	case NETISO_TOO_MANY_PODS:
		return fail("the node has reached its limit of %d pods", NETISO_MAX_PODS);
	case NETISO_TOO_MANY_SELF_BACKED:
		return fail(
			"the node has reached its limit of %d addresses that are their own backing",
			NETISO_MAX_SELF_BACKED);
	case NETISO_OUT_OF_TAGS:
		return fail("the node has used all 2^32 port spaces of this boot");
	case NETISO_RANGES_FULL:
		return fail("no address is free in %s", ranges);
	case NETISO_BACKING_FULL:
		return fail("no backing address is free in %s",
			    range_format(&node->state.backing[request->detail == 6]).text);
	case NETISO_ADDRESS_OUTSIDE:
		return fail("%s is outside the node's pod ranges (%s)", address_format(ip).text,
			    ranges);
	case NETISO_ADDRESS_NOT_FOR_PODS:
		return fail("%s is its range's network, node or broadcast address",
			    address_format(ip).text);
	case NETISO_ADDRESS_TAKEN:
		if (pods_for_each(find_holder, &holder) > 0)
			return fail("%s is in use by pod %s", address_format(ip).text,
				    holder.pod.name);
		return fail("%s is in use", address_format(ip).text);
	default:
		return fail("the control program gave the unknown outcome %d", outcome);
	}
}

static int try_to_enrol(struct node *node, struct netiso_request *request)
{
	int outcome = call(node, NETISO_ENROL, request);

	if (outcome != NETISO_NEEDS_TENANT_ID)
		return outcome;
	tenant_identify(&request->pod.tenant);
	return call(node, NETISO_ENROL, request);
}

int pod_enrol(struct node *node, struct netiso_pod *pod)
{
	struct netiso_request request;
	struct reclaim reclaim = {};
	int outcome;

	request.pod = *pod;
	request.pod.tag = 0;
	outcome = try_to_enrol(node, &request);
	while ((outcome == NETISO_ADDRESS_TAKEN || outcome == NETISO_RANGES_FULL ||
		outcome == NETISO_TOO_MANY_PODS || outcome == NETISO_BACKING_FULL ||
		outcome == NETISO_TOO_MANY_SELF_BACKED) &&
	       pods_reclaim(node, pod->name, &reclaim))
		outcome = try_to_enrol(node, &request);
	if (outcome != NETISO_DONE)
		return outcome < 0 ? -1 : explain(node, &request, outcome);
	*pod = request.pod;
	return 0;
}
