/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_SYSCALLS_H
#define SBPF_SYSCALLS_H

#include <syscallbpf.h>

/*
 * The syscalls that a raw link selects, in the kernel's layout, or in the first word the kinds of call
 * that a typed one does. No bit at all means every one.
 */
struct sbpf_syscall_set {
	__u64 words[BPF_SYSCALL_RAW_SET_SIZE / sizeof(__u64)];
};

static inline bool sbpf_syscall_set_is_all(const struct sbpf_syscall_set *set)
{
	for (size_t i = 0; i < sizeof(set->words) / sizeof(set->words[0]); i++) {
		if (set->words[i])
			return false;
	}
	return true;
}

/* Parses a list such as "read,write". Errors start with @label. */
int sbpf_syscall_set_parse(struct sbpf_syscall_set *set, const char *names, const char *label,
			   struct syscallbpf_error *err);

#endif
