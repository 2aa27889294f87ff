// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Changes what uname() says:
 *
 *   syscallbpf run uname-spoof.bpf.o -- uname -a
 */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct names {
	char nodename[65];
	char release[65];
};

/* A cgroup can be given names of its own, at any time. An empty one keeps the default. */
SYSCALLBPF_CGROUP_MAP(names, struct names);

/* The defaults, which --set changes. */
SYSCALLBPF_SETTING char nodename[65] = "spoofed";
SYSCALLBPF_SETTING char release[65] = "9.9.9-syscallbpf";

SEC("cgroup/syscall_uname_exit")
int spoof_uname(struct bpf_cgroup_syscall_uname_exit *ctx)
{
	struct names *own = syscallbpf_cgroup_value(&names);

	syscallbpf_set_str(ctx, nodename, nodename);
	syscallbpf_set_str(ctx, release, release);
	if (own && own->nodename[0])
		syscallbpf_set_str(ctx, nodename, own->nodename);
	if (own && own->release[0])
		syscallbpf_set_str(ctx, release, own->release);
	return BPF_SYSCALL_PASS;
}
