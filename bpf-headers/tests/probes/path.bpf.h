/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */

struct path_io path;

SEC("cgroup/syscall_path")
int redirect(struct bpf_cgroup_syscall_path *ctx)
{
	path.literal = syscallbpf_path_starts_with(ctx, "/a/b");
	path.starts = syscallbpf_path_starts_with(ctx, path.from);
	path.result = syscallbpf_path_redirect(ctx, path.from, path.to);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_open_resolved")
int guard_folder(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	path.result = syscallbpf_object_under(ctx, &path.scratch, path.from);
	return path.result ? syscallbpf_deny(ctx, EKEYREJECTED) : BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_lookup")
int find_place(struct bpf_cgroup_syscall_lookup *ctx)
{
	path.literal = syscallbpf_lookup_names(ctx, &path.real);
	path.starts = syscallbpf_object_is(ctx, &path.scratch, &path.real);
	path.result = syscallbpf_lookup_is(ctx, &path.scratch, &path.real);
	if (path.starts > 0)
		return syscallbpf_lookup_jump_to_parent(ctx, &path.real);
	return path.result > 0 ? syscallbpf_lookup_jump(ctx, &path.real) : BPF_SYSCALL_PASS;
}
