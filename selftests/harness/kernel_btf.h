/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Asks the running kernel's BTF what it was built with. */
#ifndef SELFTESTS_KERNEL_BTF_H
#define SELFTESTS_KERNEL_BTF_H

#include <stdbool.h>

/* The value of BPF_PROG_TYPE_CGROUP_SYSCALL, or -1 on a kernel without the patch. */
int kernel_syscall_prog_type(void);
/* Negative if the kernel has no such function. */
int kernel_function_id(const char *name);
bool kernel_has_function(const char *name);

#endif /* SELFTESTS_KERNEL_BTF_H */
