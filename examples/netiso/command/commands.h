/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Each command gets its own name as argv[0], and returns an exit status, or -1 for a failure. */
#ifndef NETISO_COMMANDS_H
#define NETISO_COMMANDS_H

#include <getopt.h>
#include <stdbool.h>

/* In netiso itself. */
int command_run(int argc, char **argv);
int command_exec(int argc, char **argv);
int command_rm(int argc, char **argv);

/* In netisod, which has the libraries that starting a pod should not pay for. */
int command_up(int argc, char **argv);
int command_down(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_nodes(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_inspect(int argc, char **argv);
int command_events(int argc, char **argv);
int command_policy(int argc, char **argv);
int command_metrics(int argc, char **argv);
int command_logs(int argc, char **argv);
int command_capture(int argc, char **argv);
int command_adopt(int argc, char **argv);
int command_kubernetes(int argc, char **argv);

struct netiso_pod;
struct node;

/* What fills a new pod in place of a command. */
struct stand_in {
	/* Is called with the name's lock held. If it fails, the pod is removed. */
	int (*start)(struct node *node, const struct netiso_pod *pod, void *data);
	void *data;
	unsigned int pod_flags;
};

/* "run" with its options, and with @stand_in unless that is NULL. */
int run_with(int argc, char **argv, const struct stand_in *stand_in);

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
};

/* Runs the one of @commands that argv[1] names, and exits. Returns if there is none. */
void dispatch(const struct command *commands, int argc, char **argv);

bool is_command(const char *name);
void print_usage(void);

/*
 * getopt_long(), which exits after --help or a bad option. With @in_order, it stops at the first
 * operand, which starts a command line of the user's.
 */
int next_option(int argc, char **argv, const struct option *options, bool in_order);

/* After the options: checks that nothing is left. */
int no_operands(int argc, char **argv);

/* After the options: the one operand, which is a pod's name, or NULL. */
const char *name_operand(int argc, char **argv);

#endif /* NETISO_COMMANDS_H */
