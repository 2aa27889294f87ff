// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Locking, publishing and removing pin directories. */
#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "error.h"
#include "pin_dir.h"
#include "scope.h"

static int not_pinned(const char *path, struct syscallbpf_error *err)
{
	return sbpf_fail(err, -ENOENT, "%s: nothing is pinned there", path);
}

/* Makes the paths absolute, so that an attachment still finds its pin after a chdir(). */
static int set_paths(struct sbpf_pin_dir *dir, const char *path, struct syscallbpf_error *err)
{
	char cwd[PATH_MAX] = "", *name;
	size_t len;

	if (path[0] != '/' && !getcwd(cwd, sizeof(cwd)))
		return sbpf_fail_errno(err, "%s: %m", path);
	len = snprintf(dir->path, sizeof(dir->path), "%s%s%s", cwd, *cwd ? "/" : "", path);
	if (len >= sizeof(dir->path))
		return sbpf_fail(err, -ENAMETOOLONG, "a pin's path must be under %d bytes",
				 SBPF_MAX_PIN_PATH);
	while (len > 1 && dir->path[len - 1] == '/')
		dir->path[--len] = '\0';

	name = strrchr(dir->path, '/') + 1;
	if (!*path || !*name || strpbrk(name, ".~") || strlen(name) > SBPF_MAX_PIN_NAME)
		return sbpf_fail(
			err, -EINVAL,
			"\"%.300s\" cannot name a pin: use 1 to %d bytes, with no \".\" or \"~\"",
			*path ? name : "", SBPF_MAX_PIN_NAME);
	snprintf(dir->parent, sizeof(dir->parent), "%.*s", (int)(name - dir->path), dir->path);
	snprintf(dir->staging, sizeof(dir->staging), "%s" SBPF_STAGING, dir->path);
	return 0;
}

static int open_parent(struct sbpf_pin_dir *dir, struct syscallbpf_error *err)
{
	bool create = dir->intent == SBPF_PIN_CREATE;
	struct statfs fs;

	dir->parent_fd = open(dir->parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir->parent_fd < 0 && errno == ENOENT && create) {
		dir->made_parent = !mkdir(dir->parent, 0700);
		/* With no bpffs mounted, /sys/fs/bpf is an empty directory that refuses this way. */
		if (!dir->made_parent && (errno == ENOENT || errno == EPERM))
			return sbpf_fail_errno(
				err,
				"cannot create %s: %m (pins need a bpffs: \"mount -t bpf -o mode=700 bpf /sys/fs/bpf\")",
				dir->parent);
		if (dir->made_parent || errno == EEXIST)
			dir->parent_fd = open(dir->parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	if (dir->parent_fd < 0 && errno == ENOENT && !create)
		return not_pinned(dir->path, err);
	if (dir->parent_fd < 0 || fstatfs(dir->parent_fd, &fs))
		return sbpf_fail_errno(err, "%s: %m%s", dir->parent, sbpf_cure(-errno));
	if ((__u32)fs.f_type != BPF_FS_MAGIC)
		return sbpf_fail(
			err, -EMEDIUMTYPE,
			"%s: not on a BPF file system (\"mount -t bpf -o mode=700 bpf /sys/fs/bpf\" mounts one)",
			dir->path);
	return 0;
}

static int lock_parent(struct sbpf_pin_dir *dir, struct syscallbpf_error *err)
{
	int how = dir->intent == SBPF_PIN_READ ? LOCK_SH : LOCK_EX;

	for (;;) {
		int ret = open_parent(dir, err);
		struct stat st;

		if (ret)
			return ret;
		if (fstat(dir->parent_fd, &st))
			return sbpf_fail_errno(err, "%s: %m", dir->parent);
		if ((st.st_uid && st.st_uid != geteuid()) ||
		    ((st.st_mode & (S_IWGRP | S_IWOTH)) && !(st.st_mode & S_ISVTX)))
			return sbpf_fail(
				err, -EACCES,
				"%s: another user could change the pins in it: make it root's, with mode 700",
				dir->parent);
		if (TEMP_FAILURE_RETRY(flock(dir->parent_fd, how)) || fstat(dir->parent_fd, &st))
			return sbpf_fail_errno(err, "cannot lock %s: %m", dir->parent);
		if (st.st_nlink)
			return 0;
		/* Whoever made the parent has failed, and removed it while we waited. */
		sbpf_close(&dir->parent_fd);
	}
}

static int remove_entry(const char *path, const struct stat *st __attribute__((unused)), int kind,
			struct FTW *where __attribute__((unused)))
{
	return kind == FTW_DP || kind == FTW_DNR ? rmdir(path) : unlink(path);
}

/* Often this follows a failure for want of memory or descriptors, so it tries twice. */
static int clear_staging(const struct sbpf_pin_dir *dir)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		if (!nftw(dir->staging, remove_entry, 2, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) ||
		    errno == ENOENT)
			return 0;
	}
	return sbpf_errno();
}

