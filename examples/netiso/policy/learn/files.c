// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A file gets a rule of its own, unless the next run is likely to use another name in its place. */
#include <ctype.h>

#include "policy/file/memory.h"
#include "policy/file/values.h"
#include "policy/learn/learn.h"

/* A folder in which the pod makes files, and below which it writes this many, holds its data. */
#define DATA_FILES 8

struct use {
	struct subject path;
	unsigned int access;
};

static size_t parent_length(const char *path)
{
	return strrchr(path, '/') - path;
}

static void cut_to(char *path, size_t length)
{
	path[length ?: 1] = '\0';
}

static bool is_numbered_in(const char *folder, const char *path)
{
	size_t length = strlen(folder);

	return path_covers(folder, path) && path[length] && isdigit(path[length + 1]);
}

static struct use use_of(const struct deed *deed)
{
	struct use use = { subject_path(deed->subject.text), deed->detail };
	char *path = use.path.text;

	/* The kernel's name for a file made with O_TMPFILE. */
	if (path[parent_length(path) + 1] == '#' && use.access & ACCESS_WRITE)
		use.access |= ACCESS_CREATED;
	if (use.access & ACCESS_CREATED)
		use.access |= ACCESS_READ;
	for (bool cut = use.path.is_cut; cut || !is_plain_path(path); cut = false) {
		cut_to(path, parent_length(path));
		use.access &= ~ACCESS_CREATED;
	}
	if (is_numbered_in("/proc", path))
		cut_to(path, strlen("/proc"));
	if (is_numbered_in("/dev/pts", path))
		cut_to(path, strlen("/dev/pts"));
	return use;
}

/* As from mkstemp(), a process id or a counter. */
static bool looks_generated(const char *name)
{
	bool upper = false, lower = false;

	for (; *name; name++) {
		if (isdigit((unsigned char)*name))
			return true;
		upper |= isupper((unsigned char)*name) != 0;
		lower |= islower((unsigned char)*name) != 0;
	}
	return upper && lower;
}

static bool is_everyones(const char *folder)
{
	return !parent_length(folder) || !strcmp(folder, "/dev/shm") ||
	       (parent_length(folder) == strlen("/var") && path_covers("/var", folder));
}

/* A folder comes just before all that is in it. */
static int by_path(const void *a, const void *b)
{
	const unsigned char *one = (const unsigned char *)((const struct use *)a)->path.text;
	const unsigned char *other = (const unsigned char *)((const struct use *)b)->path.text;

	while (*one && *one == *other)
		one++, other++;
	return (*one == '/' ? 1 : 2 * *one) - (*other == '/' ? 1 : 2 * *other);
}

static size_t merge_equals(struct use *uses, size_t count)
{
	size_t kept = 1;

	qsort(uses, count, sizeof(*uses), by_path);
	for (size_t i = 1; i < count; i++) {
		if (by_path(&uses[kept - 1], &uses[i]))
			uses[kept++] = uses[i];
		else
			uses[kept - 1].access |= uses[i].access;
	}
	return kept;
}

static bool holds_data(const char *folder, const struct use *uses, size_t count, size_t at)
{
	size_t written = 0;

	if (is_everyones(folder))
		return false;
	while (at && path_covers(folder, uses[at - 1].path.text))
		at--;
	for (; at < count && written < DATA_FILES && path_covers(folder, uses[at].path.text); at++)
		written += (uses[at].access & ACCESS_WRITE) != 0;
	return written == DATA_FILES;
}

static void widen(struct use *uses, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct use made = uses[i], folder = made;
		size_t length = parent_length(made.path.text);

		cut_to(folder.path.text, length);
		if (!(made.access & ACCESS_CREATED) || !length ||
		    !(looks_generated(made.path.text + length) ||
		      holds_data(folder.path.text, uses, count, i)))
			continue;
		for (size_t j = i; j < count && path_covers(made.path.text, uses[j].path.text);
		     j++) {
			uses[j].path = folder.path;
			uses[j].access &= ~ACCESS_CREATED;
		}
	}
}

void learn_files(struct policy *policy, const struct lesson *lessons, size_t lesson_count)
{
	struct use *uses = NULL;
	size_t count = 0;

	for (size_t i = 0; i < lesson_count; i++) {
		if (lessons[i].deed.operation == OPERATION_FILE)
			*append(uses, count) = use_of(&lessons[i].deed);
	}
	if (!count)
		return;
	count = merge_equals(uses, count);
	widen(uses, count);
	count = merge_equals(uses, count);
	for (size_t i = 0; i < count; i++) {
		unsigned int access = uses[i].access & ~ACCESS_CREATED, given = 0;
		struct file_rule *rule;

		for (size_t j = 0; j < policy->file_count; j++) {
			if (path_covers(policy->files[j].path, uses[i].path.text))
				given |= policy->files[j].access;
		}
		if ((access | given) & ACCESS_READ)
			given |= ACCESS_LIST;
		if (!(access & ~given))
			continue;
		rule = append(policy->files, policy->file_count);
		rule->access = access & ~given;
		rule->path = must(strdup(uses[i].path.text));
	}
	free(uses);
}
