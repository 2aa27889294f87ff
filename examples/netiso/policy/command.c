// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso policy check, apply, show and learn */
#include <stdlib.h>
#include <string.h>

#include "command/commands.h"
#include "command/fail.h"
#include "pod/containers.h"
#include "policy/editions.h"
#include "policy/learn/learn.h"
#include "policy/policy.h"

static int check(char **paths, int count, bool print)
{
	int status = EXIT_SUCCESS;

	for (int i = 0; i < count; i++) {
		struct policy policy = {};
		struct source source;

		if (source_read(&source, paths[i]) || source_parse(&source, &policy) ||
		    (print && policy_write(&policy, stdout)))
			status = EXIT_FAILURE;
		policy_free(&policy);
		free(source.text);
	}
	return status;
}

static int open_pod(struct node *node, const char *name, struct netiso_pod *pod)
{
	if (pod_check_name(name) || node_open(node, name))
		return -1;
	return pod_find_running(node, name, pod);
}

static int apply(const char *name, const char *path)
{
	struct netiso_pod pod;
	struct source source;
	struct node node;
	int err = source_read(&source, path) ?: open_pod(&node, name, &pod);

	err = err   ?:
		      policy_apply(&node, &pod, path, source.text, source.size,
				   containers_are_running(name));
	free(source.text);
	return err;
}

static int show(const char *name)
{
	struct source source = {};
	struct netiso_pod pod;
	struct node node;
	int found;

	if (open_pod(&node, name, &pod))
		return -1;
	found = source_of_pod(&pod, &source);
	unlock_name(node.state_fd, name);
	if (found > 0)
		fwrite(source.text, 1, source.size, stdout);
	free(source.text);
	if (!found)
		return fail("pod %s has no policy", name);
	return found < 0 ? -1 : 0;
}

static int learn(const char *name)
{
	struct node node;

	return pod_check_name(name) || node_open(&node, NULL) ? -1 : learn_pod(name);
}

int command_policy(int argc, char **argv)
{
	static const struct option options[] = { { "print", no_argument, NULL, 'p' }, {} };
	bool print = false;
	const char *verb;
	char **operands;
	int count;

	while (next_option(argc, argv, options, false) != -1)
		print = true;
	verb = optind < argc ? argv[optind] : "";
	operands = argv + optind + 1;
	count = argc - optind - 1;
	if (!strcmp(verb, "check") && count >= 1 && (!print || count == 1))
		return check(operands, count, print);
	if (!strcmp(verb, "apply") && count == 2 && !print)
		return apply(operands[0], operands[1]);
	if (!strcmp(verb, "show") && count == 1 && !print)
		return show(operands[0]);
	if (!strcmp(verb, "learn") && count == 1 && !print)
		return learn(operands[0]);
	return fail(
		"policy takes check FILE..., check --print FILE, apply NAME FILE, show NAME or learn NAME");
}
