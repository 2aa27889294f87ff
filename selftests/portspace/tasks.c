// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What depends on the space of a task: the tables of /proc/net, and making a ping socket. */
#include <stdio.h>
#include <sys/stat.h>

#include "differential.h"
#include "spaces.h"

static FILE *open_table(const struct kind *kind, unsigned int space)
{
	const char *name = kind->family == AF_UNIX	     ? "unix" :
			   kind->protocol == IPPROTO_TCP     ? "tcp" :
			   kind->protocol == IPPROTO_UDP     ? "udp" :
			   kind->protocol == IPPROTO_UDPLITE ? "udplite" :
							       "icmp";
	char path[64];
	FILE *table;

	snprintf(path, sizeof(path), "/proc/self/net/%s%s", name,
		 kind->family == AF_INET6 ? "6" : "");
	programs->bss->current_space = space;
	programs->bss->caller = getpid();
	table = fopen(path, "r");
	programs->bss->caller = 0;
	ASSERT(table);
	return table;
}

static bool lists(FILE *table, int fd)
{
	char line[256], inode[32];
	struct stat status;

	ASSERT_OK(fstat(fd, &status));
	snprintf(inode, sizeof(inode), " %lu", status.st_ino);
	rewind(table);
	while (fgets(line, sizeof(line), table)) {
		for (const char *at = line; (at = strstr(at, inode)); at++)
			if (strchr(" \n", at[strlen(inode)]))
				return true;
	}
	return false;
}

SCENARIO(proc_net_lists_the_space_that_was_chosen_at_open, TCP | UDP | UDPLITE | PING | UNIX_DGRAM,
	 PRIVATE_PORT_SPACES)
{
	int fds[NODES];

	ASSERT(bpf_program__attach(programs->progs.answer_space));
	for (int node = HOST; node <= B; node++)
		fds[node] = kind->family == AF_UNIX ? endpoint(node, kind) :
						      server(node, kind, ANY, port);

	for (int reader = HOST; reader <= B; reader++) {
		FILE *table = open_table(kind, reader);

		for (int node = HOST; node <= B; node++) {
			test_context("%s reads of %s", node_names[reader], node_names[node]);
			ASSERT_EQ(lists(table, fds[node]), reader == HOST || reader == node);
		}
		fclose(table);
	}
}

SCENARIO(a_task_in_a_space_may_ping_where_the_host_may_not, PING, PRIVATE_PORT_SPACES)
{
	ASSERT(bpf_program__attach(programs->progs.answer_space));
	world_sysctl("ipv4/ping_group_range", "1 0");
	ASSERT_ERRNO(socket(kind->family, kind->type, kind->protocol), EACCES);
	programs->bss->current_space = A;
	socket_tagged(A, kind->family, kind->type, kind->protocol);
}
