// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <bpf/btf.h>
#include <string.h>

#include "kernel_btf.h"

static const struct btf *kernel_btf(void)
{
	static struct btf *btf;

	if (!btf)
		btf = btf__parse_raw("/sys/kernel/btf/vmlinux");
	return btf;
}

static int find_prog_type(void)
{
	const struct btf *btf = kernel_btf();
	int id = btf ? btf__find_by_name_kind(btf, "bpf_prog_type", BTF_KIND_ENUM) : -1;
	const struct btf_type *type;

	if (id < 0)
		return -1;
	type = btf__type_by_id(btf, id);
	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_enum *value = btf_enum(type) + i;

		if (!strcmp(btf__name_by_offset(btf, value->name_off),
			    "BPF_PROG_TYPE_CGROUP_SYSCALL"))
			return value->val;
	}
	return -1;
}

int kernel_syscall_prog_type(void)
{
	static int type;

	if (!type)
		type = find_prog_type();
	return type;
}

int kernel_function_id(const char *name)
{
	return kernel_btf() ? btf__find_by_name_kind(kernel_btf(), name, BTF_KIND_FUNC) : -1;
}

bool kernel_has_function(const char *name)
{
	return kernel_function_id(name) > 0;
}
