// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Attachments by name. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "output.h"
#include "pins.h"

void pin_path(char path[PATH_MAX], const char *name)
{
	if (!*name)
		exit_with_usage("an attachment's name cannot be empty");
	/* The library refuses a path long before this could cut one short. */
	snprintf(path, PATH_MAX, "%s%s", strchr(name, '/') ? "" : SYSCALLBPF_PIN_ROOT "/", name);
}

struct syscallbpf_attachment *open_attachment(const char *name)
{
	struct syscallbpf_attachment *att;
	struct syscallbpf_error err;
	char path[PATH_MAX];

	pin_path(path, name);
	att = syscallbpf_attachment__open(path, &err);
	if (att)
		return att;
	if (strchr(name, '/') && err.code == -EMEDIUMTYPE)
		complain("%s\n  An attachment goes by its name; \"syscallbpf list\" shows them.",
			 err.message);
	else if (err.code == -ENOENT && !strchr(name, '/') && access(path, F_OK))
		complain("no attachment \"%s\" (\"syscallbpf list\" shows them)", name);
	else
		report(&err);
	return NULL;
}
