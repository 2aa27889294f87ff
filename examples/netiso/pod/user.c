// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* --user */
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "command/fail.h"
#include "pod/process.h"

static bool parse_id(const char *text, id_t *id)
{
	unsigned long long value = strtoull(text, NULL, 10);

	*id = value;
	return *text && !text[strspn(text, "0123456789")] && value < UINT32_MAX;
}

static int set_group(struct process *process, const char *name)
{
	const struct group *group = getgrnam(name);

	if (group)
		process->spawn.gid = group->gr_gid;
	else if (!parse_id(name, &process->spawn.gid))
		return fail("there is no group \"%s\"", name);
	return 0;
}

static int set_account(struct process *process, const struct passwd *account)
{
	static gid_t groups[NGROUPS_MAX];
	int count = NGROUPS_MAX;

	process->spawn.uid = account->pw_uid;
	process->spawn.gid = account->pw_gid;
	if (getgrouplist(account->pw_name, account->pw_gid, groups, &count) < 0)
		return fail("user %s is in too many groups", account->pw_name);
	process->spawn.groups = groups;
	process->spawn.group_count = count;
	if (setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
	    setenv("LOGNAME", account->pw_name, 1))
		return fail("cannot set the environment: %m");
	return 0;
}

int process_set_user(struct process *process, const char *user)
{
	const char *colon = strchrnul(user, ':');
	const struct passwd *account;
	char name[LOGIN_NAME_MAX];

	if (colon - user >= (long)sizeof(name))
		return fail("the user's name is too long");
	*(char *)mempcpy(name, user, colon - user) = '\0';

	account = getpwnam(name);
	if (!account) {
		if (!parse_id(name, &process->spawn.uid))
			return fail("there is no user \"%s\"", name);
		/* Never root's group by default. */
		process->spawn.gid = process->spawn.uid;
		account = getpwuid(process->spawn.uid);
	}
	if (account && set_account(process, account))
		return -1;
	process->spawn.set_user = true;
	if (!*colon)
		return 0;
	process->spawn.group_count = 0;
	return set_group(process, colon + 1);
}
