// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <bpf/btf.h>

#include "extension.h"
#include "harness.h"
#include "kernel_btf.h"

static int main_id, replaceable_id;

/* Every program declares one context type, so only the kernel's hook rules tell them apart. */
static int btf_fd(void)
{
	static struct btf *btf;
	int integer, pointer, prototype;

	if (btf)
		return btf__fd(btf);
	btf = btf__new_empty();
	ASSERT(btf);
	integer = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	pointer = btf__add_struct(btf, "bpf_cgroup_syscall_bind", 4);
	btf__add_field(btf, "answered", integer, 0, 0);
	pointer = btf__add_ptr(btf, pointer);
	prototype = btf__add_func_proto(btf, integer);
	btf__add_func_param(btf, "ctx", pointer);
	main_id = btf__add_func(btf, "program", BTF_FUNC_GLOBAL, prototype);
	replaceable_id = btf__add_func(btf, "replaceable", BTF_FUNC_GLOBAL, prototype);
	ASSERT_OK(btf__load_into_kernel(btf));
	return btf__fd(btf);
}

int load_extensible(const struct hook *hook)
{
	int empty = ASSERT_OK(bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, NULL, 4, 4, 1, NULL));
	int btf = btf_fd();
	struct bpf_func_info functions[] = { { 0, main_id }, { 3, replaceable_id } };
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = hook->type,
		    .prog_btf_fd = btf, .func_info = functions, .func_info_cnt = 2,
		    .func_info_rec_size = sizeof(functions[0]));

	/* An extension may make a tail call only if the function that it replaces has one. */
	return ASSERT_OK(bpf_prog_load(kernel_syscall_prog_type(), NULL, "Dual BSD/GPL",
				       INSNS(INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 2),
					     RETURN(BPF_SYSCALL_PASS), MAP_FD(2, empty),
					     MOV_IMM(3, 0), HELPER(tail_call), RETURN(0)),
				       &opts));
}

int try_load_extension(int target, const struct bpf_insn *insns, size_t count)
{
	int btf = btf_fd();
	struct bpf_func_info function = { 0, replaceable_id };
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .attach_prog_fd = target,
		    .attach_btf_id = replaceable_id, .prog_btf_fd = btf, .func_info = &function,
		    .func_info_cnt = 1, .func_info_rec_size = sizeof(function));

	return bpf_prog_load(BPF_PROG_TYPE_EXT, NULL, "Dual BSD/GPL", insns, count, &opts);
}

int try_extend(int extension, int target)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts, .target_btf_id = replaceable_id);

	return bpf_link_create(extension, target, 0, &opts);
}
