// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Shows one folder in the place of another, to every syscall that takes a path:
 *
 *   syscallbpf run --set from=/etc/app --set to=/srv/staging folder-redirect.bpf.o -- CMD
 *
 * It goes by the absolute path, and so by any relative one that starts inside the folder. A path
 * that enters from outside, through a link or one name at a time as "mkdir -p" does, still finds
 * the original.
 */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SYSCALLBPF_SETTING char from[4096];
SYSCALLBPF_SETTING char to[4096];

SEC("cgroup/syscall_path")
int redirect_folder(struct bpf_cgroup_syscall_path *ctx)
{
	int err = syscallbpf_path_redirect(ctx, from, to);

	return err < 0 ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}
