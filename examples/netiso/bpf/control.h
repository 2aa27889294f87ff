/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Every change to the node's state, as programs that the commands run. No signal can interrupt a
 * program, so a pod is enrolled whole or not at all, wherever its command is killed. The kernel's
 * table of addresses decides between concurrent claims, and there is no second copy to drift.
 */
#ifndef NETISO_BPF_CONTROL_H
#define NETISO_BPF_CONTROL_H

#include "events/lives.bpf.h"
#include "pods.h"
#include "tenants.h"

struct counters {
	__u64 tags_used;
	/* Allocation goes round a range, so that a freed address rests for as long as possible. */
	__u64 cursors[NETISO_MAX_RANGES];
	__u64 reserved[7];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct counters);
} counters SEC(".maps");

#define LAST_TAG (NETISO_PEER_TAG - 1)

static __always_inline struct counters *node_counters(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&counters, &zero);
}

struct search {
	const struct netiso_range *range;
	struct in6_addr ip;
	__u64 start;
	struct netiso_pod *pod;
	int err;
};

static long try_address(__u32 step, struct search *search)
{
	__u32 offset = (search->start + step) % search->range->size;
	struct in6_addr ip = range_at(search->range, NETISO_FIRST_POD_OFFSET + offset);

	search->err = claim_address(search->pod, &ip);
	search->ip = ip;
	return search->err != -EADDRINUSE;
}

/* Adds a free address of a range to @pod. Returns 0, -EADDRINUSE if there is none, or an error. */
__noinline int take_from_range(struct netiso_pod *pod, __u32 index)
{
	struct search search = { .range = node_range(index), .err = -EADDRINUSE };
	struct counters *counters = node_counters();
	struct netiso_address *address;
	__u64 *cursor;
	long steps;

	if (!pod || !counters)
		return -EINVAL;
	cursor = &counters->cursors[bounded(index, NETISO_MAX_RANGES)];
	search.start = __sync_fetch_and_add(cursor, 1);
	search.pod = pod;
	steps = bpf_loop(search.range->size, try_address, &search, 0);
	if (search.err)
		return search.err;
	if (steps > 1)
		*cursor = search.start + steps;

	address = pod_address(pod, pod->address_count++);
	address->ip = search.ip;
	address->range = index;
	return 0;
}

/* As take_from_range(), from the first range of a family that has room. No range is no error. */
__noinline int take_from_family(struct netiso_pod *pod, bool is4)
{
	int err = 0;

	for (__u32 i = 0; i < NETISO_MAX_RANGES && i < node.range_count; i++) {
		if (ip_is4(&node_range(i)->prefix) != is4)
			continue;
		err = take_from_range(pod, i);
		if (err != -EADDRINUSE)
			break;
	}
	return err;
}

/* Claims an address that the user chose. Returns an outcome, or a negative errno. */
__noinline int take_chosen(struct netiso_pod *pod, struct netiso_address *address)
{
	if (!pod || !address)
		return -EINVAL;
	for (__u32 i = 0; i < NETISO_MAX_RANGES && i < node.range_count; i++) {
		const struct netiso_range *range = node_range(i);
		struct in6_addr ip = address->ip, gateway, broadcast;
		int err;

		if (!range_holds(range, &ip))
			continue;
		gateway = range_gateway(range);
		broadcast = range_broadcast(range);
		if (ip_equal(&ip, &range->prefix) || ip_equal(&ip, &gateway) ||
		    ip_equal(&ip, &broadcast))
			return NETISO_ADDRESS_NOT_FOR_PODS;
		address->range = i;
		err = claim_address(pod, &ip);
		return err == -EADDRINUSE ? NETISO_ADDRESS_TAKEN : err;
	}
	return NETISO_ADDRESS_OUTSIDE;
}

/* The kernel lets a tag give up only its own addresses, so this also undoes a partial claim. */
__noinline int forget(struct netiso_pod *pod)
{
	__u32 tag;

	if (!pod)
		return 0;
	tag = pod->tag;
	for_each_address(i, pod)
	{
		if (has_tenant(pod))
			give_up_backing(&pod_address(pod, i)->backing, tag);
		give_up_address(&pod_address(pod, i)->ip, pod_space(pod));
	}
	leave_tenant(pod);
	bpf_map_delete_elem(&pods, &tag);
	return 0;
}

static __always_inline int take_addresses(struct netiso_pod *pod, __u32 *detail)
{
	int result;

	if (!pod->address_count) {
		*detail = 4;
		result = take_from_family(pod, true);
		if (!result) {
			*detail = 6;
			result = take_from_family(pod, false);
		}
		return result == -EADDRINUSE ? NETISO_RANGES_FULL : result;
	}
	for_each_address(i, pod)
	{
		*detail = i;
		result = take_chosen(pod, pod_address(pod, i));
		if (result)
			return result;
	}
	return NETISO_DONE;
}

