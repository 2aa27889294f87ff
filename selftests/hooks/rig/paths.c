// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <linux/openat2.h>
#include <sys/inotify.h>
#include <sys/mount.h>

#include "paths.h"
#include "rig.h"

CALL_LIST(path_calls, CALL_open, CALL_creat, CALL_openat, CALL_openat2, CALL_stat, CALL_lstat,
	  CALL_newfstatat, CALL_statx, CALL_oldstat, CALL_stat64, CALL_fstatat64, CALL_access,
	  CALL_faccessat, CALL_faccessat2, CALL_readlink, CALL_readlinkat, CALL_chdir, CALL_chroot,
	  CALL_mkdir, CALL_mkdirat, CALL_mknodat, CALL_rmdir, CALL_unlink, CALL_unlinkat,
	  CALL_rename, CALL_renameat, CALL_renameat2, CALL_link, CALL_linkat, CALL_symlink,
	  CALL_symlinkat, CALL_chmod, CALL_fchmodat, CALL_chown, CALL_lchown, CALL_fchownat,
	  CALL_truncate, CALL_utimensat, CALL_statfs, CALL_setxattr, CALL_getxattr, CALL_listxattr,
	  CALL_inotify_add_watch, CALL_name_to_handle_at, CALL_open_tree, CALL_mount, CALL_umount2,
	  CALL_execve, CALL_execveat);

long prepare_object(void)
{
	ASSERT_OK(mkdir("good", 0755));
	switch (road.call) {
	case CALL_creat:
	case CALL_mkdir:
	case CALL_mkdirat:
	case CALL_mknodat:
	case CALL_symlink:
	case CALL_symlinkat:
		return 0;
	case CALL_rmdir:
		return ASSERT_OK(mkdir(GOOD, 0755));
	case CALL_readlink:
	case CALL_readlinkat:
		return ASSERT_OK(symlink("target", GOOD));
	default:
		write_file(GOOD, "text");
	}
	/* These would change the process or its mounts. Their errors show that the lookup worked. */
	switch (road.call) {
	case CALL_chdir:
	case CALL_chroot:
		return -ENOTDIR;
	case CALL_execve:
	case CALL_execveat:
		return -EACCES;
	case CALL_mount:
	case CALL_umount2:
		return -EINVAL;
	case CALL_getxattr:
		return -ENODATA;
	default:
		return 0;
	}
}

long road_call_with(const char *path)
{
	struct open_how how = {};
	long out[64] = { 128 }, argv[2] = {};
	int mount_id;

	switch (road.call) {
	case CALL_openat2:
		return GO(AT_FDCWD, path, &how, sizeof(how));
	case CALL_stat:
	case CALL_lstat:
	case CALL_oldstat:
	case CALL_stat64:
	case CALL_statfs:
	case CALL_readlink:
	case CALL_listxattr:
		return GO(path, out, sizeof(out));
	case CALL_newfstatat:
	case CALL_fstatat64:
		return GO(AT_FDCWD, path, out, 0);
	case CALL_statx:
		return GO(AT_FDCWD, path, 0, 0, out);
	case CALL_readlinkat:
		return GO(AT_FDCWD, path, out, sizeof(out));
	case CALL_rename:
	case CALL_link:
		return GO(path, "second");
	case CALL_renameat:
	case CALL_renameat2:
	case CALL_linkat:
		return GO(AT_FDCWD, path, AT_FDCWD, "second", 0);
	case CALL_symlink:
		return GO("target", path);
	case CALL_symlinkat:
		return GO("target", AT_FDCWD, path);
	case CALL_setxattr:
	case CALL_getxattr:
		return GO(path, "trusted.name", out, 4, 0);
	case CALL_inotify_add_watch:
		return GO(ASSERT_OK(inotify_init()), path, IN_OPEN);
	case CALL_name_to_handle_at:
		return GO(AT_FDCWD, path, out, &mount_id, 0);
	case CALL_mount:
		return GO(NULL, path, NULL, MS_PRIVATE, NULL);
	case CALL_execve:
		return GO(path, argv, argv);
	case CALL_execveat:
		return GO(AT_FDCWD, path, argv, argv, 0);
	case CALL_openat:
	case CALL_faccessat:
	case CALL_faccessat2:
	case CALL_mkdirat:
	case CALL_mknodat:
	case CALL_unlinkat:
	case CALL_fchmodat:
	case CALL_fchownat:
	case CALL_utimensat:
	case CALL_open_tree:
		return GO(AT_FDCWD, path);
	default:
		return GO(path);
	}
}

long road_use(const char *path)
{
	long result = road_call_with(path);

	return result < 0 ? result : 0;
}
