/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */

SYSCALLBPF_CGROUP_MAP(values, int);

SEC("cgroup/syscall_listen")
int deny(struct bpf_cgroup_syscall_listen *ctx)
{
	return syscallbpf_deny(ctx, ctx->backlog);
}

SEC("cgroup/syscall_raw")
int answer(struct bpf_cgroup_syscall_raw *ctx)
{
	return syscallbpf_answer(ctx, syscallbpf_get(ctx, args[2]));
}

SEC("cgroup/syscall_getsockopt")
int answer_with(struct bpf_cgroup_syscall_getsockopt *ctx)
{
	int value = ctx->optname + 1;

	return syscallbpf_answer_with(ctx, &value, sizeof(value));
}

/* In plain C, clang merges these branches into one access through a computed pointer. */
SEC("cgroup/syscall_socket")
int either_field(struct bpf_cgroup_syscall_socket *ctx)
{
	__u32 value = ctx->ret ? syscallbpf_get(ctx, family) : syscallbpf_get(ctx, type);

	if (value & 1)
		syscallbpf_set(ctx, protocol, value);
	else
		syscallbpf_set(ctx, family, value);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_bind")
int index_array(struct bpf_cgroup_syscall_bind *ctx)
{
	const __u8 *from = syscallbpf_array_ro(ctx, ss_data);
	__u8 *to = syscallbpf_array(ctx, ss_data);

	if (from && to)
		to[from[0] & 127] = from[1];
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_raw")
int cgroup_value(struct bpf_cgroup_syscall_raw *ctx)
{
	int *value = syscallbpf_cgroup_value(&values);

	return syscallbpf_answer(ctx, value ? *value : -ENOENT);
}
