// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Lets the tests call the kfuncs, steer packets and measure hash chains. */
#include <stdbool.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in6.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "table_request.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define AF_UNIX 1
#define AF_NETLINK 16
#define PACKET_HOST 0
#define IPPROTO_UDP 17
#define IPV4_PROTOCOL_AT 9
#define IPV6_PROTOCOL_AT 6
#define LOOPBACK_IFINDEX 1
#define LONGEST_WALK 200

#define RELOCATED __attribute__((preserve_access_index))

struct hlist_node {
	struct hlist_node *next;
} RELOCATED;

struct sock_common {
	struct hlist_node skc_node;
	struct hlist_node skc_portaddr_node;
} RELOCATED;

struct sock {
	struct sock_common __sk_common;
} RELOCATED;

struct socket {
	struct sock *sk;
} RELOCATED;

struct inet_bind_bucket {
	struct hlist_node node;
} RELOCATED;

struct inet_bind2_bucket {
	struct hlist_node node;
} RELOCATED;

struct inet_connection_sock {
	struct inet_bind_bucket *icsk_bind_hash;
	struct inet_bind2_bucket *icsk_bind2_hash;
} RELOCATED;

void *bpf_cast_to_kern_ctx(void *ctx) __ksym;
int bpf_sk_set_port_space(struct sock *sk, __u64 tag) __ksym;
__u64 bpf_sk_port_space(const struct sock *sk) __ksym;
int bpf_port_space_reserve(const struct in6_addr *prefix, __u32 len) __ksym;
int bpf_port_space_release(const struct in6_addr *prefix, __u32 len) __ksym;
int bpf_port_space_assign(const struct in6_addr *addr, __u64 tag) __ksym;
int bpf_port_space_unassign(const struct in6_addr *addr, __u64 tag) __ksym;
int bpf_port_space_set_border(__u32 side, int prog_fd) __ksym;
int bpf_port_space_set_underlay(int ifindex, __u32 prefix4, __u32 len4, __u32 prefix6,
				__u32 len6) __ksym;
int bpf_port_space_claim_ports(__u32 first, __u32 last, __u32 sides) __ksym;
int bpf_port_space_unclaim_ports(__u32 first, __u32 last, __u32 sides) __ksym;
__u64 bpf_skb_port_space(struct __sk_buff *skb) __ksym;
int bpf_skb_set_port_space(struct __sk_buff *skb, __u64 tag) __ksym;
__u64 bpf_skb_port_space_owner(struct __sk_buff *skb, const struct in6_addr *addr,
			       __u32 realm) __ksym;
int bpf_skb_netns_source(struct __sk_buff *skb, const struct in6_addr *daddr, void *saddr,
			 __u32 size) __ksym;
bool bpf_skb_netns_has_addr(struct __sk_buff *skb, const struct in6_addr *addr) __ksym;
int bpf_sk_default_multicast_if(struct sock *sk, int ifindex) __ksym;

/* The programs act for this process alone, and only while it is in one call. */
__u32 caller;
__u64 new_tag;
int set_result;

struct {
	__u64 tag;
	int retag_result;
	__u32 chain, portaddr_chain, bind_chain, bind2_chain;
} inspected;

__u64 new_packet_tag;
__u32 redirected;
__u32 current_space;
int multicast_if;

struct {
	struct in6_addr address, source;
	int result;
	bool local;
} asked;

/* What the programs on a link do with a realm, and what they saw last. */
struct {
	__u32 realm;
	struct in6_addr address;
	__u64 owner, origin;
} bridged;

struct {
	__u32 datagrams;
	int verdict;
} border;

struct {
	__uint(type, BPF_MAP_TYPE_SOCKMAP);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} steered_to SEC(".maps");

static int is_caller(void)
{
	return caller && bpf_get_current_pid_tgid() >> 32 == caller;
}

SEC("syscall")
int change_table(struct table_request *request)
{
	struct in6_addr addr = request->addr;

	switch (request->op) {
	case TABLE_RESERVE:
		return bpf_port_space_reserve(&addr, request->arg);
	case TABLE_RELEASE:
		return bpf_port_space_release(&addr, request->arg);
	case TABLE_ASSIGN:
		return bpf_port_space_assign(&addr, request->arg);
	case TABLE_SET_BORDER:
		return bpf_port_space_set_border(request->arg, request->fd);
	case TABLE_SET_UNDERLAY:
		return bpf_port_space_set_underlay(request->fd, request->first, request->arg,
						   request->last, request->arg);
	case TABLE_CLAIM:
		return bpf_port_space_claim_ports(request->first, request->last, request->arg);
	case TABLE_UNCLAIM:
		return bpf_port_space_unclaim_ports(request->first, request->last, request->arg);
	default:
		return bpf_port_space_unassign(&addr, request->arg);
	}
}

