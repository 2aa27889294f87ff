// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/members.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pod/pod.h"

void pod_for_each_process(const char *name, void (*visit)(pid_t pid, void *data), void *data)
{
	char path[sizeof(struct pod_path) + sizeof("/cgroup.procs")], line[16];
	FILE *file;

	snprintf(path, sizeof(path), "%s/cgroup.procs", pod_cgroup_path(name).text);
	file = fopen(path, "re");
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		pid_t pid = (pid_t)strtol(line, NULL, 10);

		/* 0 stands for a process that this PID namespace cannot see. */
		if (pid > 0)
			visit(pid, data);
	}
	fclose(file);
}

bool pod_has_process(const char *name, pid_t pid)
{
	char path[sizeof("/proc/2147483647/cgroup")], wanted[sizeof(struct pod_path) + 8],
		line[256];
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	snprintf(wanted, sizeof(wanted), "0::%s\n",
		 pod_cgroup_path(name).text + strlen(CGROUP_ROOT));
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = !strcmp(line, wanted);
	fclose(file);
	return found;
}
