// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso run, netiso exec */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "edge/publish.h"
#include "pod/address.h"
#include "pod/pod.h"
#include "pod/process.h"
#include "pod/tenant.h"
#include "policy/option.h"

/* What --publish asked for. It is too large to clear at each start. */
static struct published_ports published;

static int add_address(struct netiso_pod *pod, const char *text)
{
	struct in6_addr ip;

	if (address_parse(text, &ip))
		return -1;
	for (__u32 i = 0; i < pod->address_count; i++) {
		if (IN6_ARE_ADDR_EQUAL(&pod->addresses[i].ip, &ip))
			return fail("--ip %s was given twice", text);
	}
	if (pod->address_count == NETISO_MAX_ADDRESSES)
		return fail("a pod can have at most %d addresses", NETISO_MAX_ADDRESSES);
	pod->addresses[pod->address_count++].ip = ip;
	return 0;
}

static int set_name(struct netiso_pod *pod, const char *name)
{
	if (pod_check_name(name))
		return -1;
	memset(pod->name, 0, sizeof(pod->name));
	memcpy(pod->name, name, strlen(name));
	return 0;
}

static int set_hostname(struct netiso_pod *pod, const char *name)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (length && name[length] && strchr("-_.", name[length])))
		length++;
	if (!length || name[length] || length > NETISO_MAX_HOSTNAME)
		return fail(
			"\"%s\" is not a host name: use up to %d letters, digits, \"-\", \"_\" and \".\", starting with a letter or digit",
			name, NETISO_MAX_HOSTNAME);
	memset(pod->hostname, 0, sizeof(pod->hostname));
	memcpy(pod->hostname, name, length);
	return 0;
}

static int take_command(struct process *process, int argc, char **argv)
{
	if (process->stand_in)
		return no_operands(argc, argv);
	process->argv = argv + optind;
	return optind < argc ? 0 : fail("%s needs a command, after \"--\"", argv[0]);
}

static int parse_run(int argc, char **argv, struct netiso_pod *pod, struct process *process,
		     bool *detach)
{
	static const struct option options[] = {
		{ "name", required_argument, NULL, 'n' },
		{ "tenant", required_argument, NULL, 't' },
		{ "ip", required_argument, NULL, 'i' },
		{ "hostname", required_argument, NULL, 'H' },
		{ "user", required_argument, NULL, 'u' },
		{ "policy", required_argument, NULL, 'y' },
		{ "publish", required_argument, NULL, 'P' },
		{ "detach", no_argument, NULL, 'd' },
		{},
	};
	const char *user = NULL;
	__u64 random;
	int option;

	while ((option = next_option(argc, argv, options, true)) != -1) {
		if ((option == 'n' && set_name(pod, optarg)) ||
		    (option == 't' && tenant_parse(optarg, &pod->tenant)) ||
		    (option == 'P' && publish_parse(optarg, &published)) ||
		    (option == 'i' && add_address(pod, optarg)) ||
		    (option == 'y' && policy_option(optarg)) ||
		    (option == 'H' && set_hostname(pod, optarg)))
			return -1;
		if (option == 'u')
			user = optarg;
		*detach |= option == 'd';
	}
	if (process->stand_in && (user || *detach))
		return fail("%s has no use for --user or --detach", argv[0]);
	if (take_command(process, argc, argv) || (user && process_set_user(process, user)))
		return -1;

	if (!pod->name[0]) {
		if (getrandom(&random, sizeof(random), GRND_INSECURE) < 0)
			return fail("cannot make up a name: %m");
		snprintf(pod->name, sizeof(pod->name), "pod-%012llx", random >> 16);
	}
	if (!pod->hostname[0])
		memcpy(pod->hostname, pod->name, sizeof(pod->name));
	return 0;
}

