// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/pod.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "command/fail.h"
#include "pod/containers.h"

#define RECLAIM_SECONDS 5
#define RECLAIM_PAUSE_US 10000

/* With no dot, a name cannot be that of a cgroup's own file, and with no slash, a path. */
int pod_check_name(const char *name)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (length && (name[length] == '-' || name[length] == '_')))
		length++;
	if (!length || name[length] || length > NETISO_MAX_NAME)
		return fail(
			"\"%s\" is not a pod name: use up to %d letters, digits, \"-\" and \"_\", starting with a letter or digit",
			name, NETISO_MAX_NAME);
	return 0;
}

static struct pod_path path_of(const char *directory, const char *name, const char *suffix)
{
	struct pod_path path;

	snprintf(path.text, sizeof(path.text), "%s/%.*s%s", directory, NETISO_MAX_NAME, name,
		 suffix);
	return path;
}

struct pod_path pod_cgroup_path(const char *name)
{
	return path_of(CGROUP_PARENT, name, "");
}

struct pod_path pod_log_path(const char *name)
{
	return path_of(LOGS_DIRECTORY, name, "");
}

struct syscallbpf_cgroup *pod_claim(struct node *node, struct netiso_pod *pod)
{
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error error;

	cgroup = syscallbpf_cgroup__create(node->parent, pod->name, &error);
	if (!cgroup && error.code == -EEXIST) {
		int freed = pod_reap(node, pod->name);

		if (!freed)
			report_failure("a pod named %s is already running", pod->name);
		if (freed <= 0)
			return NULL;
		cgroup = syscallbpf_cgroup__create(node->parent, pod->name, &error);
	}
	if (!cgroup) {
		report_failure("%s", error.message);
		return NULL;
	}
	pod->cgroup = syscallbpf_cgroup__id(cgroup);
	pod->created = time(NULL);
	return cgroup;
}

/* A cgroup's id is its inode number. */
__u64 pod_cgroup_id(const char *name)
{
	struct stat status;

	return stat(pod_cgroup_path(name).text, &status) ? 0 : status.st_ino;
}

int pod_find(struct node *node, const char *name, struct netiso_pod *pod)
{
	return pod_find_by_cgroup(node, pod_cgroup_id(name), pod);
}

int pod_find_running(struct node *node, const char *name, struct netiso_pod *pod)
{
	int found = pod_find(node, name, pod);

	if (found < 0)
		return -1;
	return found && pod_is_running(name) ? 0 : fail("there is no pod named %s", name);
}

/* If that cannot be told, the pod counts as running, and keeps its addresses. */
bool pod_is_running(const char *name)
{
	return cgroup_is_populated(pod_cgroup_path(name).text) || containers_are_running(name);
}

/* For a pod in which the host has made cgroups. */
static int remove_tree(const char *path)
{
	struct syscallbpf_error error;
	struct syscallbpf_cgroup *cgroup = syscallbpf_cgroup__open(path, &error);
	int err = cgroup ? syscallbpf_cgroup__remove(cgroup, &error) : -1;

	syscallbpf_cgroup__close(cgroup);
	return err ? fail("%s", error.message) : 0;
}

int pod_reap(struct node *node, const char *name)
{
	struct pod_path path = pod_cgroup_path(name);
	int containers = containers_reap(name);

	if (containers < 0)
		return -1;
	if (containers || cgroup_is_populated(path.text))
		return 0;
	if (pod_release(node, pod_cgroup_id(name)))
		return -1;
	if (rmdir(path.text) && errno != ENOENT && remove_tree(path.text))
		return -1;
	return 1;
}

int pods_for_each(int (*visit)(const char *name, void *data), void *data)
{
	DIR *directory = opendir(CGROUP_PARENT);
	struct dirent *entry;
	int result = 0;

	if (!directory)
		return errno == ENOENT ? 0 : fail("%s: %m", CGROUP_PARENT);
	while (!result && (entry = readdir(directory))) {
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
		    strlen(entry->d_name) <= NETISO_MAX_NAME)
			result = visit(entry->d_name, data);
	}
	closedir(directory);
	return result;
}

struct sweep {
	struct node *node;
	const char *held;
	int busy;
};

static int sweep_one(const char *name, void *data)
{
	struct sweep *sweep = data;
	struct netiso_pod pod;

	if ((sweep->held && !strcmp(name, sweep->held)) || pod_is_running(name))
		return 0;
	if (!try_lock_name(sweep->node->state_fd, name)) {
		sweep->busy += pod_find(sweep->node, name, &pod) > 0;
		return 0;
	}
	/* One pod that will not go must not keep the others. */
	pod_reap(sweep->node, name);
	unlock_name(sweep->node->state_fd, name);
	return 0;
}

int pods_sweep(struct node *node, const char *held)
{
	struct sweep sweep = { .node = node, .held = held };

	return pods_for_each(sweep_one, &sweep) ?: sweep.busy;
}

/* Waiting for the locks could deadlock, since the caller has some of its own. */
bool pods_reclaim(struct node *node, const char *held, struct reclaim *reclaim)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!reclaim->deadline)
		reclaim->deadline = now.tv_sec + RECLAIM_SECONDS;
	else if (reclaim->settled || now.tv_sec > reclaim->deadline)
		return false;
	else
		usleep(RECLAIM_PAUSE_US);
	reclaim->settled = pods_sweep(node, held) <= 0;
	return true;
}
