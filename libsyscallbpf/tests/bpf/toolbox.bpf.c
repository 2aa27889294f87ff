// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Maps of each kind, and programs to run on made-up contexts. */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define MAP(name, map_type, entries)          \
	struct {                              \
		__uint(type, map_type);       \
		__uint(max_entries, entries); \
		__type(key, __u32);           \
		__type(value, __u32);         \
	} name SEC(".maps")

MAP(hash, BPF_MAP_TYPE_HASH, 50000);
MAP(tiny, BPF_MAP_TYPE_HASH, 2);
MAP(array, BPF_MAP_TYPE_ARRAY, 4);
MAP(per_cpu, BPF_MAP_TYPE_PERCPU_ARRAY, 1);
SYSCALLBPF_CGROUP_MAP(storage, __u32);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4);
	__type(key, __u64);
	__type(value, __u32);
} by_id SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

/* Reports its argument, and answers with the sum of the caller's two values. */
SEC("cgroup/syscall_raw/sched_get_priority_max")
int report(struct bpf_cgroup_syscall_raw *ctx)
{
	__u64 id = bpf_get_current_cgroup_id(), argument = ctx->args[0];
	__u32 *stored = syscallbpf_cgroup_value(&storage);
	__u32 *hashed = bpf_map_lookup_elem(&by_id, &id);

	bpf_ringbuf_output(&ring, &argument, sizeof(argument), 0);
	return syscallbpf_answer(ctx, (stored ? *stored : 0) + (hashed ? *hashed : 0));
}

SEC("cgroup/syscall_socket")
int only_inet6(struct bpf_cgroup_syscall_socket *ctx)
{
	if (ctx->family != AF_INET && ctx->family != AF_INET6)
		return syscallbpf_deny(ctx, EPERM);
	ctx->family = AF_INET6;
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_path?")
int move_old(struct bpf_cgroup_syscall_path *ctx)
{
	char start[5] = {};

	bpf_syscall_data_read(ctx, 0, start, sizeof(start) - 1);
	if (syscallbpf_str_equal(start, "/old"))
		bpf_syscall_data_replace(ctx, 0, 4, "/brand-new", 10);
	return BPF_SYSCALL_PASS;
}
