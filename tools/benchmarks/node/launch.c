// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "launch.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "networks.h"
#include "pod/pod.h"
#include "pod/tenant.h"
#include "sample.h"

/* The commands are in the current folder. */
#define NETISO "bin/netiso"
#define BENCH_POD "bin/bench-pod"
#define NETISO_GATEWAY 0x0af40001

static const struct network *network; /* NULL for netiso */
static struct syscallbpf_cgroup *parent;
static struct node node;
static enum {
	NO_TENANT,
	ONE_TENANT,
	TENANT_EACH
} tenants;

void launch_prepare(const char *contender)
{
	if (!strcmp(contender, "netiso-tenant")) {
		tenants = ONE_TENANT;
	} else if (!strcmp(contender, "netiso-tenants")) {
		tenants = TENANT_EACH;
	} else if (strcmp(contender, "netiso")) {
		network = find_network(contender);
		parent = open_cgroup("");
		return;
	}
	if (node_open(&node, NULL))
		exit(1);
}

bool launch_is_isolated(void)
{
	return !network || network->join;
}

struct in_addr launch_gateway(int pod)
{
	return network ? network_gateway(network, pod) : (struct in_addr){ htonl(NETISO_GATEWAY) };
}

static const char *tenant_of(const struct pod_name *name)
{
	return tenants == TENANT_EACH ? name->text : tenants == ONE_TENANT ? "one" : DEFAULT_TENANT;
}

/* The steps of "netiso run". */
static pid_t fork_netiso(int number, struct in_addr *address)
{
	struct pod_name name = pod_name(number);
	struct syscallbpf_cgroup *cgroup;
	struct netiso_pod pod = {};
	pid_t pid;

	memcpy(pod.name, name.text, sizeof(name.text));
	memcpy(pod.hostname, name.text, sizeof(name.text));
	if ((tenants && tenant_parse(tenant_of(&name), &pod.tenant)) ||
	    lock_name(node.state_fd, pod.name))
		exit(1);
	cgroup = pod_claim(&node, &pod);
	if (!cgroup || pod_enrol(&node, &pod))
		exit(1);
	address->s_addr = pod.addresses[0].ip.s6_addr32[3];
	pid = fork_into(cgroup);
	if (pid) {
		syscallbpf_cgroup__close(cgroup);
		unlock_only_name(node.state_fd);
	}
	return pid;
}

pid_t launch_fork(int pod, struct in_addr *address)
{
	return network ? fork_pod(parent, network, pod) : fork_netiso(pod, address);
}

void launch_reap(int pod)
{
	struct pod_name name = pod_name(pod);

	if (network) {
		if (!remove_cgroup(pod))
			err(1, "cannot remove %s", name.text);
		return;
	}
	if (lock_name(node.state_fd, name.text) || pod_reap(&node, name.text) != 1)
		errx(1, "cannot remove %s", name.text);
	unlock_name(node.state_fd, name.text);
}

pid_t launch_start_command(int pod)
{
	char *gateway = inet_ntoa(launch_gateway(pod));
	struct pod_name name = pod_name(pod);
	char *number = name.text + strlen("pod");

	if (network)
		return command_start((char *[]){ BENCH_POD, "start", (char *)network->name, number,
						 BENCH_POD, "call", number, gateway, NULL });
	return command_start((char *[]){ NETISO, "run", "--detach", "--name", name.text, "--tenant",
					 (char *)tenant_of(&name), "--", BENCH_POD, "call", number,
					 gateway, NULL });
}

pid_t launch_remove_command(int pod)
{
	struct pod_name name = pod_name(pod);

	return command_start((char *[]){ network ? BENCH_POD : NETISO, "rm", name.text, NULL });
}

/* Its output is dropped, since ours is for samples. */
pid_t command_start(char *const argv[])
{
	static posix_spawn_file_actions_t actions;
	static int null;
	pid_t pid;

	if (!null) {
		null = MUST(open("/dev/null", O_WRONLY | O_CLOEXEC));
		posix_spawn_file_actions_init(&actions);
		posix_spawn_file_actions_adddup2(&actions, null, STDOUT_FILENO);
	}
	errno = posix_spawn(&pid, argv[0], &actions, NULL, argv, environ);
	if (errno)
		err(1, "%s", argv[0]);
	return pid;
}

void command_wait(pid_t pid)
{
	int status;

	MUST(waitpid(pid, &status, 0));
	if (status)
		errx(1, "a command ended with the status %#x", status);
}
