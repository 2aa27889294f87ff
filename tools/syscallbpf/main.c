// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The syscallbpf command: choosing a subcommand, and its options. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "output.h"

static const struct command *const commands[] = {
	&run_command, &attach_command, &detach_command, &list_command,
	&map_command, &probe_command,  &trace_command,
};

static const struct command *running;

static void print_overview(FILE *out)
{
	fputs("Usage: syscallbpf COMMAND [ARGUMENT]...\n"
	      "Rewrite or answer the syscalls of a cgroup with eBPF.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n\"syscallbpf COMMAND --help\" describes one. --version prints the version.\n",
	      out);
}

void exit_with_help(void)
{
	printf("Usage: syscallbpf %s %s\n%s", running->name, running->usage, running->help);
	exit(finish_output(EXIT_SUCCESS));
}

void exit_with_usage(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	complain("%s", message);
	fprintf(stderr, "Usage: syscallbpf %s %s\n", running->name, running->usage);
	exit(running->usage_status);
}

int next_option(int argc, char **argv, const char *shorts, const struct option *longs)
{
	int option = getopt_long(argc, argv, shorts, longs, NULL);

	if (option == 'h')
		exit_with_help();
	if (option == ':')
		exit_with_usage("%s needs a value", argv[optind - 1]);
	if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2))
		exit_with_usage("no option \"-%c\"", optopt);
	if (option == '?')
		exit_with_usage("no option \"%s\"", argv[optind - 1]);
	return option;
}

/* Keeps our descriptors off stdio. A command that we run still finds the closed ones closed. */
static void occupy_stdio(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i]->name, name))
			return commands[i];
	}
	complain("no command \"%s\"", name);
	print_overview(stderr);
	exit(EXIT_USAGE);
}

int main(int argc, char **argv)
{
	occupy_stdio();
	/* A message is then one write, and does not mix with a command's output. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	hold_libbpf_warnings();

	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("syscallbpf %s\n", syscallbpf_version());
		return finish_output(EXIT_SUCCESS);
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		if (argc > 2) {
			running = find_command(argv[2]);
			exit_with_help();
		}
		print_overview(stdout);
		return finish_output(EXIT_SUCCESS);
	}
	running = find_command(argv[1]);
	return finish_output(running->run(argc - 1, argv + 1));
}
