// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/members.h"

#include <stdio.h>
#include <stdlib.h>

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
