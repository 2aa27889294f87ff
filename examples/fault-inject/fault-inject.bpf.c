// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Fails a run of calls. The loader chooses the syscalls, and the others never come here. */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SYSCALLBPF_SETTING int error;
SYSCALLBPF_SETTING __u64 skip;
SYSCALLBPF_SETTING __u64 count = -1ULL;

__u64 calls;
__u64 faults;

SEC("cgroup/syscall_raw")
int inject(struct bpf_cgroup_syscall_raw *ctx)
{
	__u64 call = __sync_fetch_and_add(&calls, 1);

	if (call < skip || call - skip >= count)
		return BPF_SYSCALL_PASS;
	__sync_fetch_and_add(&faults, 1);
	return syscallbpf_deny(ctx, error);
}
