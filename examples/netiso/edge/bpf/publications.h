/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Ports of the host that lead to pods, and keeping the host's own sockets off them. */
#ifndef NETISO_EDGE_BPF_PUBLICATIONS_H
#define NETISO_EDGE_BPF_PUBLICATIONS_H

#include "edge/bpf/transit.h"

#include <bpf/bpf_core_read.h>

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, EDGE_MAX_PUBLICATIONS);
	__type(key, struct publication_key);
	__type(value, struct publication);
} publications SEC(".maps");

/* For the commands alone: a bit for each port that they added to ip_local_reserved_ports. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8[PORT_COUNT / 8]);
} reserved_ports SEC(".maps");

static __always_inline struct in6_addr wildcard(bool is4)
{
	return is4 ? ip_from4(0) : (struct in6_addr){};
}

static __always_inline bool is_wildcard(const struct in6_addr *ip)
{
	struct in6_addr any = wildcard(ip_is4(ip));

	return ip_equal(ip, &any);
}

static __always_inline struct publication *live_publication(const struct publication_key *key)
{
	struct publication *found = bpf_map_lookup_elem(&publications, key);

	return found && pod_of(found->space) ? found : NULL;
}

/* Copies out the publication that covers @wanted, by its address or by a wildcard. */
__noinline int find_publication(struct publication_key *wanted, struct publication *result)
{
	struct publication_key key;
	struct publication *found;

	if (!wanted || !result)
		return false;
	key = *wanted;
	found = live_publication(&key);
	if (!found) {
		key.ip = wildcard(ip_is4(&key.ip));
		found = live_publication(&key);
	}
	if (!found)
		return false;
	*result = *found;
	return true;
}

struct clash_search {
	struct publication_key wanted;
	bool found;
};

static long find_clash(void *map, struct publication_key *key, struct publication *value,
		       struct clash_search *search)
{
	search->found = key->port == search->wanted.port &&
			key->protocol == search->wanted.protocol &&
			ip_is4(&key->ip) == ip_is4(&search->wanted.ip) && pod_of(value->space);
	return search->found ? 1 : 0;
}

/* Whether a socket that is bound to @wanted would conflict with one at a published address. */
__noinline int clashes(struct publication_key *wanted)
{
	struct clash_search search = {};
	struct publication unused = {};

	if (!wanted)
		return false;
	if (find_publication(wanted, &unused))
		return true;
	search.wanted = *wanted;
	if (is_wildcard(&search.wanted.ip))
		bpf_for_each_map_elem(&publications, find_clash, &search, 0);
	return search.found;
}

struct sock_common___ipv6 {
	unsigned char skc_ipv6only : 1;
} __attribute__((preserve_access_index));

/*
 * These run once the socket has its port. A command that publishes one holds it with a socket of
 * its own until the record is in place, so no bind can slip in between.
 */
static __always_inline int judge_bind(struct bpf_sock *ctx, struct in6_addr ip, bool is4)
{
	struct publication_key key = { .ip = ip, .port = bpf_htons(ctx->src_port) };
	const struct sock_common___ipv6 *common;
	struct sock *sk;
	bool taken;

	if (!watched[bounded(key.port, PORT_COUNT)])
		return 1;
	sk = bpf_cast_to_kern_ctx(ctx);
	if (bpf_sk_port_space(sk) || !in_node_netns(ctx))
		return 1;
	key.protocol = ctx->protocol == IPPROTO_MPTCP ? IPPROTO_TCP : ctx->protocol;
	taken = clashes(&key);
	common = (const void *)&sk->__sk_common;
	if (!taken && !is4 && is_wildcard(&ip) &&
	    !BPF_CORE_READ_BITFIELD_PROBED(common, skc_ipv6only)) {
		key.ip = wildcard(true);
		taken = clashes(&key);
	}
	if (taken)
		bpf_set_retval(-EADDRINUSE);
	return !taken;
}

SEC("cgroup/post_bind4")
int guard_ports4(struct bpf_sock *ctx)
{
	return judge_bind(ctx, ip_from4(ctx->src_ip4), true);
}

SEC("cgroup/post_bind6")
int guard_ports6(struct bpf_sock *ctx)
{
	struct in6_addr ip = {
		.s6_addr32 = { syscallbpf_get(ctx, src_ip6[0]), syscallbpf_get(ctx, src_ip6[1]),
			       syscallbpf_get(ctx, src_ip6[2]), syscallbpf_get(ctx, src_ip6[3]) },
	};

	return judge_bind(ctx, ip, false);
}

#endif /* NETISO_EDGE_BPF_PUBLICATIONS_H */
