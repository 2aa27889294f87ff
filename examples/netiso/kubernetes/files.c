// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command/fail.h"

struct draft {
	char path[PATH_MAX + sizeof(".draft")];
};

static struct draft draft_of(const char *path)
{
	struct draft draft;

	snprintf(draft.path, sizeof(draft.path), "%s.draft", path);
	remove_tree(draft.path);
	return draft;
}

static int publish(const struct draft *draft, const char *path)
{
	return rename(draft->path, path) ? fail("cannot make %s: %m", path) : 0;
}

char *read_text(int directory, const char *path)
{
	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char *text = NULL;
	size_t room = 0;

	if (!file)
		return NULL;
	if (getdelim(&text, &room, '\0', file) < 0) {
		free(text);
		text = ferror(file) ? NULL : strdup("");
	}
	fclose(file);
	return text;
}

int write_text(const char *path, const char *text, mode_t mode)
{
	struct draft draft = draft_of(path);
	int fd = open(draft.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	bool failed = fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text) || fsync(fd);

	if (failed)
		report_failure("cannot write %s: %m", draft.path);
	if (fd >= 0)
		close(fd);
	return failed ? -1 : publish(&draft, path);
}

int write_link(const char *path, const char *target)
{
	struct draft draft = draft_of(path);

	if (symlink(target, draft.path))
		return fail("cannot make %s: %m", draft.path);
	return publish(&draft, path);
}

int make_directories(const char *path, mode_t mode)
{
	char part[PATH_MAX];

	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		snprintf(part, sizeof(part), "%.*s", (int)(end - path), path);
		if (mkdir(part, mode) && errno != EEXIST)
			return fail("cannot make %s: %m", part);
	}
	return 0;
}

static int copy_program(int source, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755), err = 0;
	ssize_t size = -1;

	while (fd >= 0 && (size = sendfile(fd, source, NULL, 1 << 30)) > 0)
		;
	if (size || fsync(fd))
		err = fail("cannot write %s: %m", path);
	if (fd >= 0)
		close(fd);
	return err;
}

/* NOLINTNEXTLINE(misc-no-recursion): the tree is the image's own */
static int copy_entry(int parent, const char *name, const char *path)
{
	int fd = openat(parent, name, O_RDONLY | O_CLOEXEC), err;
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	char child[PATH_MAX];
	struct dirent *entry;

	if (fd < 0)
		return fail("cannot read the image's %s: %m", name);
	if (!directory) {
		err = copy_program(fd, path);
		close(fd);
		return err;
	}
	err = make_directories(path, 0755);
	while (!err && (entry = readdir(directory))) {
		snprintf(child, sizeof(child), "%s/%s", path, entry->d_name);
		if (entry->d_name[0] != '.')
			err = copy_entry(fd, entry->d_name, child);
	}
	closedir(directory);
	return err;
}

int copy_tree(int source, const char *path)
{
	struct draft draft = draft_of(path);

	return copy_entry(source, ".", draft.path) ?: publish(&draft, path);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

int remove_tree(const char *path)
{
	if (nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) && errno != ENOENT)
		return fail("cannot remove %s: %m", path);
	return 0;
}