/* Returns an outcome, or a negative errno. */
__noinline int take_backing(struct netiso_pod *pod, __u32 *detail)
{
	if (!pod || !detail)
		return -EINVAL;
	for_each_address(i, pod)
	{
		if (!back_address(pod, pod_address(pod, i))) {
			*detail = ip_is4(&pod_address(pod, i)->ip) ? 4 : 6;
			return NETISO_BACKING_FULL;
		}
	}
	return NETISO_DONE;
}

__noinline int enrol(struct netiso_request *request)
{
	struct counters *counters = node_counters();
	__u64 cgroup, next;
	struct netiso_pod *pod;
	__u32 tag, detail = 0;
	int result;

	if (!request || !counters || request->pod.address_count > NETISO_MAX_ADDRESSES)
		return -EINVAL;
	cgroup = request->pod.cgroup;
	/*
	 * A socket can outlive its pod, so no tag is ever used twice. A request that is asked again
	 * keeps the one it got, which no socket has had, so that a cgroup uses up only one.
	 */
	next = request->pod.tag ?: node.first_tag + __sync_fetch_and_add(&counters->tags_used, 1);
	if (next > LAST_TAG)
		return NETISO_OUT_OF_TAGS;
	tag = next;

	request->pod.tag = tag;
	request->pod.tenant.realm = 0;
	request->pod.uts_ino = current_uts_ino();
	result = bpf_map_update_elem(&pods, &tag, &request->pod, BPF_NOEXIST);
	if (result)
		return result == -E2BIG ? NETISO_TOO_MANY_PODS : result;
	pod = pod_of(tag);
	if (!pod)
		return -ENOENT;

	result = has_tenant(pod) ? join_tenant(pod) : 0;
	if (!result)
		result = take_addresses(pod, &detail);
	if (!result && has_tenant(pod))
		result = take_backing(pod, &detail);
	if (!result)
		result = bpf_map_update_elem(&members, &cgroup, &tag, BPF_NOEXIST);
	if (result) {
		request->detail = detail;
		forget(pod);
		return result;
	}
	report_life(pod, EVENT_START);
	request->pod.tenant.id = pod->tenant.id;
	request->pod.tenant.realm = pod->tenant.realm;
	request->pod.address_count = pod->address_count;
	for_each_address(i, pod)
	{
		*pod_address(&request->pod, i) = *pod_address(pod, i);
	}
	return NETISO_DONE;
}

static __always_inline int enrol_in_turn(struct netiso_request *request)
{
	int result;

	if (!has_tenant(&request->pod))
		return enrol(request);
	if (!try_lock_tenants())
		return NETISO_BUSY;
	result = lacks_id(&request->pod.tenant) ? NETISO_NEEDS_TENANT_ID : enrol(request);
	unlock_tenants();
	return result;
}

static __always_inline int find(struct netiso_request *request, bool release)
{
	__u64 cgroup = request->pod.cgroup;
	__u32 *tag = bpf_map_lookup_elem(&members, &cgroup);
	struct netiso_pod *pod = tag ? pod_of(*tag) : NULL;
	bool in_turn;

	if (!pod)
		return NETISO_NO_SUCH_POD;
	if (!release) {
		request->pod = *pod;
		return NETISO_DONE;
	}
	in_turn = has_tenant(pod);
	if (in_turn && !try_lock_tenants())
		return NETISO_BUSY;
	if (!bpf_map_delete_elem(&members, &cgroup)) {
		report_life(pod, EVENT_END);
		forget(pod);
	}
	if (in_turn)
		unlock_tenants();
	return NETISO_DONE;
}

/* To a global function the context is plain memory, which it may copy as clang pleases. */
__noinline int serve_request(struct netiso_request *request)
{
	int result = -EINVAL;

	if (!request || request->format != NETISO_FORMAT)
		return NETISO_OTHER_FORMAT;
	if (bpf_get_current_task_btf()->nsproxy->net_ns->net_cookie != node.netns_cookie)
		return NETISO_OTHER_NETNS;

	if (request->operation == NETISO_ENROL)
		result = enrol_in_turn(request);
	else if (request->operation == NETISO_FIND || request->operation == NETISO_RELEASE)
		result = find(request, request->operation == NETISO_RELEASE);
	if (result >= 0)
		return result;
	if (result == -E2BIG)
		return NETISO_TOO_MANY_PODS;
	request->detail = -result;
	return NETISO_KERNEL_ERROR;
}

SEC("syscall")
int control(struct netiso_request *request)
{
	return serve_request(request);
}

#endif /* NETISO_BPF_CONTROL_H */
