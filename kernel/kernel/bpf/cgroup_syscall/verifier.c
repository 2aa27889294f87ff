// SPDX-License-Identifier: GPL-2.0
/* What the verifier lets a program do, expanded from the hook table. */
#include <linux/bpf-cgroup.h>
#include <linux/nsproxy.h>
#include <net/bpf_sk_storage.h>

#include "internal.h"

/* clang-format off */
#define DESCRIBE_FIELD(_kind, type, name, n, entry, exit, ...) {				\
	.offset = offsetof(typeof(*ctx), name) - CTX_OFFSET,					\
	.size = FIELD_##_kind == FIELD_SOCK ? sizeof(u64) : sizeof(ctx->name),			\
	.kind = FIELD_##_kind,									\
	.access = { FIELD_##entry, FIELD_##exit },						\
	.is_data_len = !__builtin_strcmp(#name, "data_len"),					\
},

#define DESCRIBE_CONTEXT(name, ...)								\
	static const struct cgroup_syscall_field *name##_fields(void)				\
	{											\
		struct cgroup_syscall_##name *ctx;						\
		static const struct cgroup_syscall_field fields[] = {				\
			BPF_SYSCALL_FIELDS_##name(DESCRIBE_FIELD) {}				\
		};										\
												\
		return fields;									\
	}

BPF_CGROUP_SYSCALL_HOOKS(DESCRIBE_CONTEXT, DESCRIBE_CONTEXT)

#define ROW(name, id, OP, exit, ...)								\
[id] = {											\
	.fields = name##_fields,								\
	.size = sizeof(struct { BPF_SYSCALL_FIELDS_##name(BPF_SYSCALL_DECLARE) }),		\
	.op = CGROUP_SYSCALL_##OP,								\
	.has_exit = (exit),									\
	.kfuncs = { __VA_ARGS__ },								\
},
#define HOOK_ROW(name, NAME, id, entry, exit) ROW(name, id, NAME, true, entry, exit)
#define STEP_ROW(name, NAME, id, kfuncs, OP) ROW(name, id, OP, false, kfuncs)

const struct cgroup_syscall_row cgroup_syscall_rows[CGROUP_SYSCALL_NR_IDS] = {
	BPF_CGROUP_SYSCALL_HOOKS(HOOK_ROW, STEP_ROW)
};

/* clang-format on */

bool cgroup_syscall_hook_exists(u32 type)
{
	u32 slot = type - BPF_CGROUP_SYSCALL_BASE;

	return slot < CGROUP_SYSCALL_NR_SLOTS &&
	       (!(slot & 1) || cgroup_syscall_rows[slot / 2].has_exit);
}

/*
 * Whether a program may treat these bytes of its context as plain data. The
 * rule is by byte because compilers narrow and merge accesses to fields.
 */
bool cgroup_syscall_may_access(unsigned int slot, u32 offset, u32 size, bool write)
{
	u32 ctx_size = cgroup_syscall_rows[slot / 2].size, writable = 0;
	const struct cgroup_syscall_field *field;

	if (!size || offset >= ctx_size || size > ctx_size - offset)
		return false;

	for_each_field(field, slot) {
		u32 start = max_t(u32, offset, field->offset);
		u32 end = min_t(u32, offset + size, field->offset + field->size);

		if (start >= end)
			continue;
		if (field->kind == FIELD_SOCK)
			return false;
		if (field->access[slot & 1] == FIELD_RW)
			writable += end - start;
	}
	return !write || writable == size;
}

static bool is_valid_access(int off, int size, enum bpf_access_type type,
			    const struct bpf_prog *prog, struct bpf_insn_access_aux *info)
{
	unsigned int slot = cgroup_syscall_slot(prog);
	const struct cgroup_syscall_field *field;

	if (off < 0 || off % size)
		return false;

	for_each_field(field, slot) {
		if (field->kind != FIELD_SOCK || field->offset != off)
			continue;
		info->reg_type = field->access[slot & 1] == FIELD_SET ? PTR_TO_SOCKET :
									PTR_TO_SOCKET_OR_NULL;
		return type == BPF_READ && size == sizeof(u64);
	}
	return cgroup_syscall_may_access(slot, off, size, type == BPF_WRITE);
}

static u32 convert_ctx_access(enum bpf_access_type type, const struct bpf_insn *si,
			      struct bpf_insn *insn_buf, struct bpf_prog *prog, u32 *target_size)
{
	insn_buf[0] = *si;
	insn_buf[0].off += CTX_OFFSET;
	return 1;
}

BPF_CALL_1(bpf_get_netns_cookie_syscall, struct bpf_cgroup_syscall_kern *, kern)
{
	const struct cgroup_syscall_field *field;
	const struct sock *sk;

	if (!kern)
		return init_net.net_cookie;

	for_each_field(field, kern->slot) {
		if (field->kind != FIELD_SOCK)
			continue;
		sk = *(const struct sock **)((void *)kern + CTX_OFFSET + field->offset);
		if (sk)
			return sock_net(sk)->net_cookie;
	}
	return current->nsproxy ? current->nsproxy->net_ns->net_cookie : 0;
}

static const struct bpf_func_proto bpf_get_netns_cookie_syscall_proto = {
	.func = bpf_get_netns_cookie_syscall,
	.ret_type = RET_INTEGER,
	.arg1_type = ARG_PTR_TO_CTX_OR_NULL,
};

static const struct bpf_func_proto *get_func_proto(enum bpf_func_id id, const struct bpf_prog *prog)
{
	switch (id) {
	case BPF_FUNC_sk_storage_get:
		return &bpf_sk_storage_get_proto;
	case BPF_FUNC_sk_storage_delete:
		return &bpf_sk_storage_delete_proto;
	case BPF_FUNC_task_storage_get:
		return &bpf_task_storage_get_proto;
	case BPF_FUNC_task_storage_delete:
		return &bpf_task_storage_delete_proto;
	case BPF_FUNC_get_socket_cookie:
		return &bpf_get_socket_ptr_cookie_proto;
	case BPF_FUNC_get_netns_cookie:
		return &bpf_get_netns_cookie_syscall_proto;
	case BPF_FUNC_ktime_get_coarse_ns:
		return &bpf_ktime_get_coarse_ns_proto;
	case BPF_FUNC_perf_event_output:
		return &bpf_event_output_data_proto;
	default:
		return cgroup_current_func_proto(id, prog) ?: bpf_base_func_proto(id, prog);
	}
}

const struct bpf_verifier_ops cg_syscall_verifier_ops = {
	.get_func_proto = get_func_proto,
	.is_valid_access = is_valid_access,
	.convert_ctx_access = convert_ctx_access,
};

const struct bpf_prog_ops cg_syscall_prog_ops = {
	.test_run = cgroup_syscall_test_run,
};