static void release(struct sbpf_pin_dir *dir)
{
	int saved = errno;

	/* This fails, as it should, if a pin is there now. */
	if (dir->made_parent)
		rmdir(dir->parent);
	/* Closing is not enough if another thread has forked meanwhile. */
	if (dir->parent_fd >= 0)
		flock(dir->parent_fd, LOCK_UN);
	sbpf_close(&dir->parent_fd);
	errno = saved;
}

int sbpf_pin_dir_claim(struct sbpf_pin_dir *dir, struct syscallbpf_error *err)
{
	int ret = clear_staging(dir);

	if (ret)
		return sbpf_fail(err, ret, "cannot remove %s: %m%s", dir->staging, sbpf_cure(ret));
	dir->owns_staging = true;
	return 0;
}

/* With no pin beside it, a staging directory holds only links that nobody could find or detach. */
static int prepare(struct sbpf_pin_dir *dir, struct syscallbpf_error *err)
{
	bool create = dir->intent == SBPF_PIN_CREATE;
	struct stat st;

	if (lstat(dir->path, &st))
		return errno == ENOENT ? sbpf_pin_dir_claim(dir, err) :
					 sbpf_fail_errno(err, "%s: %m", dir->path);
	if (create)
		return sbpf_fail(
			err, -EEXIST,
			"%s: something is pinned there already: replace it, detach it, or choose another name",
			dir->path);
	return 0;
}

int sbpf_pin_dir_lock(struct sbpf_pin_dir *dir, const char *path, enum sbpf_pin_intent intent,
		      struct syscallbpf_error *err)
{
	int ret;

	dir->intent = intent;
	dir->parent_fd = -1;
	dir->made_parent = false;
	dir->owns_staging = false;
	ret = set_paths(dir, path, err) ?: lock_parent(dir, err) ?: prepare(dir, err);
	if (ret)
		release(dir);
	return ret;
}

void sbpf_pin_dir_unlock(struct sbpf_pin_dir *dir)
{
	if (dir->owns_staging)
		clear_staging(dir);
	release(dir);
}

int sbpf_pin_dir_publish(struct sbpf_pin_dir *dir, struct syscallbpf_error *err)
{
	int how = dir->intent == SBPF_PIN_CREATE ? RENAME_NOREPLACE : RENAME_EXCHANGE;

	if (renameat2(AT_FDCWD, dir->staging, AT_FDCWD, dir->path, how))
		return sbpf_fail_errno(err, "cannot pin at %s: %m", dir->path);
	return 0;
}

int sbpf_pin_dir_remove(struct sbpf_pin_dir *dir, struct syscallbpf_error *err)
{
	if (rename(dir->path, dir->staging))
		return sbpf_fail_errno(err, "cannot remove %s: %m", dir->path);
	return 0;
}

int sbpf_pin_entry(char path[PATH_MAX], const char *pin, const char *kind, const char *name,
		   struct syscallbpf_error *err)
{
	if (!*name || strpbrk(name, "/:") || strlen(name) > NAME_MAX)
		return sbpf_fail(err, -EINVAL, "%s: \"%.300s\" cannot name an entry in %s/", pin,
				 name, kind);
	if (snprintf(path, PATH_MAX, "%s/%s/%s", pin, kind, name) >= PATH_MAX)
		return sbpf_fail(err, -ENAMETOOLONG, "a pin's path must be under %d bytes",
				 SBPF_MAX_PIN_PATH);
	/* bpffs keeps names with a dot for itself. */
	for (char *c = strrchr(path, '/'); (c = strchr(c, '.'));)
		*c = ':';
	return 0;
}

int sbpf_pin_text(const char *pin, const char *name, char text[PATH_MAX],
		  struct syscallbpf_error *err)
{
	char path[PATH_MAX];
	ssize_t len;

	if (snprintf(path, sizeof(path), "%s/%s", pin, name) >= PATH_MAX)
		return sbpf_fail(err, -ENAMETOOLONG, "a pin's path must be under %d bytes",
				 SBPF_MAX_PIN_PATH);
	len = readlink(path, text, PATH_MAX - 1);
	if (len < 0)
		return sbpf_fail_errno(err, "%s: %m%s", path, sbpf_cure(-errno));
	text[len] = '\0';
	return 0;
}

int sbpf_pin_check_format(const char *pin, struct syscallbpf_error *err)
{
	struct syscallbpf_error why;
	char text[PATH_MAX], *end;
	int ret = sbpf_pin_text(pin, "syscallbpf-format", text, &why);

	if (ret == -ENOENT && access(pin, F_OK))
		return not_pinned(pin, err);
	if (ret == -ENOENT || ret == -ENOTDIR || ret == -EINVAL || ret == -EPERM)
		return sbpf_fail(err, -EMEDIUMTYPE, "%s: not a pinned syscallbpf attachment", pin);
	if (ret)
		return sbpf_fail(err, ret, "%s", why.message);
	if (strtol(text, &end, 10) != SBPF_PIN_FORMAT || *end)
		return sbpf_fail(
			err, -EPROTO,
			"%s: pinned in format %.20s, and libsyscallbpf %s reads format %d: upgrade the library",
			pin, text, syscallbpf_version(), SBPF_PIN_FORMAT);
	return 0;
}
