/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_HOOKS_H
#define SBPF_HOOKS_H

#include <syscallbpf.h>

#define SBPF_SECTION_PREFIX "cgroup/syscall_"
#define SBPF_CONTEXT_PREFIX "bpf_cgroup_syscall_"

struct sbpf_hook {
	const char *name;
	const char *section;
	size_t context_size;
};

/* NULL for anything but a hook's attach type. */
const struct sbpf_hook *sbpf_hook(int hook);

static inline bool sbpf_hook_is_raw(int hook)
{
	return hook == BPF_CGROUP_SYSCALL_RAW || hook == BPF_CGROUP_SYSCALL_RAW_EXIT;
}

/* How many bytes of a set the kernel takes for a link on @hook. */
static inline size_t sbpf_hook_set_size(int hook)
{
	return sbpf_hook_is_raw(hook) ? BPF_SYSCALL_RAW_SET_SIZE : sizeof(__u64);
}

#endif
