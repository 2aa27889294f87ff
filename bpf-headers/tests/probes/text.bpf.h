/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */

struct text_io text;

SEC("cgroup/syscall_uname")
int strings(struct bpf_cgroup_syscall_uname *ctx)
{
	char on_stack[sizeof(text.b)];

	__builtin_memcpy(on_stack, text.b, sizeof(on_stack));
	text.len = syscallbpf_str_len(text.a);
	text.number = (int)syscallbpf_str_len(text.long_text);
	text.equal = syscallbpf_str_equal(text.a, on_stack);
	text.starts = syscallbpf_str_starts_with(text.a, text.b);
	text.literal = syscallbpf_str_equal(text.a, "ab");
	text.result = syscallbpf_str_copy(text.copy, text.a);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_uname_exit")
int fields(struct bpf_cgroup_syscall_uname_exit *ctx)
{
	text.result = syscallbpf_set_str(ctx, release, text.a);
	text.second = syscallbpf_get_str(ctx, machine, text.copy);
	syscallbpf_set_str(ctx, sysname, "literal");
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_sethostname_exit")
int read_only_field(struct bpf_cgroup_syscall_sethostname_exit *ctx)
{
	text.result = syscallbpf_set_str(ctx, name, "new");
	text.second = syscallbpf_get_str(ctx, name, text.copy);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_path")
int data(struct bpf_cgroup_syscall_path *ctx)
{
	char on_stack[sizeof(text.a)];

	__builtin_memcpy(on_stack, text.a, sizeof(on_stack));
	text.equal = syscallbpf_data_equal(ctx, text.a);
	text.starts = syscallbpf_data_starts_with(ctx, on_stack);
	text.ends = syscallbpf_data_ends_with(ctx, text.a);
	text.literal = syscallbpf_data_ends_with(ctx, "ab");
	text.result = syscallbpf_data_get(ctx, text.copy);
	syscallbpf_data_set(ctx, text.b);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_getdents_dirent")
int edit_entry(struct bpf_cgroup_syscall_getdents_dirent *ctx)
{
	if (syscallbpf_dirent_is_dots(ctx) || syscallbpf_dirent_is(ctx, "secret"))
		return syscallbpf_dirent_hide(ctx);
	if (syscallbpf_dirent_is(ctx, "old"))
		syscallbpf_dirent_rename(ctx, "renamed");
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_getdents")
int add_entries(struct bpf_cgroup_syscall_getdents *ctx)
{
	syscallbpf_dirent_add(ctx, "added", 7, DT_DIR);
	syscallbpf_dirent_add(ctx, text.a, 8, DT_REG);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_open_resolved")
int answer_text(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	return syscallbpf_answer_text(ctx, "some text\n");
}
