// SPDX-License-Identifier: GPL-2.0
/*
 * Files whose content a program supplies. A sealed memory file serves read,
 * splice and mmap with no hook on any of them.
 */
#include <linux/fcntl.h>
#include <linux/highmem.h>
#include <linux/shmem_fs.h>

#include "supply.h"

/* cp, tar and others distrust a file whose fstat() disagrees with stat() of its path. */
int cgroup_syscall_identify(struct cgroup_syscall_identity *id, const struct path *path)
{
	struct kstat stat;
	int err = vfs_getattr_nosec(path, &stat, STATX_BASIC_STATS, AT_STATX_DONT_SYNC);

	if (!err)
		*id = (typeof(*id)){ stat.ino, stat.dev, stat.uid, stat.gid, stat.mode };
	return err;
}

static int supplied_getattr(struct mnt_idmap *idmap, const struct path *path, struct kstat *stat,
			    u32 request_mask, unsigned int query_flags)
{
	generic_fillattr(idmap, request_mask, d_inode(path->dentry), stat);
	stat->ino = path->dentry->d_time;
	stat->dev = (unsigned long)path->dentry->d_fsdata;
	return 0;
}

static int supplied_setattr(struct mnt_idmap *idmap, struct dentry *dentry, struct iattr *attr)
{
	return -EPERM;
}

static const struct inode_operations supplied_operations = {
	.getattr = supplied_getattr,
	.setattr = supplied_setattr,
};

/* shmem has no use for the private fields of an unlinked file's dentry. */
static void disguise(struct file *file, const struct cgroup_syscall_identity *id)
{
	struct inode *inode = file_inode(file);

	file->f_path.dentry->d_time = id->ino;
	file->f_path.dentry->d_fsdata = (void *)(unsigned long)id->dev;
	inode->i_op = &supplied_operations;
	inode->i_mode = S_IFREG | (id->mode & 0666);
	inode->i_uid = id->uid;
	inode->i_gid = id->gid;
}

/* Not through ->write_iter(), which would hold the content to the caller's RLIMIT_FSIZE. */
static int fill_pages(struct file *file, loff_t pos, const u8 *data, size_t len)
{
	while (len) {
		struct folio *folio = shmem_read_folio(file->f_mapping, pos >> PAGE_SHIFT);
		size_t n = min_t(size_t, len, PAGE_SIZE - offset_in_page(pos));

		if (IS_ERR(folio))
			return PTR_ERR(folio);
		folio_lock(folio);
		memcpy_to_folio(folio, offset_in_folio(folio, pos), data, n);
		folio_mark_dirty(folio);
		folio_unlock(folio);
		folio_put(folio);
		pos += n;
		data += n;
		len -= n;
	}
	return 0;
}

struct file *cgroup_syscall_supply(const struct bpf_cgroup_syscall_kern *kern,
				   const struct cgroup_syscall_identity *id, int flags)
{
	const struct cgroup_syscall_record *rec;
	struct file *memory, *file;
	loff_t size = 0, pos = 0;
	int err;

	for_each_record(rec, kern)
		size += rec->len;
	memory = shmem_kernel_file_setup("bpf-syscall", size, VM_NORESERVE);
	if (IS_ERR(memory))
		return memory;

	for_each_record(rec, kern) {
		err = fill_pages(memory, pos, rec->data, rec->len);
		if (err) {
			fput(memory);
			return ERR_PTR(err);
		}
		pos += rec->len;
	}
	disguise(memory, id);
	SHMEM_I(file_inode(memory))->seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW |
					     F_SEAL_WRITE;

	file = alloc_file_clone(memory, O_RDONLY | (flags & (O_NONBLOCK | O_LARGEFILE)),
				memory->f_op);
	if (!IS_ERR(file))
		file->f_mode |= FMODE_LSEEK | FMODE_PREAD | FMODE_ATOMIC_POS;
	fput(memory);
	return file;
}
