// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Asking the running kernel which hooks it has. */
#include <string.h>
#include <sys/utsname.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "error.h"
#include "scope.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct syscallbpf_kernel {
	int prog_type;
};

/* The type is appended to an enum that upstream appends to as well, so its value can move. */
static int find_prog_type(const struct btf *btf)
{
	int id = btf__find_by_name_kind(btf, "bpf_prog_type", BTF_KIND_ENUM);
	const struct btf_type *type;

	if (id < 0)
		return -EOPNOTSUPP;
	type = btf__type_by_id(btf, id);
	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_enum *value = &btf_enum(type)[i];

		if (!strcmp(btf__name_by_offset(btf, value->name_off),
			    "BPF_PROG_TYPE_CGROUP_SYSCALL"))
			return value->val;
	}
	return -EOPNOTSUPP;
}

static int unpatched(const char *detail, struct syscallbpf_error *err)
{
	struct utsname host = {};

	uname(&host);
	return sbpf_fail(
		err, -EOPNOTSUPP,
		"this kernel (Linux %s) has no syscall hooks%s: boot one with the syscallbpf patch and CONFIG_CGROUP_BPF_SYSCALL=y. In the syscallbpf sources, \"tools/vm -- COMMAND\" runs a command on one and \"tools/kernel deb\" builds one to install",
		host.release, detail);
}

/* Does the kernel load a program that only returns BPF_SYSCALL_PASS? */
static int load_empty(int prog_type, int hook)
{
	const struct bpf_insn insns[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = BPF_SYSCALL_PASS },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = hook);
	int fd = bpf_prog_load(prog_type, NULL, "Dual BSD/GPL", insns, 2, &opts);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

static int read_prog_type(struct syscallbpf_error *err)
{
	struct btf *btf;
	int type;

	if (access(KERNEL_BTF, F_OK) && errno == ENOENT)
		return unpatched(", or no " KERNEL_BTF " to find them in", err);
	btf = btf__parse_raw(KERNEL_BTF);
	if (!btf && errno == EINVAL)
		return unpatched(", or its BTF is too new for this libbpf", err);
	if (!btf)
		return sbpf_fail_errno(err, KERNEL_BTF ": %m");
	type = find_prog_type(btf);
	btf__free(btf);

	/* With the option off, the enumerator is there and the program type is not. */
	if (type < 0 || load_empty(type, BPF_CGROUP_SYSCALL_RAW) == -EINVAL)
		return unpatched("", err);
	return type;
}

struct syscallbpf_kernel *syscallbpf_kernel__open(struct syscallbpf_error *err)
{
	int prog_type = read_prog_type(err);
	struct syscallbpf_kernel *kernel;

	if (prog_type < 0)
		return NULL;
	kernel = malloc(sizeof(*kernel));
	if (!kernel) {
		sbpf_no_memory(err);
		return NULL;
	}
	kernel->prog_type = prog_type;
	return kernel;
}

int syscallbpf_kernel__prog_type(const struct syscallbpf_kernel *kernel)
{
	return kernel->prog_type;
}

int syscallbpf_kernel__has_hook(const struct syscallbpf_kernel *kernel, int hook,
				struct syscallbpf_error *err)
{
	int ret = load_empty(kernel->prog_type, hook);

	if (!ret || ret == -EINVAL)
		return !ret;
	return sbpf_fail(err, ret, "cannot load a syscall program: %m%s", sbpf_cure(ret));
}

void syscallbpf_kernel__close(struct syscallbpf_kernel *kernel)
{
	free(kernel);
}
