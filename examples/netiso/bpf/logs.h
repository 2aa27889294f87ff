/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Keeps a detached pod from erasing its log by accident. */
#ifndef NETISO_BPF_LOGS_H
#define NETISO_BPF_LOGS_H

#include "pods.h"
#include <bpf/bpf_core_read.h>

#define same_path(path, literal) (!bpf_strncmp(path, sizeof(literal), literal))

/* The descriptor that a path such as /dev/stderr stands for, or 0. */
static __always_inline __u32 output_named(const char *path)
{
	if (same_path(path, "/dev/stdout") || same_path(path, "/dev/fd/1") ||
	    same_path(path, "/proc/self/fd/1"))
		return 1;
	if (same_path(path, "/dev/stderr") || same_path(path, "/dev/fd/2") ||
	    same_path(path, "/proc/self/fd/2"))
		return 2;
	return 0;
}

__noinline int names_log(struct bpf_cgroup_syscall_open *ctx)
{
	struct file **files = bpf_get_current_task_btf()->files->fdt->fd;
	char path[24] = {};
	struct file *file = NULL;
	__u32 fd;

	bpf_syscall_data_read(ctx, 0, path, sizeof(path));
	fd = output_named(path);
	if (!fd)
		return 0;
	bpf_probe_read_kernel(&file, sizeof(file), files + fd);
	return stat_dev(BPF_CORE_READ(file, f_inode, i_sb, s_dev)) == node.logs_dev;
}

/* A log is a file, so "echo > /dev/stderr", harmless on a terminal or a pipe, would erase it. */
SEC("cgroup/syscall_open")
int keep_log(struct bpf_cgroup_syscall_open *ctx)
{
	__u64 flags = ctx->flags;

	if (flags & O_ACCMODE && ctx->data_len <= sizeof("/proc/self/fd/1") && names_log(ctx))
		ctx->flags = (flags & ~(__u64)O_TRUNC) | O_APPEND;
	return BPF_SYSCALL_PASS;
}

#endif /* NETISO_BPF_LOGS_H */
