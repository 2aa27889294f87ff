/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Socket families, capabilities and files. FEATURE_CONFINEMENT loads these. Files are judged when
 * they are opened or changed, so none of this is on the path of read() or write().
 */
#ifndef NETISO_POLICY_BPF_CONFINE_H
#define NETISO_POLICY_BPF_CONFINE_H

#include "policy/bpf/lsm.h"

#define CAP_OPT_NOAUDIT 0x2
#define FMODE_EXEC 0x20 /* in f_flags */
#define FMODE_BACKING 0x1000000
#define MNT_INTERNAL 0x4000
#define RENAME_EXCHANGE 0x2
#define MODE_TYPE 0170000
#define MODE_DIRECTORY 0040000

/* Beside the access that is wanted: the path is as another process saw it. */
#define AS_BOUND 0x200

/* The caller's pod, if its policy has @flag, with that policy's key in @key. */
static __always_inline struct governed *confined_by(__u32 flag, bool executing,
						    struct table_key *key)
{
	struct governed *pod = governed_task();

	if (!pod)
		return NULL;
	*key = (struct table_key){ pod->table.cgroup, edition_of(pod) };
	return key->edition & flag && !acts_for_host(pod, executing) ? pod : NULL;
}

SEC("lsm/socket_create")
int BPF_PROG(confine_socket, int family, int type, int protocol, int kernels)
{
	const struct table_header *header;
	struct governed *pod;
	struct table_key key;

	pod = kernels ? NULL : confined_by(POLICY_HAS_SOCKETS, false, &key);
	if (!pod)
		return 0;
	header = header_of(&key);
	return decide(pod, key.edition, OPERATION_SOCKET, family,
		      header && (__u32)family < 64 && header->sockets >> family & 1) ?
		       0 :
		       -EPERM;
}

SEC("lsm/capable")
int BPF_PROG(confine_capability, const struct cred *cred, struct user_namespace *namespace,
	     int capability, unsigned int options)
{
	const struct table_header *header;
	struct governed *pod;
	struct table_key key;
	bool allowed;

	pod = confined_by(POLICY_HAS_CAPABILITIES, false, &key);
	if (!pod)
		return 0;
	header = header_of(&key);
	allowed = header && header->capabilities >> (capability & 63) & 1;
	/* The kernel is only asking, and does without if the answer is no. */
	if (options & CAP_OPT_NOAUDIT)
		return unless(allowed || key.edition & POLICY_ALERTS, -EPERM);
	return unless(decide(pod, key.edition, OPERATION_CAPABILITY, capability, allowed), -EPERM);
}

/* Opens a hearing on an object, given by addresses, and returns the access that the rules give it. */
__noinline __u32 access_to(struct hearing *hearing, const struct governed *pod, __u64 edition,
			   __u64 vfsmount, __u64 dentry)
{
	const struct meaning *meaning;

	if (!hearing)
		return 0;
	open_hearing(hearing, pod, edition, OPERATION_FILE);
	copy_path(hearing->report.deed.subject.text, &hearing->walk, vfsmount, dentry);
	meaning = meaning_of(&hearing->match.table, &hearing->report.deed.subject);
	if (!meaning)
		return 0;
	hearing->report.rule = meaning->rule;
	hearing->report.line = meaning->line;
	return meaning->access;
}

static __always_inline bool grant(struct hearing *hearing, struct governed *pod, __u32 wanted,
				  __u32 given)
{
	hearing->report.deed.detail = wanted;
	return close_hearing(hearing, pod, !(wanted & ~given & ~ACCESS_CREATED));
}

/* Whether the pod may have the access @wanted to an object. */
__noinline int may_access(struct governed *pod, __u64 edition, __u64 vfsmount, __u64 dentry,
			  __u32 wanted)
{
	struct hearing *hearing;

	if (!pod)
		return false;
	/* Pipes, memory files and the pod's log are in reach only through its own descriptors. */
	if (!(wanted & ACCESS_EXECUTE) &&
	    (read_as(struct vfsmount, vfsmount)->mnt_flags & MNT_INTERNAL ||
	     read_as(struct dentry, dentry)->d_sb->s_dev == pod->logs_dev))
		return true;
	hearing = own_hearing();
	if (!hearing)
		return false;
	hearing->walk.any_namespace = (wanted & AS_BOUND) != 0;
	return grant(hearing, pod, wanted & ~AS_BOUND,
		     access_to(hearing, pod, edition, vfsmount, dentry));
}

