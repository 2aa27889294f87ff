// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/lsm.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command/fail.h"

/* A link is pinned here first, so that one rename puts it in the place of another. */
#define DRAFT POLICY_LSM_LINKS "/draft"

/* For a link whose pin was removed, which the kernel takes a moment to release. */
#define PATIENCE_MS 30000

static const struct hook {
	const char *program;
	__u32 needed_by; /* any of these flags of a policy */
} hooks[] = {
	{ "programs_map", POLICY_HAS_PROGRAMS | POLICY_ALERTS },
	{ "confine_socket", POLICY_HAS_SOCKETS },
	{ "confine_capability", POLICY_HAS_CAPABILITIES },
	{ "confine_open", POLICY_HAS_FILES },
	{ "confine_map", POLICY_HAS_FILES },
	{ "confine_protect", POLICY_HAS_FILES },
	{ "confine_mknod", POLICY_HAS_FILES },
	{ "confine_mkdir", POLICY_HAS_FILES },
	{ "confine_unlink", POLICY_HAS_FILES },
	{ "confine_truncate", POLICY_HAS_FILES },
	{ "confine_rename", POLICY_HAS_FILES },
	{ "confine_connect", POLICY_HAS_FILES },
	{ "confine_send", POLICY_HAS_FILES },
	{ "confine_symlink", POLICY_HAS_FILES },
	{ "confine_rmdir", POLICY_HAS_FILES },
	{ "confine_chmod", POLICY_HAS_FILES },
	{ "confine_chown", POLICY_HAS_FILES },
	{ "confine_link", POLICY_HAS_FILES },
	{ "confine_set_acl", POLICY_HAS_FILES },
	{ "confine_remove_acl", POLICY_HAS_FILES },
	{ "confine_setxattr", POLICY_HAS_FILES },
	{ "confine_removexattr", POLICY_HAS_FILES },
	{ "confine_sb_mount", POLICY_HAS_FILES },
	{ "confine_sb_umount", POLICY_HAS_FILES },
	{ "confine_sb_pivotroot", POLICY_HAS_FILES },
	{ "confine_move_mount", POLICY_HAS_FILES },
	{},
};

struct pin {
	char path[sizeof(POLICY_LSM_LINKS) + 32];
};

static struct pin pin_of(const struct hook *hook)
{
	struct pin pin;

	snprintf(pin.path, sizeof(pin.path), POLICY_LSM_LINKS "/%.31s", hook->program);
	return pin;
}

static bool is_linked(const struct hook *hook)
{
	return !access(pin_of(hook).path, F_OK);
}

bool policy_lsm_links(const char *program)
{
	for (const struct hook *hook = hooks; hook->program; hook++) {
		if (!strcmp(hook->program, program))
			return true;
	}
	return false;
}

bool policy_lsm_is_whole(__u32 flags)
{
	for (const struct hook *hook = hooks; hook->program; hook++) {
		if (hook->needed_by & flags && !is_linked(hook))
			return false;
	}
	return true;
}

/* Returns a descriptor that holds the lock on all the links, or -1 with errno set. */
static int lock_links(int how)
{
	int fd = open(POLICY_LSM_LINKS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || !flock(fd, how))
		return fd;
	close(fd);
	return -1;
}

static int make_link(const struct hook *hook)
{
	int program = policy_program(hook->program), link, waited = 0, err = 0;

	if (program < 0)
		return -1;
	unlink(DRAFT);
	while ((link = bpf_raw_tracepoint_open(NULL, program)) == -EBUSY && waited++ < PATIENCE_MS)
		usleep(1000);
	if (link < 0 || bpf_obj_pin(link, DRAFT) || rename(DRAFT, pin_of(hook).path))
		err = fail("cannot attach %s: %m", hook->program);
	if (link >= 0)
		close(link);
	close(program);
	return err;
}

int policy_lsm_add(__u32 flags)
{
	int lock, err = 0;

	if (mkdir(POLICY_LSM_LINKS, 0700) && errno != EEXIST)
		return fail("cannot make %s: %m", POLICY_LSM_LINKS);
	lock = lock_links(LOCK_EX);
	if (lock < 0)
		return fail("cannot lock %s: %m", POLICY_LSM_LINKS);
	for (const struct hook *hook = hooks; !err && hook->program; hook++) {
		if (hook->needed_by & flags && !is_linked(hook))
			err = make_link(hook);
	}
	close(lock);
	return err;
}

int policy_lsm_upgrade(void)
{
	int lock = lock_links(LOCK_EX), err = 0;

	if (lock < 0)
		return errno == ENOENT ? 0 : fail("cannot lock %s: %m", POLICY_LSM_LINKS);
	for (const struct hook *hook = hooks; !err && hook->program; hook++) {
		if (is_linked(hook))
			err = make_link(hook);
	}
	close(lock);
	return err;
}

static void keep_only(__u32 flags)
{
	unlink(DRAFT);
	for (const struct hook *hook = hooks; hook->program; hook++) {
		if (!(hook->needed_by & flags))
			unlink(pin_of(hook).path);
	}
}

static int add_flags(void *flags, const void *key, const void *value __attribute__((unused)))
{
	*(__u32 *)flags |= ((const struct table_key *)key)->edition;
	return 0;
}

/* An edition that the walk misses was stored under the lock, so its policy_lsm_add() comes later. */
void policy_lsm_sweep(const struct policy_maps *maps)
{
	int lock = lock_links(LOCK_EX | LOCK_NB);
	__u32 flags = 0;

	if (lock < 0)
		return;
	if (!syscallbpf_map__for_each(maps->tables, sizeof(struct table_key), sizeof(__u32),
				      add_flags, &flags, NULL))
		keep_only(flags);
	close(lock);
}

int policy_lsm_remove(void)
{
	keep_only(0);
	if (rmdir(POLICY_LSM_LINKS) && errno != ENOENT)
		return fail("cannot remove %s: %m", POLICY_LSM_LINKS);
	return 0;
}
