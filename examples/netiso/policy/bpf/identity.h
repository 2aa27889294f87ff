/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Which program a process is. A program is an inode as it was at one time: the kernel alone sets
 * the time of an inode's last change, so a file that is overwritten or replaced is another program.
 */
#ifndef NETISO_POLICY_BPF_IDENTITY_H
#define NETISO_POLICY_BPF_IDENTITY_H

#include "events/ring.bpf.h"
#include "policy/bpf/paths.h"

#define FUSE_SUPER_MAGIC 0x65735546

struct process {
	struct point
		program; /* as of the execve(), so that an upgrade on disk does not change it */
	__u64 doubt;
};

/*
 * By the address of a process's leader, since programs for packets have no task storage. Those
 * that were running when programs.h began to follow their pod have no entry.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 18);
	__type(key, __u64);
	__type(value, struct process);
} processes SEC(".maps");

static __always_inline struct process *process_of(const struct task_struct *task)
{
	__u64 leader = address_of(task->group_leader);

	return bpf_map_lookup_elem(&processes, &leader);
}

/* @file is an address. */
__noinline int identify_file(struct process *process, __u64 file)
{
	const struct inode *inode = read_as(struct file, file)->f_inode;
	const struct super_block *filesystem = inode->i_sb;

	if (!process)
		return 0;
	process->program.high = inode->i_ctime_sec * NS_PER_SECOND + inode->i_ctime_nsec;
	process->program.low = inode->i_ino ^ (__u64)filesystem->s_dev << 32;
	/* Whoever serves such a file system can make up those numbers. */
	process->doubt = filesystem->s_magic == FUSE_SUPER_MAGIC || filesystem->s_user_ns->level ?
				 DOUBT_FILE_SYSTEM :
				 DOUBT_NONE;
	return 0;
}

/* @task is an address. */
__noinline int identify_task(struct process *process, __u64 task)
{
	const struct task_struct *known = read_as(struct task_struct, task);
	const struct process *followed = process_of(known);

	if (!process)
		return 0;
	if (followed)
		*process = *followed;
	else
		identify_file(process, address_of(known->mm->exe_file));
	return 0;
}

/* Sets @program to the caller's, or to zeros, and returns the doubt. */
static __always_inline __u32 identify_caller(struct point *program)
{
	struct process process = {};

	identify_task(&process, bpf_get_current_task());
	*program = process.doubt ? (struct point){} : process.program;
	return process.doubt;
}

/* Fills in all but the doubt. */
__noinline int describe_caller(struct actor *actor, struct walk *walk)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct file *binary = task->mm->exe_file;

	if (!actor || !walk)
		return 0;
	actor->pid = task->tgid;
	bpf_probe_read_kernel(actor->command, sizeof(actor->command), task->comm);
	walk->any_namespace = true;
	copy_path(actor->binary, walk, address_of(binary->f_path.mnt),
		  address_of(binary->f_path.dentry));
	return 0;
}

static __always_inline bool same_program(const struct point *a, const struct point *b)
{
	return !((a->high ^ b->high) | (a->low ^ b->low));
}

/* stat() would not do: overlays and Btrfs show other numbers than the inode has. */
SEC("syscall")
int identify(struct identify_request *request)
{
	struct file **files = bpf_get_current_task_btf()->files->fdt->fd;
	struct process process = {};
	__u64 file = 0;

	bpf_probe_read_kernel(&file, sizeof(file), files + request->fd);
	identify_file(&process, file);
	request->program.high = process.program.high;
	request->program.low = process.program.low;
	request->doubt = process.doubt;
	return file ? 0 : -EBADF;
}

#endif /* NETISO_POLICY_BPF_IDENTITY_H */
