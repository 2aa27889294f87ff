// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The hooks, expanded from the kernel's table. */
#include <string.h>

#include "error.h"
#include "hooks.h"

#define ROW(name, type)                                                        \
	[(type)-BPF_CGROUP_SYSCALL_BASE] = { #name, SBPF_SECTION_PREFIX #name, \
					     sizeof(struct bpf_cgroup_syscall_##name) },
#define STEP(name, NAME, ...) ROW(name, BPF_CGROUP_SYSCALL_##NAME)
#define HOOK(name, NAME, ...) \
	ROW(name, BPF_CGROUP_SYSCALL_##NAME) ROW(name##_exit, BPF_CGROUP_SYSCALL_##NAME##_EXIT)

static const struct sbpf_hook hooks[] = { BPF_CGROUP_SYSCALL_HOOKS(HOOK, STEP) };

const struct sbpf_hook *sbpf_hook(int hook)
{
	if (hook < BPF_CGROUP_SYSCALL_BASE || hook >= __MAX_BPF_CGROUP_SYSCALL)
		return NULL;
	hook -= BPF_CGROUP_SYSCALL_BASE;
	return hooks[hook].name ? &hooks[hook] : NULL;
}

int syscallbpf_hook_next(int hook)
{
	if (hook < BPF_CGROUP_SYSCALL_BASE)
		return BPF_CGROUP_SYSCALL_BASE;
	while (hook < __MAX_BPF_CGROUP_SYSCALL) {
		if (sbpf_hook(++hook))
			return hook;
	}
	return 0;
}

const char *syscallbpf_hook_name(int hook)
{
	const struct sbpf_hook *row = sbpf_hook(hook);

	return row ? row->name : NULL;
}

int syscallbpf_hook_by_name(const char *name, struct syscallbpf_error *err)
{
	struct sbpf_guess guess = { .typed = name };
	int hook;

	syscallbpf_for_each_hook(hook) {
		if (!strcmp(name, sbpf_hook(hook)->name))
			return hook;
	}
	syscallbpf_for_each_hook(hook)
		sbpf_guess_offer(&guess, sbpf_hook(hook)->name);
	return sbpf_fail(err, -ENOENT, "no hook \"%s\"%s", name, guess.hint);
}
