// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A tail call, and a global but no map of state. The second release moves it from .bss to .data. */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

int answer = RELEASE - 1;

SEC("cgroup/syscall_raw/sched_get_priority_max,sched_get_priority_min")
int target(struct bpf_cgroup_syscall_raw *ctx)
{
	return syscallbpf_answer(ctx, answer);
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, int(struct bpf_cgroup_syscall_raw *));
} table SEC(".maps") = { .values = { target } };

SEC("cgroup/syscall_raw/sched_get_priority_max")
int entry(struct bpf_cgroup_syscall_raw *ctx)
{
	bpf_tail_call(ctx, &table, 0);
	return BPF_SYSCALL_PASS;
}
