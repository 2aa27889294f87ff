// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/members.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pod/containers.h"
#include "pod/pod.h"

struct visitor {
	void (*visit)(pid_t pid, void *data);
	void *data;
};

static void visit_cgroup(const char *cgroup, const struct visitor *visitor)
{
	char path[PATH_MAX + sizeof("/cgroup.procs")], line[16];
	FILE *file;

	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
	file = fopen(path, "re");
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		pid_t pid = (pid_t)strtol(line, NULL, 10);

		/* 0 stands for a process that this PID namespace cannot see. */
		if (pid > 0)
			visitor->visit(pid, visitor->data);
	}
	fclose(file);
}

static int visit_container(const struct container *container, void *visitor)
{
	if (container->path[0])
		visit_cgroup(container->path, visitor);
	return 0;
}

void pod_for_each_process(const char *name, void (*visit)(pid_t pid, void *data), void *data)
{
	struct visitor visitor = { visit, data };

	visit_cgroup(pod_cgroup_path(name).text, &visitor);
	containers_for_each(name, visit_container, &visitor);
}

static int has_path(const struct container *container, void *path)
{
	return !strcmp(container->path, path);
}

bool process_cgroup(pid_t pid, char path[PATH_MAX])
{
	char line[PATH_MAX - sizeof(CGROUP_ROOT)];
	bool found = false;
	FILE *file;

	snprintf(path, PATH_MAX, "/proc/%d/cgroup", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, "0::/", 4);
	fclose(file);
	if (found)
		snprintf(path, PATH_MAX, CGROUP_ROOT "%.*s", (int)strcspn(line + 3, "\n"),
			 line + 3);
	return found;
}

bool pod_has_process(const char *name, pid_t pid)
{
	char path[PATH_MAX];

	return process_cgroup(pid, path) && (!strcmp(path, pod_cgroup_path(name).text) ||
					     containers_for_each(name, has_path, path) > 0);
}
