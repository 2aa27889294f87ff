// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The two programs of a sandbox that refuses one port of 127.0.0.1 and ::1. */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u16 refused_port;

static __always_inline bool is_refused(const struct syscallbpf_inet *to)
{
	struct syscallbpf_ip four = SYSCALLBPF_IP4(127, 0, 0, 1);
	struct syscallbpf_ip six = SYSCALLBPF_IP6(0, 0, 0, 0, 0, 0, 0, 1);

	return to->port == refused_port &&
	       (syscallbpf_ip_equal(&to->ip, &four) || syscallbpf_ip_equal(&to->ip, &six));
}

SEC("cgroup/syscall_connect")
int guard_connect(struct bpf_cgroup_syscall_connect *ctx)
{
	struct syscallbpf_inet to;

	if (!syscallbpf_inet_destination(ctx, &to) && is_refused(&to))
		return syscallbpf_deny(ctx, EDOM);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_sendmsg")
int guard_sendmsg(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct syscallbpf_inet to;

	if (!syscallbpf_inet_destination(ctx, &to) && is_refused(&to))
		return syscallbpf_deny(ctx, EDOM);
	/* The socket may have been connected before the sandbox began. */
	if (!syscallbpf_inet_peer(ctx->sk, &to) && is_refused(&to))
		return syscallbpf_deny(ctx, EDOM);
	return BPF_SYSCALL_PASS;
}
