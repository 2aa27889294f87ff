// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Copies one pod's packets. A packet socket would see them as they are on a device, translated and
 * with no owner. First on netfilter's way out and last on its way in, they are as the pod has them.
 */
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/netfilter.h>

#include "bpf/pods.h"
#include "edge/capture.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct sk_buff {
	unsigned int len;
	__u64 port_space;
} __attribute__((preserve_access_index));

struct nf_hook_state {
	__u8 hook;
	__u8 pf;
} __attribute__((preserve_access_index));

struct bpf_nf_ctx {
	const struct nf_hook_state *state;
	struct sk_buff *skb;
};

extern int bpf_dynptr_from_skb(struct __sk_buff *skb, __u64 flags, struct bpf_dynptr *ptr) __ksym;

SYSCALLBPF_SETTING __u32 tag;
__u64 lost;
bool stopped;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 8 << 20);
} captured_packets SEC(".maps");

__noinline int has_address(struct netiso_pod *pod, struct in6_addr *ip)
{
	if (!pod || !ip)
		return false;
	for_each_address(i, pod)
	{
		if (ip_equal(&pod_address(pod, i)->ip, ip))
			return true;
	}
	return false;
}

/*
 * The kernel's own answers carry the tag of what they answer, so addresses decide wherever they
 * are unique. What the pod sends to itself is taken once, on the way in.
 */
static __always_inline bool is_wanted(__u64 space, bool outward, struct in6_addr *src,
				      struct in6_addr *dst)
{
	struct netiso_pod *pod = pod_of(tag);

	if (!pod || space >> 32 != pod->tenant.realm)
		return false;
	if (outward)
		return has_address(pod, src) && !has_address(pod, dst) && !ip_is_loopback(dst);
	return ip_is_loopback(dst) ? (__u32)space == tag : has_address(pod, dst);
}

/* The verifier wants @room to be a constant. */
static __always_inline void keep(struct bpf_dynptr *packet, __u32 length, __u64 room)
{
	struct captured *record = bpf_ringbuf_reserve(&captured_packets, sizeof(*record) + room, 0);
	__u64 size = __syscallbpf_clamp(length, room);

	if (!record) {
		__sync_fetch_and_add(&lost, 1);
		return;
	}
	record->time = bpf_ktime_get_ns();
	record->length = length;
	record->kept = size;
	if (bpf_dynptr_read(record->bytes, size, packet, 0, 0))
		record->kept = 0;
	bpf_ringbuf_submit(record, 0);
}

SEC("netfilter")
int capture(struct bpf_nf_ctx *ctx)
{
	struct sk_buff *skb = ctx->skb;
	struct in6_addr ends[2];
	struct bpf_dynptr packet;
	__u32 length = skb->len;
	__be32 v4[2];

	if (stopped || bpf_dynptr_from_skb((struct __sk_buff *)skb, 0, &packet))
		return NF_ACCEPT;
	if (ctx->state->pf == NFPROTO_IPV4) {
		if (bpf_dynptr_read(v4, sizeof(v4), &packet,
				    __builtin_offsetof(struct iphdr, saddr), 0))
			return NF_ACCEPT;
		ends[0] = ip_from4(v4[0]);
		ends[1] = ip_from4(v4[1]);
	} else if (bpf_dynptr_read(ends, sizeof(ends), &packet,
				   __builtin_offsetof(struct ipv6hdr, saddr), 0)) {
		return NF_ACCEPT;
	}
	if (!is_wanted(skb->port_space, ctx->state->hook == NF_INET_LOCAL_OUT, &ends[0], &ends[1]))
		return NF_ACCEPT;

	if (length <= 256)
		keep(&packet, length, 256);
	else if (length <= 2048)
		keep(&packet, length, 2048);
	else
		keep(&packet, length, CAPTURE_MAX_BYTES);
	return NF_ACCEPT;
}
