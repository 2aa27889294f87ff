// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The command line. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "pod/pod.h"

static const struct usage {
	const char *name, *arguments, *summary;
} usages[] = {
	{ "up",
	  " [--pod-cidr CIDR]... [--backing-cidr CIDR]... [--no-masquerade CIDR]... [--foreground]\n"
	  "          [--etcd URL[,URL]... --node-ip ADDR [--transport direct|vxlan|fast]\n"
	  "           [--etcd-ca FILE] [--etcd-cert FILE --etcd-key FILE]\n"
	  "           [--node-prefix BITS] [--fast-ports FIRST-LAST] [--mtu BYTES]]\n"
	  "          [--kubernetes DIR, in place of --etcd]",
	  "Set the node up, or upgrade it under running pods, and start its agent." },
	{ "run",
	  " [--name N] [--tenant T] [--ip ADDR]... [--hostname H] [--user U] [--detach]\n"
	  "           [--publish [ADDR:]HOST:POD[/udp]]... [--policy FILE] -- CMD...",
	  "Run a command in a new pod, which goes when its last process does." },
	{ "exec", " [--user U] NAME -- CMD...", "Run a command in a running pod." },
	{ "adopt", " [--low-ports] [--root DIR] {--pod NAME PID | PID [OPTION OF RUN]...}",
	  "For runtimes: put the cgroup of a container's waiting first process in a pod." },
	{ "ps", " [--json]", "List the pods." },
	{ "nodes", " [--json]", "List the cluster's nodes." },
	{ "inspect", " [--json] NAME", "Describe a pod and its sockets." },
	{ "logs", " NAME", "Print the output of a detached pod, also after it has ended." },
	{ "events", " [--json] [--follow]", "Print what has happened on the node, oldest first." },
	{ "capture", " NAME", "Write a pod's packets to stdout as a pcap, until it ends." },
	{ "policy", " check {FILE... | --print FILE} | apply NAME FILE | show NAME | learn NAME",
	  "Check a policy, put it on a running pod, print a pod's, or write one from what it did." },
	{ "metrics", "", "Print the counters of policies and events, for Prometheus." },
	{ "rm", " [--timeout SECONDS] NAME...",
	  "End pods with SIGTERM, then SIGKILL after 10 seconds, and delete their logs." },
	{ "kubernetes", " [-- OPTION OF UP...]",
	  "For the DaemonSet: install netiso on the node, and keep its pods' policies current." },
	{ "down", " [--force]", "Undo \"up\". With --force, kill the pods first." },
	{ "doctor", "", "Check the kernel, the mounts, the programs, the routes and the agent." },
	{},
};

static const struct usage *find_usage(const char *name)
{
	for (const struct usage *usage = usages; usage->name; usage++) {
		if (!strcmp(usage->name, name))
			return usage;
	}
	return NULL;
}

bool is_command(const char *name)
{
	return find_usage(name);
}

static void print_one(const struct usage *usage)
{
	printf("netiso %s%s\n    %s\n", usage->name, usage->arguments, usage->summary);
}

void print_usage(void)
{
	puts("Pods with their own addresses, ports and loopback, and no network namespace.\n");
	for (const struct usage *usage = usages; usage->name; usage++)
		print_one(usage);
}

/* Otherwise the state file could become a closed stderr, and errors would be written into it. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			exit(EXIT_NETISO);
	}
}

void dispatch(const struct command *commands, int argc, char **argv)
{
	for (; argc > 1 && commands->name; commands++) {
		int status;

		if (strcmp(commands->name, argv[1]))
			continue;
		fill_standard_descriptors();
		status = commands->run(argc - 1, argv + 1);
		if (fflush(stdout) || ferror(stdout))
			status = fail("cannot write the output: %m");
		exit(status < 0 ? EXIT_NETISO : status);
	}
}

int next_option(int argc, char **argv, const struct option *options, bool in_order)
{
	int option = getopt_long(argc, argv, in_order ? "+:h" : ":h", options, NULL);
	const char *given = argv[optind - 1];

	if (option == 'h' || (option == '?' && !strcmp(given, "--help"))) {
		print_one(find_usage(argv[0]));
		exit(EXIT_SUCCESS);
	}
	if (option == ':')
		report_failure("%s needs a value", given);
	else if (option == '?' && optopt && strncmp(given, "--", 2))
		report_failure("%s has no option -%c; see \"netiso %s --help\"", argv[0], optopt,
			       argv[0]);
	else if (option == '?')
		report_failure("%s has no option %s; see \"netiso %s --help\"", argv[0], given,
			       argv[0]);
	else
		return option;
	exit(EXIT_NETISO);
}

int no_operands(int argc, char **argv)
{
	return optind < argc ? fail("%s: unexpected argument \"%s\"", argv[0], argv[optind]) : 0;
}

const char *name_operand(int argc, char **argv)
{
	const char *name = argv[optind];

	if (!name) {
		report_failure("%s needs a pod's name", argv[0]);
		return NULL;
	}
	optind++;
	return pod_check_name(name) || no_operands(argc, argv) ? NULL : name;
}