/* The file has no name yet, so that a failed start leaves an earlier pod's log alone. */
static int create_log(struct netiso_pod *pod, struct process *process)
{
	const struct syscallbpf_spawn_opts *spawn = &process->spawn;
	struct stat status;

	process->log_fd = open(LOGS_DIRECTORY, O_TMPFILE | O_WRONLY | O_APPEND | O_CLOEXEC, 0600);
	if (process->log_fd < 0 || fstat(process->log_fd, &status) ||
	    (spawn->set_user && fchown(process->log_fd, spawn->uid, spawn->gid)))
		return fail("cannot make a log in %s: %m", LOGS_DIRECTORY);
	pod->log_ino = status.st_ino;
	return 0;
}

static void name_log(const struct netiso_pod *pod, const struct process *process)
{
	struct pod_path path = pod_log_path(pod->name);

	unlink(path.text);
	if (linkat(process->log_fd, "", AT_FDCWD, path.text, AT_EMPTY_PATH))
		report_failure("%s: %m; the pod runs with no log", path.text);
}

/* Waits for @process, with the name's lock dropped, and reaps its pod if it was the last. */
static int attend(struct node *node, const char *name, const struct process *process)
{
	int status;

	unlock_only_name(node->state_fd);
	status = process_wait(process);
	/* After "down", the name may be that of another node's pod. */
	if (!lock_name(node->state_fd, name) && !state_read(node->state_fd, &node->state) &&
	    node->state.ready)
		pod_reap(node, name);
	return status;
}

static int fill(struct node *node, const struct netiso_pod *pod, struct process *process,
		const struct syscallbpf_cgroup *cgroup)
{
	const struct stand_in *stand_in = process->stand_in;

	if (policy_start(node, pod, stand_in != NULL))
		return -1;
	if (publish_ports(node, pod, &published))
		return -1;
	return stand_in ? stand_in->start(node, pod, stand_in->data) :
			  process_start(process, cgroup);
}

int run_with(int argc, char **argv, const struct stand_in *stand_in)
{
	struct netiso_pod pod = { .flags = stand_in ? stand_in->pod_flags : 0 };
	struct process process = PROCESS_INIT;
	struct syscallbpf_cgroup *cgroup;
	bool detach = false;
	struct node node;
	int status;

	process.stand_in = stand_in;
	if (parse_run(argc, argv, &pod, &process, &detach) || node_open(&node, pod.name) ||
	    (detach && create_log(&pod, &process)))
		return -1;
	cgroup = pod_claim(&node, &pod);
	if (!cgroup)
		return -1;
	status = pod_enrol(&node, &pod) ?: fill(&node, &pod, &process, cgroup);
	syscallbpf_cgroup__close(cgroup);
	if (status) {
		pod_reap(&node, pod.name);
		return status;
	}
	if (stand_in)
		return 0;
	if (!detach)
		return attend(&node, pod.name, &process);
	name_log(&pod, &process);
	puts(pod.name);
	return 0;
}

int command_run(int argc, char **argv)
{
	return run_with(argc, argv, NULL);
}

int command_exec(int argc, char **argv)
{
	static const struct option options[] = { { "user", required_argument, NULL, 'u' }, {} };
	struct process process = PROCESS_INIT;
	const char *user = NULL;
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error error;
	struct netiso_pod pod;
	struct node node;
	char *name;
	int status;

	/* Options may stand on either side of the name. */
	while (next_option(argc, argv, options, true) != -1)
		user = optarg;
	if (optind == argc || !strcmp(argv[optind - 1], "--"))
		return fail("exec needs a pod's name");
	name = argv[optind];
	argv[optind] = argv[0];
	argv += optind;
	argc -= optind;
	optind = 0;
	while (next_option(argc, argv, options, true) != -1)
		user = optarg;

	if (pod_check_name(name) || take_command(&process, argc, argv))
		return -1;
	/* Another program may have to read the line again. */
	argv[0] = name;
	if ((user && process_set_user(&process, user)) || node_open(&node, name))
		return -1;
	if (pod_find_running(&node, name, &pod))
		return -1;
	cgroup = syscallbpf_cgroup__open(pod_cgroup_path(name).text, &error);
	if (!cgroup)
		return fail("%s", error.message);
	status = process_start(&process, cgroup);
	syscallbpf_cgroup__close(cgroup);
	return status ?: attend(&node, name, &process);
}
