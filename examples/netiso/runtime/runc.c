// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso-runc: runc, with each new container put in a pod. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"
#include "runtime/bundle.h"
#include "runtime/hook.h"

/* Whether the option @word, with one dash or two and perhaps a value, is among "|a|b|". */
static bool is_among(const char *word, const char *names)
{
	char name[32];

	if (*word != '-')
		return false;
	word += word[1] == '-' ? 2 : 1;
	return snprintf(name, sizeof(name), "|%.*s|", (int)strcspn(word, "="), word) <
		       (int)sizeof(name) &&
	       strstr(names, name);
}

/* An unknown option might take a value, which would hide the command. So it is an error. */
static char **find_command(char **argv)
{
	for (argv++; *argv && **argv == '-'; argv++) {
		if (!strcmp(*argv, "--"))
			return argv + 1;
		if (strchr(*argv, '=') ||
		    is_among(*argv, "|debug|systemd-cgroup|help|h|version|v|"))
			continue;
		if (!is_among(*argv, "|root|log|log-format|criu|rootless|")) {
			report_failure("netiso-runc does not know runc's option %s", *argv);
			return NULL;
		}
		argv += argv[1] != NULL;
	}
	return argv;
}

static int prepare(char **command, const char *self)
{
	const char *bundle = "";

	if (!strcmp(*command, "restore"))
		return fail("a container cannot be restored into a pod");
	if (strcmp(*command, "create") && strcmp(*command, "run"))
		return 0;
	for (char **word = command + 1; *word && strcmp(*word, "--"); word++) {
		const char *option = *word, *value = strchr(option, '=');

		if (*option != '-' ||
		    is_among(option, "|detach|d|keep|no-subreaper|no-pivot|no-new-keyring|"))
			continue;
		if (is_among(option, "|help|h|") && !value)
			return 0;
		if (!is_among(option,
			      "|bundle|b|console-socket|pid-file|pidfd-socket|preserve-fds|"))
			return fail("netiso-runc does not know runc's option %s", option);
		if (!value && !word[1])
			return fail("%s needs a value", option);
		value = value ? value + 1 : *++word;
		/* runc sorts its arguments before it reads them, and might not agree. */
		if (*value == '-')
			return fail("%s: write \"./%s\"", option, value);
		if (is_among(option, "|bundle|b|"))
			bundle = value;
	}
	return bundle_convert(*bundle ? bundle : ".", self);
}

int main(int argc, char **argv)
{
	char self[PATH_MAX + sizeof("netisod")] = "", **command;

	if (readlink("/proc/self/exe", self, PATH_MAX - 1) < 0) {
		report_failure("/proc/self/exe: %m");
		return EXIT_NETISO;
	}
	if (argc == 2 && !strcmp(argv[1], HOOK_COMMAND)) {
		memcpy(strrchr(self, '/') + 1, "netisod", sizeof("netisod"));
		hook_run(self);
		return EXIT_NETISO;
	}
	command = find_command(argv);
	if (!command || (*command && prepare(command, self)))
		return EXIT_NETISO;
	argv[0] = "runc";
	execvp(argv[0], argv);
	report_failure("runc: %m");
	return EXIT_NETISO;
}
