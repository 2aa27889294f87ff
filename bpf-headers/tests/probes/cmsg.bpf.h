/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */

struct cmsg_io control;

static __always_inline __u64 payload_size(void)
{
	return control.size & (sizeof(control.payload) - 1);
}

SEC("cgroup/syscall_sendmsg")
int cmsg_list(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct syscallbpf_cmsg cmsg = {};

	for (int i = 0; i < CMSG_MOST; i++) {
		control.result = syscallbpf_cmsg_next(ctx, &cmsg);
		if (control.result)
			break;
		control.seen[i].level = cmsg.level;
		control.seen[i].type = cmsg.type;
		control.seen[i].len = cmsg.len;
		control.count++;
	}
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_recvmsg_exit")
int cmsg_read(struct bpf_cgroup_syscall_recvmsg_exit *ctx)
{
	struct syscallbpf_cmsg cmsg = {};

	control.result = syscallbpf_cmsg_find(ctx, &cmsg, control.level, control.type);
	if (!control.result)
		control.result = syscallbpf_cmsg_read(ctx, &cmsg, control.payload, payload_size());
	return BPF_SYSCALL_PASS;
}

/* Rewrites the first match and removes the second, so the cursor has to survive both. */
SEC("cgroup/syscall_sendmsg")
int cmsg_edit(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct syscallbpf_cmsg cmsg = {};
	int err = syscallbpf_cmsg_find(ctx, &cmsg, control.level, control.type);

	if (!err)
		err = syscallbpf_cmsg_write(ctx, &cmsg, control.payload, payload_size());
	if (!err)
		err = syscallbpf_cmsg_find(ctx, &cmsg, control.level, control.type);
	control.result = err ? err : syscallbpf_cmsg_remove(ctx, &cmsg);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_sendmsg")
int cmsg_remove_all(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	control.result = syscallbpf_cmsg_remove_all(ctx, control.level, control.type);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_sendmsg")
int cmsg_append(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	control.result = syscallbpf_cmsg_append(ctx, control.level, control.type, control.payload,
						payload_size());
	return BPF_SYSCALL_PASS;
}
