// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Opening and creating cgroups. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "cgroup.h"
#include "error.h"
#include "scope.h"

#define DIRECTORY (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define FIND_V2 "\"findmnt -t cgroup2\" shows where the v2 hierarchy is"

int sbpf_cgroup_id(int fd, const char *label, __u64 *id, struct syscallbpf_error *err)
{
	struct statfs fs;
	struct stat st;

	if (fstatfs(fd, &fs) || fstat(fd, &st))
		return sbpf_fail_errno(err, "%s: %m", label);
	if (fs.f_type == CGROUP_SUPER_MAGIC)
		return sbpf_fail(
			err, -EMEDIUMTYPE,
			"%s: a cgroup v1 directory, and BPF programs attach to cgroup v2; " FIND_V2,
			label);
	if (fs.f_type != CGROUP2_SUPER_MAGIC || !S_ISDIR(st.st_mode))
		return sbpf_fail(err, -EMEDIUMTYPE, "%s: not a cgroup v2 directory; " FIND_V2,
				 label);
	*id = st.st_ino;
	return 0;
}

int sbpf_cgroup_new(struct syscallbpf_cgroup **out, int fd, __u64 id, const char *path,
		    struct syscallbpf_error *err)
{
	struct syscallbpf_cgroup *cgroup = malloc(sizeof(*cgroup) + strlen(path) + 1);

	if (!cgroup) {
		sbpf_close(&fd);
		return sbpf_no_memory(err);
	}
	cgroup->fd = fd;
	cgroup->id = id;
	memcpy(cgroup->path, path, strlen(path) + 1);
	*out = cgroup;
	return 0;
}

/* Opens @name in @dir as the cgroup whose whole path is @path. */
static int open_at(struct syscallbpf_cgroup **cgroup, int dir, const char *name, const char *path,
		   struct syscallbpf_error *err)
{
	int fd = openat(dir, name, DIRECTORY);
	__u64 id;
	int ret;

	if (fd < 0)
		return sbpf_fail_errno(err, "%s: %m%s", path, sbpf_cure(-errno));
	ret = sbpf_cgroup_id(fd, path, &id, err);
	if (ret) {
		sbpf_close(&fd);
		return ret;
	}
	return sbpf_cgroup_new(cgroup, fd, id, path, err);
}

int sbpf_cgroup_from_fd(struct syscallbpf_cgroup **cgroup, int fd, struct syscallbpf_error *err)
{
	char link[64], path[PATH_MAX];
	ssize_t len;

	if (fd < 0)
		return sbpf_fail(err, -EBADF, "descriptor %d: %m", fd);
	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	len = readlink(link, path, sizeof(path) - 1);
	if (len >= 0)
		path[len] = '\0';
	else if (errno == ENOENT)
		snprintf(path, sizeof(path), "descriptor %d", fd);
	else
		return sbpf_fail_errno(err, "%s: %m", link);
	return open_at(cgroup, fd, ".", path, err);
}

struct syscallbpf_cgroup *syscallbpf_cgroup__open(const char *path, struct syscallbpf_error *err)
{
	struct syscallbpf_cgroup *cgroup = NULL;
	char whole[PATH_MAX];

	if (!path)
		return sbpf_cgroup_of(0, err);
	if (realpath(path, whole))
		open_at(&cgroup, AT_FDCWD, whole, whole, err);
	else
		sbpf_fail_errno(err, "%s: %m", path);
	return cgroup;
}

static int create(struct syscallbpf_cgroup **cgroup, const struct syscallbpf_cgroup *parent,
		  const char *name, struct syscallbpf_error *err)
{
	char path[PATH_MAX], unique[32];
	int ret;

	if (!name) {
		unsigned long long noise;

		if (getrandom(&noise, sizeof(noise), GRND_INSECURE) != sizeof(noise))
			return sbpf_fail_errno(err, "cannot choose a cgroup's name: %m");
		snprintf(unique, sizeof(unique), "syscallbpf-%012llx", noise >> 16);
		name = unique;
	}
	if (!*name || strpbrk(name, "/\n") || !strcmp(name, ".") || !strcmp(name, "..") ||
	    strlen(name) > NAME_MAX)
		return sbpf_fail(
			err, -EINVAL,
			"\"%.300s\" cannot name a cgroup: use 1 to %d bytes, with no \"/\"", name,
			NAME_MAX);
	if ((size_t)snprintf(path, sizeof(path), "%s/%s", parent->path, name) >= sizeof(path))
		return sbpf_fail(err, -ENAMETOOLONG, "cannot create the cgroup \"%s\": %m", name);
	if (mkdirat(parent->fd, name, 0755))
		return sbpf_fail_errno(err, "cannot create the cgroup %s: %m%s", path,
				       sbpf_cure(-errno));
	ret = open_at(cgroup, parent->fd, name, path, err);
	if (ret)
		unlinkat(parent->fd, name, AT_REMOVEDIR);
	return ret;
}

struct syscallbpf_cgroup *syscallbpf_cgroup__create(const struct syscallbpf_cgroup *parent,
						    const char *name, struct syscallbpf_error *err)
{
	struct syscallbpf_cgroup *own = NULL, *cgroup = NULL;

	if (!parent) {
		own = sbpf_cgroup_of(0, err);
		if (!own)
			return NULL;
	}
	sbpf_return(create(&cgroup, parent ?: own, name, err));
	syscallbpf_cgroup__close(own);
	return cgroup;
}

void syscallbpf_cgroup__close(struct syscallbpf_cgroup *cgroup)
{
	if (cgroup)
		sbpf_close(&cgroup->fd);
	free(cgroup);
}

int syscallbpf_cgroup__fd(const struct syscallbpf_cgroup *cgroup)
{
	return cgroup->fd;
}

__u64 syscallbpf_cgroup__id(const struct syscallbpf_cgroup *cgroup)
{
	return cgroup->id;
}

const char *syscallbpf_cgroup__path(const struct syscallbpf_cgroup *cgroup)
{
	return cgroup->path;
}
