// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Asking the kernel which syscall programs a cgroup has. */
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "cgroup.h"
#include "error.h"
#include "hooks.h"
#include "scope.h"

/* The query of union bpf_attr as Linux 6.12 has it. libbpf 1.1 does not know link_ids. */
struct query_attr {
	__u32 target_fd;
	__u32 attach_type;
	__u32 query_flags;
	__u32 attach_flags;
	__aligned_u64 prog_ids;
	__u32 count;
	__u32 unused;
	__aligned_u64 prog_attach_flags;
	__aligned_u64 link_ids;
	__aligned_u64 link_attach_flags;
	__u64 revision;
};

/* Returns the count, with that many program ids in @ids and the link ids from `*room` on. */
static int query(int cgroup_fd, int hook, bool inherited, __u32 **ids, __u32 *room)
{
	for (*room = BPF_SYSCALL_MAX_PROGS;; *room *= 2) {
		struct query_attr attr = {
			.target_fd = cgroup_fd,
			.attach_type = hook,
			.query_flags = inherited ? BPF_F_QUERY_EFFECTIVE : 0,
			.count = *room,
		};

		free(*ids);
		*ids = calloc(*room, 2 * sizeof(**ids));
		if (!*ids)
			return -ENOMEM;
		attr.prog_ids = (uintptr_t)*ids;
		attr.link_ids = (uintptr_t)(*ids + *room);
		if (!syscall(SYS_bpf, BPF_PROG_QUERY, &attr, sizeof(attr)))
			return attr.count;
		if (errno != ENOSPC)
			return sbpf_errno();
	}
}

/* The kernel cuts a program's name to 15 bytes, but its BTF has the whole. */
static int program_name(__u32 id, char *name, size_t size)
{
	SCOPED_FD int fd = bpf_prog_get_fd_by_id(id);
	struct bpf_func_info function = {};
	struct bpf_prog_info info = {
		.func_info = (uintptr_t)&function,
		.func_info_rec_size = sizeof(function),
		.nr_func_info = 1,
	};
	__u32 len = sizeof(info);
	int ret = fd < 0 ? fd : bpf_obj_get_info_by_fd(fd, &info, &len);
	struct btf *btf;

	if (ret)
		return ret;
	btf = function.type_id ? btf__load_from_kernel_by_id(info.btf_id) : NULL;
	snprintf(name, size, "%s",
		 btf ? btf__name_by_offset(btf, btf__type_by_id(btf, function.type_id)->name_off) :
		       info.name);
	btf__free(btf);
	return 0;
}

static int link_cgroup(__u32 id, __u64 *cgroup_id)
{
	SCOPED_FD int fd = bpf_link_get_fd_by_id(id);
	struct bpf_link_info info = {};
	__u32 len = sizeof(info);
	int ret = fd < 0 ? fd : bpf_obj_get_info_by_fd(fd, &info, &len);

	*cgroup_id = info.cgroup.cgroup_id;
	return ret;
}

static int walk_hook(const struct syscallbpf_cgroup *cgroup, int hook, bool inherited,
		     syscallbpf_link_fn fn, void *ctx, struct syscallbpf_error *err)
{
	SCOPED_MEMORY __u32 *ids = NULL;
	__u32 room;
	int count = query(cgroup->fd, hook, inherited, &ids, &room);

	/* An older kernel lacks some hooks, and an unpatched one lacks the first. */
	if (count == -EINVAL && hook != BPF_CGROUP_SYSCALL_RAW)
		return 0;
	if (count == -EINVAL) {
		struct syscallbpf_kernel *kernel = syscallbpf_kernel__open(err);

		if (!kernel)
			return sbpf_errno();
		syscallbpf_kernel__close(kernel);
	}
	if (count < 0)
		return sbpf_fail(err, count, "cannot list the programs of %s: %m%s", cgroup->path,
				 sbpf_cure(count));

	for (int i = 0; i < count; i++) {
		char name[512];
		struct syscallbpf_link_info link = {
			.sz = sizeof(link),
			.program = name,
			.section = sbpf_hook(hook)->section,
			.hook = hook,
			.prog_id = ids[i],
			.link_id = ids[room + i],
		};
		int ret = program_name(link.prog_id, name, sizeof(name)) ?:
				  link_cgroup(link.link_id, &link.cgroup_id);

		/* It went, or is only just arriving. */
		if (ret == -ENOENT || ret == -EAGAIN)
			continue;
		if (ret)
			return sbpf_fail(err, ret, "cannot describe program %u: %m%s", link.prog_id,
					 sbpf_cure(ret));
		ret = fn(ctx, &link);
		if (ret)
			return ret;
	}
	return 0;
}

int syscallbpf_cgroup__for_each_link(const struct syscallbpf_cgroup *cgroup, bool inherited,
				     syscallbpf_link_fn fn, void *ctx, struct syscallbpf_error *err)
{
	int hook;

	syscallbpf_for_each_hook(hook) {
		int ret = walk_hook(cgroup, hook, inherited, fn, ctx, err);

		if (ret)
			return ret;
	}
	return 0;
}
