// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Programs that count a socket's packets, for the tests of bpf_skb_excuse_stream(). */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

extern int bpf_skb_excuse_stream(struct __sk_buff *skb) __ksym;

__u64 watched_socket;
__u32 asker_runs, bystander_runs;
int answer;

/* Both load for ingress, and attach for either direction. */
SEC("cgroup/skb")
int asker(struct __sk_buff *skb)
{
	if (!watched_socket || bpf_get_socket_cookie(skb) == watched_socket) {
		asker_runs++;
		answer = bpf_skb_excuse_stream(skb);
	}
	return 1;
}

SEC("cgroup/skb")
int bystander(struct __sk_buff *skb)
{
	if (bpf_get_socket_cookie(skb) == watched_socket)
		bystander_runs++;
	return 1;
}
