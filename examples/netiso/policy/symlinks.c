// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The programs judge paths that have no links in them, so those in a rule are followed here. One
 * that the pod could have made is not, or the pod would choose what the rule allows.
 */
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "policy/file/memory.h"
#include "policy/site.h"

#define MAX_LINKS 40

/* Every path that a rule for writing could stand for, however far its links are followed. */
struct writable {
	char **paths;
	size_t count;
};

/* A path that is being resolved. */
struct trail {
	char done[PATH_MAX]; /* has no links in it; "" is the root */
	char rest[PATH_MAX];
};

static char *whole_path(const struct trail *trail)
{
	char *path;

	if (asprintf(&path, "%s%s", trail->done, *trail->done || *trail->rest ? trail->rest : "/") <
	    0)
		must(NULL);
	return path;
}

static bool read_link(const struct site *site, const char *path, char target[PATH_MAX])
{
	int fd = site_open(site, path, O_PATH | O_NOFOLLOW);
	ssize_t size;

	if (fd < 0)
		return false;
	size = readlinkat(fd, "", target, PATH_MAX - 1);
	close(fd);
	target[size > 0 ? size : 0] = '\0';
	return size > 0;
}

static void step_back(struct trail *trail)
{
	*(strrchr(trail->done, '/') ?: trail->done) = '\0';
}

/* Moves on until trail->done ends with a link, and returns whether it does. */
static bool find_link(const struct site *site, struct trail *trail, char target[PATH_MAX])
{
	while (*trail->rest) {
		size_t length = 1 + strcspn(trail->rest + 1, "/"), used = strlen(trail->done);
		bool is_name = length > 3 || strncmp(trail->rest, "/..", length);

		if (used + length >= sizeof(trail->done))
			return false;
		if (is_name)
			*(char *)mempcpy(trail->done + used, trail->rest, length) = '\0';
		else if (length == 3)
			step_back(trail);
		memmove(trail->rest, trail->rest + length, strlen(trail->rest + length) + 1);
		if (is_name && read_link(site, trail->done, target))
			return true;
	}
	return false;
}

static bool follow_link(struct trail *trail, const char *target)
{
	char rest[PATH_MAX];

	if (snprintf(rest, sizeof(rest), "/%s%s", target, trail->rest) >= (int)sizeof(rest))
		return false;
	memcpy(trail->rest, rest, sizeof(rest));
	if (*target == '/')
		*trail->done = '\0';
	else
		step_back(trail);
	return true;
}

static void add_writable(const struct site *site, const struct policy *policy,
			 struct writable *writable)
{
	for (size_t i = 0; policy && i < policy->file_count; i++) {
		struct trail trail = {};
		char target[PATH_MAX];
		bool more = policy->files[i].access & ACCESS_WRITE;

		snprintf(trail.rest, sizeof(trail.rest), "%s", policy->files[i].path);
		for (int links = 0; more && links <= MAX_LINKS; links++) {
			more = find_link(site, &trail, target);
			*append(writable->paths, writable->count) = whole_path(&trail);
			more = more && follow_link(&trail, target);
		}
	}
}

static bool is_writable(const struct writable *writable, const char *path)
{
	for (size_t i = 0; i < writable->count; i++) {
		if (path_covers(writable->paths[i], path))
			return true;
	}
	return false;
}

/* The caller frees the result. */
static char *resolve(const struct site *site, const struct writable *writable,
		     const struct file_rule *rule)
{
	struct trail trail = {};
	char target[PATH_MAX];

	snprintf(trail.rest, sizeof(trail.rest), "%s", rule->path);
	for (int links = 0; links < MAX_LINKS && find_link(site, &trail, target); links++) {
		if (is_writable(writable, trail.done)) {
			report_failure(
				"%s:%u: warning: %s is a link that the pod could have made, so this rule does not follow it to %s",
				site->label, rule->line, trail.done, target);
			break;
		}
		if (!follow_link(&trail, target))
			break;
	}
	return whole_path(&trail);
}

static int check_resolved(const struct site *site, const struct file_rule *rule, const char *path)
{
	if (strlen(path) > POLICY_MAX_PATH)
		return fail("%s:%u: %s leads to a path of more than %d bytes", site->label,
			    rule->line, rule->path, POLICY_MAX_PATH);
	if (path_covers("/proc/self", path) ||
	    (!strncmp(path, "/proc/", strlen("/proc/")) && isdigit(path[strlen("/proc/")])))
		return fail("%s:%u: %s is another path for each process; write /proc", site->label,
			    rule->line, rule->path);
	return 0;
}

int site_follow_links(const struct site *site, struct policy *policy, const struct policy *former)
{
	struct writable writable = {};
	int err = 0;

	add_writable(site, policy, &writable);
	add_writable(site, former, &writable);
	for (size_t i = 0; i < policy->file_count; i++) {
		struct file_rule *rule = &policy->files[i];
		char *path = resolve(site, &writable, rule);

		err |= check_resolved(site, rule, path);
		free(rule->path);
		rule->path = path;
	}
	while (writable.count)
		free(writable.paths[--writable.count]);
	free(writable.paths);
	return err;
}
