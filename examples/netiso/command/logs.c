// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso logs */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/logs.h"
#include "command/commands.h"
#include "command/fail.h"
#include "pod/pod.h"

int command_logs(int argc, char **argv)
{
	static const struct option none[] = { {} };
	struct netiso_pod pod;
	char buffer[BUFSIZ];
	const char *name;
	struct node node;
	size_t size;
	off_t start;
	FILE *log;
	int found;

	next_option(argc, argv, none, false);
	name = name_operand(argc, argv);
	if (!name || node_open(&node, name))
		return -1;
	found = pod_find(&node, name, &pod);
	if (found < 0)
		return -1;
	if (found && !pod.log_ino)
		return fail("pod %s has no log: it was not started with --detach", name);
	log = fopen(pod_log_path(name).text, "re");
	if (!log && errno == ENOENT)
		return fail("there is no pod named %s, and no log of one", name);
	if (!log)
		return fail("%s: %m", pod_log_path(name).text);
	unlock_name(node.state_fd, name);

	start = lseek(fileno(log), 0, SEEK_DATA);
	if (start > 0)
		report_failure("the first %lld bytes are gone: a log keeps its last %d MiB",
			       (long long)start, LOG_KEPT_MIB);
	while ((size = fread(buffer, 1, sizeof(buffer), log)) > 0 &&
	       fwrite(buffer, size, 1, stdout))
		;
	fclose(log);
	return 0;
}