static __always_inline int judge_object(const struct vfsmount *vfsmount,
					const struct dentry *dentry, __u32 wanted, bool executing)
{
	struct table_key key;
	struct governed *pod = confined_by(POLICY_HAS_FILES, executing, &key);

	return !pod || may_access(pod, key.edition, address_of(vfsmount), address_of(dentry),
				  wanted) ?
		       0 :
		       -EACCES;
}

SEC("lsm/file_open")
int BPF_PROG(confine_open, struct file *file)
{
	bool executing = file->f_flags & FMODE_EXEC;
	struct table_key key;
	struct governed *pod = confined_by(POLICY_HAS_FILES, executing, &key);
	__u32 wanted = 0;

	if (!pod)
		return 0;
	if (executing)
		wanted = ACCESS_EXECUTE;
	else if ((file->f_inode->i_mode & MODE_TYPE) == MODE_DIRECTORY)
		wanted = ACCESS_LIST;
	else if (file->f_mode & FMODE_READ)
		wanted = ACCESS_READ;
	/* With neither, a file is open for ioctl() alone. O_TRUNC needs no mode. */
	if (!wanted || file->f_mode & FMODE_WRITE || file->f_flags & O_TRUNC)
		wanted |= ACCESS_WRITE;
	return may_access(pod, key.edition, address_of(file->f_path.mnt),
			  address_of(file->f_path.dentry), wanted) ?
		       0 :
		       -EACCES;
}

/* Or the loader would run whatever can be read. A compiler's memory file is only memory. */
static __always_inline int judge_code(const struct vfsmount *vfsmount, const struct dentry *dentry)
{
	if (vfsmount->mnt_flags & MNT_INTERNAL)
		return 0;
	return judge_object(vfsmount, dentry, ACCESS_EXECUTE, false);
}

SEC("lsm/mmap_file")
int BPF_PROG(confine_map, struct file *file, unsigned long asked, unsigned long protection)
{
	if (!file || !(protection & PROT_EXEC))
		return 0;
	return judge_code(file->f_path.mnt, file->f_path.dentry);
}

SEC("lsm/file_mprotect")
int BPF_PROG(confine_protect, struct vm_area_struct *area, unsigned long asked,
	     unsigned long protection)
{
	const struct backing_file *layer;
	const struct file *file;

	file = protection & PROT_EXEC ? area->vm_file : NULL;
	if (!file)
		return 0;
	if (!(file->f_mode & FMODE_BACKING))
		return judge_code(file->f_path.mnt, file->f_path.dentry);
	/* An overlay maps the file of one of its layers, whose own path no rule could name. */
	layer = read_as(struct backing_file, address_of(file));
	return judge_code(layer->user_path.mnt, layer->user_path.dentry);
}

