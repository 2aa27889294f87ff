/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The path of an object that the kernel has resolved. It starts at the root of the mount
 * namespace, so no link, "..", directory descriptor or chroot() changes it.
 */
#ifndef NETISO_POLICY_BPF_PATHS_H
#define NETISO_POLICY_BPF_PATHS_H

#include "policy/bpf/governed.h"

#define WALK_BYTES 1024
#define WALK_END (WALK_BYTES - PREFIX_BYTES)
#define MAX_WALK_STEPS 4096

struct walk {
	__u64 mount, dentry; /* addresses */
	__u32 at; /* where the path so far starts */
	__u16 arrived;
	__u16 any_namespace; /* for the next walk only, the root of another will do */
	char text[WALK_BYTES + PREFIX_BYTES];
};

static __always_inline char *walk_text(struct walk *walk, __u32 at)
{
	return &walk->text[opaque(at) % WALK_BYTES];
}

static long walk_up(__u32 step, struct walk **data)
{
	struct walk *walk = *data;
	const struct mount *mount = read_as(struct mount, walk->mount);
	const struct dentry *dentry = read_as(struct dentry, walk->dentry);
	__u64 parent;
	__u32 length;

	if (walk->dentry == address_of(mount->mnt.mnt_root)) {
		parent = address_of(mount->mnt_parent);
		if (parent == walk->mount) {
			walk->arrived =
				walk->any_namespace ||
				address_of(mount->mnt_ns) ==
					address_of(bpf_get_current_task_btf()->nsproxy->mnt_ns);
			return 1;
		}
		walk->dentry = address_of(mount->mnt_mountpoint);
		walk->mount = parent;
		return 0;
	}
	parent = address_of(dentry->d_parent);
	if (parent == walk->dentry)
		return 1;
	walk->dentry = parent;

	/* Only a path's beginning matters, so its end makes room. */
	if (walk->at <= PREFIX_BYTES) {
		bpf_probe_read_kernel(&walk->text[WALK_END], PREFIX_BYTES,
				      walk_text(walk, walk->at));
		walk->at = WALK_END;
	}
	length = dentry->d_name.len;
	if (length >= PREFIX_BYTES)
		return 1;
	walk->at -= length + 1;
	*walk_text(walk, walk->at) = '/';
	bpf_probe_read_kernel(walk_text(walk, walk->at + 1), opaque(length) % PREFIX_BYTES,
			      dentry->d_name.name);
	return 0;
}

/* Returns where the path starts, with a "/" after it. What has no path here counts as the root. */
__noinline __u32 walk_to_root(struct walk *walk, __u64 vfsmount, __u64 dentry)
{
	if (!walk)
		return 0;
	walk->mount = vfsmount - __builtin_preserve_field_info(((struct mount *)0)->mnt,
							       BPF_FIELD_BYTE_OFFSET);
	walk->dentry = dentry;
	walk->arrived = false;
	walk->at = WALK_END;
	walk->text[WALK_END] = '/';
	walk->text[WALK_END + 1] = '\0';
	bpf_loop(MAX_WALK_STEPS, walk_up, &walk, 0);
	walk->any_namespace = false;
	if (!walk->arrived) {
		walk->at = WALK_END;
		walk->text[WALK_END] = '/';
		walk->text[WALK_END + 1] = '\0';
	}
	return walk->at;
}

/* @text has room for PREFIX_BYTES. */
static __always_inline void copy_path(char *text, struct walk *walk, __u64 vfsmount, __u64 dentry)
{
	bpf_probe_read_kernel_str(text, PREFIX_BYTES,
				  walk_text(walk, walk_to_root(walk, vfsmount, dentry)));
}

#endif /* NETISO_POLICY_BPF_PATHS_H */
