// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "node/view.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "command/fail.h"
#include "node/link.h"
#include "node/network.h"

#define OWN_NAMESPACE "/proc/thread-self/ns/net"
#define HOLDER NETISO_VIEW "/namespace"
#define SYSFS NETISO_VIEW "/sys"
#define MOUNT_FLAGS (MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define MAX_DEPTH 8

/*
 * procfs shows a task its own namespace, whatever the mount, so these are copied while the caller
 * is in the model.
 */
static const char *const parents[] = {
	"/proc", "/proc/sys", "/proc/sys/net", "/proc/sys/net/ipv4", "/proc/sys/net/ipv6", "/sys",
};
static const char *const copied[] = {
	"/proc/net/.",
	"/proc/sys/net/ipv4/conf",
	"/proc/sys/net/ipv4/neigh",
	"/proc/sys/net/ipv6/conf",
	"/proc/sys/net/ipv6/neigh",
};

/* A file that cannot be read, such as a secret that was never set, is left empty. */
static int copy_file(const char *from, const char *to, mode_t mode)
{
	int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), in, err = 0;
	char buffer[4096];
	ssize_t size;

	if (out < 0)
		return -1;
	in = open(from, O_RDONLY | O_CLOEXEC);
	while (in >= 0 && !err && (size = read(in, buffer, sizeof(buffer))) > 0)
		err = write(out, buffer, size) != size;
	if (in >= 0)
		close(in);
	close(out);
	return err;
}

static int copy_entry(const char *from, const struct stat *status, int kind, struct FTW *where)
{
	char to[PATH_MAX];

	(void)where;
	snprintf(to, sizeof(to), NETISO_VIEW "%s", from);
	if (kind == FTW_F)
		return copy_file(from, to, status->st_mode & ACCESSPERMS);
	return kind == FTW_D && mkdir(to, 0555) && errno != EEXIST;
}

static int copy_proc(void)
{
	for (size_t i = 0; i < sizeof(copied) / sizeof(*copied); i++) {
		if (!access(copied[i], F_OK) && nftw(copied[i], copy_entry, MAX_DEPTH, FTW_PHYS))
			return fail("cannot copy %s to %s: %m", copied[i], NETISO_VIEW);
	}
	/* Pods list the host's directory, which has this file too. */
	if (mknod(NETISO_VIEW "/proc/net/port_spaces", S_IFREG | 0444, 0))
		return fail("cannot fill %s: %m", NETISO_VIEW);
	return 0;
}

/* Runs in the model. */
static int furnish(int host, bool has_ipv6)
{
	if (mknod(HOLDER, S_IFREG, 0) || mount(OWN_NAMESPACE, HOLDER, NULL, MS_BIND, NULL) ||
	    mount("netiso", SYSFS, "sysfs", MOUNT_FLAGS | MS_RDONLY, NULL))
		return fail("cannot mount a network namespace under %s: %m", NETISO_VIEW);
	if (link_make_pair("eth0", NETISO_LINK, host))
		return fail("cannot make the veth device %s: %m", NETISO_LINK);
	if (link_raise("lo", false) || link_raise("eth0", has_ipv6))
		return fail("cannot bring up the devices under %s: %m", NETISO_VIEW);
	return copy_proc();
}

static int make_model(bool has_ipv6)
{
	int host = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC), err;

	if (host < 0)
		return fail("%s: %m", OWN_NAMESPACE);
	if (unshare(CLONE_NEWNET)) {
		err = fail("cannot make a network namespace: %m");
	} else {
		err = furnish(host, has_ipv6);
		/* Whatever came next would be done to the wrong namespace. */
		if (setns(host, CLONE_NEWNET)) {
			report_failure("cannot return to the host's network namespace: %m");
			_exit(EXIT_NETISO);
		}
	}
	close(host);
	return err;
}

static int make_tree(void)
{
	char path[PATH_MAX];

	if (mkdir(NETISO_VIEW, 0755) ||
	    mount("netiso", NETISO_VIEW, "tmpfs", MOUNT_FLAGS, "mode=555"))
		return fail("cannot mount a tmpfs on %s: %m", NETISO_VIEW);
	for (size_t i = 0; i < sizeof(parents) / sizeof(*parents); i++) {
		snprintf(path, sizeof(path), NETISO_VIEW "%s", parents[i]);
		if (mkdir(path, 0555))
			return fail("cannot make %s: %m", path);
	}
	return mkdir(NETISO_VIEW "/proc/net", 0555) ? fail("cannot fill %s: %m", NETISO_VIEW) : 0;
}

/* The tree is made read-only last. */
bool view_is_whole(void)
{
	struct statvfs status;

	return !statvfs(NETISO_VIEW, &status) && status.f_flag & ST_RDONLY &&
	       !access(SYSFS "/class/net/eth0", F_OK) && if_nametoindex(NETISO_LINK);
}

static int replace_view(bool has_ipv6)
{
	mode_t mask = umask(0);
	int err = view_remove() ?: make_tree() ?: make_model(has_ipv6);

	umask(mask);
	if (!err && mount(NULL, NETISO_VIEW, NULL, MS_REMOUNT | MS_RDONLY | MOUNT_FLAGS, NULL))
		return fail("cannot make %s read-only: %m", NETISO_VIEW);
	return err;
}

int view_make(void)
{
	bool has_ipv6 = network_has_loopback(AF_INET6);

	if (!view_is_whole() && replace_view(has_ipv6))
		return -1;
	if (link_raise(NETISO_LINK, has_ipv6) || link_give_alias(NETISO_LINK, NETISO_LINK_ALIAS))
		return fail("cannot bring up %s: %m", NETISO_LINK);
	return 0;
}

int view_remove(void)
{
	/* A mount namespace that has a copy of the mounts would keep the pair alive. */
	if (link_delete(NETISO_LINK) && errno != ENODEV)
		return fail("cannot remove %s: %m", NETISO_LINK);
	if (umount2(NETISO_VIEW, MNT_DETACH) && errno != EINVAL && errno != ENOENT)
		return fail("cannot unmount %s: %m", NETISO_VIEW);
	return rmdir(NETISO_VIEW) && errno != ENOENT ? fail("cannot remove %s: %m", NETISO_VIEW) :
						       0;
}

int view_describe(struct netiso_node *node)
{
	struct stat sysfs;

	node->link_index = if_nametoindex(NETISO_LINK);
	if (!node->link_index || stat(SYSFS, &sysfs))
		return fail("cannot examine %s: %m", NETISO_VIEW);
	node->view_sysfs_dev = sysfs.st_dev;
	return 0;
}
