// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The --user option. */
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "user.h"

static bool parse_id(const char *text, unsigned int *id)
{
	unsigned long long value = strtoull(text, NULL, 10);

	*id = value;
	return *text && !text[strspn(text, "0123456789")] && value < UINT32_MAX;
}

static int resolve_group(const char *name, gid_t *gid)
{
	const struct group *group = getgrnam(name);

	if (group)
		*gid = group->gr_gid;
	if (group || parse_id(name, gid))
		return 0;
	complain("no group \"%s\"", name);
	return -1;
}

static int resolve(const char *name, const char *group, struct syscallbpf_spawn_opts *opts)
{
	const struct passwd *user = getpwnam(name);
	int count = NGROUPS_MAX;
	gid_t *groups;

	if (!user && !parse_id(name, &opts->uid)) {
		complain("no user \"%s\"", name);
		return -1;
	}
	user = user ?: getpwuid(opts->uid);
	if (user)
		opts->uid = user->pw_uid;
	/* A bare number gets the group of that number, never ours, which is root's. */
	opts->gid = user ? user->pw_gid : opts->uid;
	opts->set_user = true;
	if (group && resolve_group(group, &opts->gid))
		return -1;
	if (!user) {
		unsetenv("USER");
		unsetenv("LOGNAME");
		return setenv("HOME", "/", 1);
	}

	setenv("HOME", user->pw_dir, 1);
	setenv("USER", user->pw_name, 1);
	setenv("LOGNAME", user->pw_name, 1);
	if (group)
		return 0;
	groups = must(calloc(count, sizeof(*groups)));
	opts->groups = groups;
	if (getgrouplist(user->pw_name, opts->gid, groups, &count) < 0) {
		complain("\"%s\" is in more than %d groups", name, NGROUPS_MAX);
		return -1;
	}
	opts->group_count = count;
	return 0;
}

int resolve_user(const char *spec, struct syscallbpf_spawn_opts *opts)
{
	char *copy = must(strdup(spec)), *group = copy;
	const char *name = strsep(&group, ":");
	int ret = resolve(name, group, opts);

	free(copy);
	return ret;
}