#define CONFINE_ENTRY(hook, access)                                                       \
	SEC("lsm/path_" #hook)                                                            \
	int BPF_PROG(confine_##hook, const struct path *directory, struct dentry *dentry) \
	{                                                                                 \
		return judge_object(directory->mnt, dentry, access, false);               \
	}

CONFINE_ENTRY(mknod, ACCESS_WRITE | ACCESS_CREATED)
CONFINE_ENTRY(mkdir, ACCESS_WRITE | ACCESS_CREATED)
CONFINE_ENTRY(symlink, ACCESS_WRITE | ACCESS_CREATED)
CONFINE_ENTRY(unlink, ACCESS_WRITE)
CONFINE_ENTRY(rmdir, ACCESS_WRITE)

#define CONFINE_CHANGE(hook)                                                       \
	SEC("lsm/path_" #hook)                                                     \
	int BPF_PROG(confine_##hook, const struct path *path)                      \
	{                                                                          \
		return judge_object(path->mnt, path->dentry, ACCESS_WRITE, false); \
	}

CONFINE_CHANGE(truncate)
CONFINE_CHANGE(chmod)
CONFINE_CHANGE(chown)

/*
 * A new name must give an object no access that its old one did not. Returns 0 or an error:
 * EXDEV where copying would do, which is what mv then does.
 */
__noinline int judge_move(struct governed *pod, __u64 edition, __u64 vfsmount, __u64 from, __u64 to)
{
	struct hearing *hearing = own_hearing();
	__u32 after, before;

	if (!hearing)
		return -ENOMEM;
	after = access_to(hearing, pod, edition, vfsmount, to);
	if (!grant(hearing, pod, ACCESS_WRITE | ACCESS_CREATED, after))
		return -EACCES;
	/* What is in a folder moves with it. */
	after = (after | after >> ACCESS_BELOW_SHIFT) % (1 << ACCESS_BELOW_SHIFT);
	before = access_to(hearing, pod, edition, vfsmount, from);
	if (grant(hearing, pod, after | ACCESS_WRITE, before))
		return 0;
	return before & ACCESS_WRITE ? -EXDEV : -EACCES;
}

static __always_inline int confine_move(const struct path *directory, const struct dentry *from,
					const struct dentry *to, bool both_ways)
{
	struct table_key key;
	struct governed *pod = confined_by(POLICY_HAS_FILES, false, &key);
	__u64 vfsmount;
	int err;

	if (!pod)
		return 0;
	vfsmount = address_of(directory->mnt);
	err = judge_move(pod, key.edition, vfsmount, address_of(from), address_of(to));
	if (!err && both_ways)
		err = judge_move(pod, key.edition, vfsmount, address_of(to), address_of(from));
	if (!err)
		return 0;
	return opaque(err == -EXDEV) ? -EXDEV : -EACCES;
}

SEC("lsm/path_link")
int BPF_PROG(confine_link, struct dentry *from, const struct path *directory, struct dentry *to)
{
	return confine_move(directory, from, to, false);
}

SEC("lsm/path_rename")
int BPF_PROG(confine_rename, const struct path *old_directory, struct dentry *from,
	     const struct path *directory, struct dentry *to, unsigned int flags)
{
	return confine_move(directory, from, to, flags & RENAME_EXCHANGE);
}

/* Reaching a unix socket by its path is writing to it, as it is for its mode. */
static __always_inline int confine_peer(const struct sock *peer)
{
	const struct unix_sock *known = read_as(struct unix_sock, peer);

	if (!known->path.dentry)
		return 0;
	return judge_object(known->path.mnt, known->path.dentry, ACCESS_WRITE | AS_BOUND, false);
}

SEC("lsm/unix_stream_connect")
int BPF_PROG(confine_connect, struct sock *sk, struct sock *peer)
{
	return confine_peer(peer);
}

SEC("lsm/unix_may_send")
int BPF_PROG(confine_send, struct socket *socket, struct socket *peer)
{
	return confine_peer(peer->sk);
}

/*
 * ACLs and file capabilities give rights over a file, and their hooks get no path to judge it by.
 * Programs already fall back to chmod() on a file system that has neither.
 */
static __always_inline int refuse_rights(bool changes_rights)
{
	struct table_key key;

	return unless(!changes_rights || !confined_by(POLICY_HAS_FILES, false, &key) ||
			      key.edition & POLICY_ALERTS,
		      -EOPNOTSUPP);
}

static __always_inline bool is_security_attribute(const char *name)
{
	char start[sizeof("security.")] = {};

	bpf_probe_read_kernel_str(start, sizeof(start), name);
	return !bpf_strncmp(start, sizeof(start), "security.");
}

#define CONFINE_RIGHTS(hook, changes_rights)                                               \
	SEC("lsm/inode_" #hook)                                                            \
	int BPF_PROG(confine_##hook, void *idmap, struct dentry *dentry, const char *name) \
	{                                                                                  \
		return refuse_rights(changes_rights);                                      \
	}

CONFINE_RIGHTS(set_acl, true)
CONFINE_RIGHTS(remove_acl, true)
CONFINE_RIGHTS(setxattr, is_security_attribute(name))
CONFINE_RIGHTS(removexattr, is_security_attribute(name))

/* A mount would give objects other paths. */
#define CONFINE_MOUNT(hook)                                                                      \
	SEC("lsm/" #hook)                                                                        \
	int BPF_PROG(confine_##hook)                                                             \
	{                                                                                        \
		struct table_key key;                                                            \
		struct governed *pod = confined_by(POLICY_HAS_FILES, false, &key);               \
                                                                                                 \
		return !pod || decide(pod, key.edition, OPERATION_MOUNT, 0, false) ? 0 : -EPERM; \
	}

CONFINE_MOUNT(sb_mount)
CONFINE_MOUNT(sb_umount)
CONFINE_MOUNT(sb_pivotroot)
CONFINE_MOUNT(move_mount)

#endif /* NETISO_POLICY_BPF_CONFINE_H */
