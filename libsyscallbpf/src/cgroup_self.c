// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Finding the directory of a process's cgroup. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cgroup.h"
#include "error.h"
#include "scope.h"

static int not_mounted(struct syscallbpf_error *err)
{
	return sbpf_fail(
		err, -EMEDIUMTYPE,
		"this process's cgroup v2 is not mounted, and BPF programs cannot attach to cgroup v1: boot with systemd.unified_cgroup_hierarchy=1, or run \"mount -t cgroup2 none DIR\"");
}

/* The process's place in the v2 hierarchy. */
static int read_membership(pid_t pid, char *path, size_t size, struct syscallbpf_error *err)
{
	char name[32] = "/proc/self/cgroup";
	SCOPED_MEMORY char *line = NULL;
	size_t room = 0;
	int ret = 1;
	FILE *file;

	if (pid)
		snprintf(name, sizeof(name), "/proc/%d/cgroup", pid);
	file = fopen(name, "re");
	if (!file)
		return sbpf_fail_errno(err, "%s: %m", name);
	while (ret && getline(&line, &room, file) > 0) {
		if (!strncmp(line, "0::", 3)) {
			snprintf(path, size, "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
			ret = 0;
		}
	}
	if (ret)
		ret = feof(file) ? not_mounted(err) : sbpf_fail_errno(err, "%s: %m", name);
	fclose(file);
	return ret;
}

/* mountinfo writes a space, a tab, a newline or a backslash as \ooo. */
static void unescape(char *text)
{
	char *out = text;

	while (*text) {
		if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
			*out++ = (text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0');
			text += 4;
		} else {
			*out++ = *text++;
		}
	}
	*out = '\0';
}

/* Where the mount that @line describes shows @cgroup, if it does. It may show only a subtree. */
static bool locate(char *line, const char *cgroup, char *path, size_t size)
{
	char *root = NULL, *mount;
	size_t len;

	if (!strstr(line, " - cgroup2 "))
		return false;
	for (int field = 0; field < 4; field++)
		root = strsep(&line, " ");
	mount = strsep(&line, " ");
	if (!root || !mount)
		return false;
	unescape(root);
	unescape(mount);

	len = strcmp(root, "/") ? strlen(root) : 0;
	if (strncmp(cgroup, root, len) || (cgroup[len] && cgroup[len] != '/'))
		return false;
	return (size_t)snprintf(path, size, "%s%s", mount, cgroup + len) < size;
}

struct syscallbpf_cgroup *sbpf_cgroup_of(pid_t pid, struct syscallbpf_error *err)
{
	char membership[PATH_MAX], path[PATH_MAX];
	struct syscallbpf_cgroup *cgroup = NULL;
	SCOPED_MEMORY char *line = NULL;
	struct syscallbpf_error why;
	size_t room = 0;
	FILE *mounts;

	if (read_membership(pid, membership, sizeof(membership), err))
		return NULL;
	mounts = fopen("/proc/self/mountinfo", "re");
	if (!mounts) {
		sbpf_fail_errno(err, "/proc/self/mountinfo: %m");
		return NULL;
	}
	/* A mount can be hidden under a later one, so a failure does not end the search. */
	not_mounted(&why);
	while (!cgroup && getline(&line, &room, mounts) > 0) {
		if (locate(line, membership, path, sizeof(path)))
			cgroup = syscallbpf_cgroup__open(path, &why);
	}
	if (!cgroup && !feof(mounts))
		sbpf_fail_errno(&why, "/proc/self/mountinfo: %m");
	fclose(mounts);
	if (!cgroup)
		sbpf_report(err, why.code, "%s", why.message);
	return cgroup;
}