SEC("cgroup/sock_create")
int tag_inet(struct bpf_sock *ctx)
{
	if (is_caller())
		set_result = bpf_sk_set_port_space(bpf_cast_to_kern_ctx(ctx), new_tag);
	return 1;
}

/* sock_create programs do not run for these families. */
SEC("lsm/socket_post_create")
int BPF_PROG(tag_others, struct socket *sock, int family)
{
	struct sock *sk = sock->sk;

	if (is_caller() && sk && (family == AF_UNIX || family == AF_NETLINK))
		set_result = bpf_sk_set_port_space(sk, new_tag);
	return 0;
}

/* A chain ends in NULL, or in an odd "nulls" marker. */
static __u32 chain_length(const void *node)
{
	unsigned long next;
	__u32 length;

	for (length = 1; length < LONGEST_WALK; length++) {
		bpf_probe_read_kernel(&next, sizeof(next), node);
		if (!next || next & 1)
			break;
		node = (const void *)next;
	}
	return length;
}

SEC("lsm/socket_getsockname")
int BPF_PROG(inspect, struct socket *sock)
{
	struct sock *sk = sock->sk;
	struct inet_connection_sock *icsk = (void *)sk;
	struct inet_bind2_bucket *bucket2;
	struct inet_bind_bucket *bucket;

	if (!is_caller() || !sk)
		return 0;

	inspected.tag = bpf_sk_port_space(sk);
	inspected.retag_result = bpf_sk_set_port_space(sk, inspected.tag + 1);

	if (multicast_if)
		set_result = bpf_sk_default_multicast_if(sk, multicast_if);

	bucket = BPF_CORE_READ(icsk, icsk_bind_hash);
	bucket2 = BPF_CORE_READ(icsk, icsk_bind2_hash);
	inspected.chain = chain_length(&sk->__sk_common.skc_node);
	inspected.portaddr_chain = chain_length(&sk->__sk_common.skc_portaddr_node);
	inspected.bind_chain = chain_length(&bucket->node);
	inspected.bind2_chain = chain_length(&bucket2->node);
	return 0;
}

SEC("sk_lookup")
int steer(struct bpf_sk_lookup *ctx)
{
	struct bpf_sock *sk = bpf_map_lookup_elem(&steered_to, &(__u32){ 0 });

	if (sk) {
		bpf_sk_assign(ctx, sk, 0);
		bpf_sk_release(sk);
	}
	return SK_PASS;
}

SEC("tc")
int steer_at_ingress(struct __sk_buff *skb)
{
	struct bpf_sock *sk = bpf_map_lookup_elem(&steered_to, &(__u32){ 0 });

	if (sk) {
		if (!bpf_sk_assign(skb, sk, 0))
			__sync_fetch_and_add(&redirected, 1);
		bpf_sk_release(sk);
	}
	return 0;
}

/* The packet loses its socket and its route, and never meets the loopback driver. */
SEC("tc")
int bypass_loopback(struct __sk_buff *skb)
{
	__sync_fetch_and_add(&redirected, 1);
	return (int)bpf_redirect(LOOPBACK_IFINDEX, BPF_F_INGRESS);
}

SEC("tc")
int enter_realm(struct __sk_buff *skb)
{
	struct in6_addr address = bridged.address;

	bridged.owner = bpf_skb_port_space_owner(skb, &address, bridged.realm);
	if (skb->protocol != bpf_htons(ETH_P_ARP) && skb->pkt_type == PACKET_HOST)
		bpf_skb_set_port_space(skb, (__u64)bridged.realm << 32);
	return 0;
}

SEC("tc")
int leave_realm(struct __sk_buff *skb)
{
	__u64 origin = bpf_skb_port_space(skb);

	if (origin >> 32 == bridged.realm) {
		bridged.origin = origin;
		bpf_skb_set_port_space(skb, 0);
	}
	return 0;
}

SEC("tc")
int give_tag(struct __sk_buff *skb)
{
	bpf_skb_set_port_space(skb, new_packet_tag);
	return 0;
}

SEC("tc")
int count_datagrams(struct __sk_buff *skb)
{
	__u32 offset = skb->protocol == bpf_htons(ETH_P_IP) ? IPV4_PROTOCOL_AT : IPV6_PROTOCOL_AT;
	__u8 protocol = 0;

	bpf_skb_load_bytes(skb, ETH_HLEN + offset, &protocol, 1);
	if (protocol != IPPROTO_UDP)
		return 0;
	__sync_fetch_and_add(&border.datagrams, 1);
	return border.verdict;
}

SEC("tc")
int ask_about_the_host(struct __sk_buff *skb)
{
	struct in6_addr address = asked.address, source = {};

	asked.result = bpf_skb_netns_source(skb, &address, &source, sizeof(source));
	asked.source = source;
	asked.local = bpf_skb_netns_has_addr(skb, &address);
	return 0;
}

SEC("fmod_ret/bpf_current_port_space")
int BPF_PROG(answer_space)
{
	return is_caller() ? (int)current_space : 0;
}
