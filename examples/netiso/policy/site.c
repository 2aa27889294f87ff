// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/site.h"

#include <bpf/bpf.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "policy/file/memory.h"
#include "policy/shared.h"

struct descriptor_path {
	char text[sizeof("/proc/self/fd/2147483647")];
};

static struct descriptor_path descriptor_path(int fd)
{
	struct descriptor_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

int site_open(const struct site *site, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd, tries = 0;

	/* EAGAIN says that something was renamed, anywhere, while ".." was being followed. */
	do
		fd = (int)syscall(SYS_openat2, site->root_fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < 100);
	return fd;
}

int site_open_regular(const struct site *site, const char *path)
{
	int handle = site_open(site, path, O_PATH), fd = -1, saved;
	struct stat status;

	if (handle < 0)
		return -1;
	errno = ENOEXEC;
	if (!fstat(handle, &status) && S_ISREG(status.st_mode))
		fd = open(descriptor_path(handle).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	saved = errno;
	close(handle);
	errno = saved;
	return fd;
}

static int identify(const struct site *site, struct rule *rule, int fd)
{
	struct identify_request request = { .fd = fd };
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = &request, .ctx_size_in = sizeof(request));
	char start[2];

	if (read(fd, start, sizeof(start)) == sizeof(start) && !memcmp(start, "#!", sizeof(start)))
		return fail("%s:%u: binary: %s is a script, so the program is its interpreter",
			    site->label, rule->line, rule->binary);
	if (bpf_prog_test_run_opts(site->identify_fd, &opts) || opts.retval)
		return fail("cannot identify %s: %m", rule->binary);
	if (request.doubt)
		return fail(
			"%s:%u: binary: %s is on a FUSE or a user's own file system, where files can be faked",
			site->label, rule->line, rule->binary);
	rule->program = request.program;
	return 0;
}

static int find_program(const struct site *site, struct rule *rule)
{
	int fd = site_open_regular(site, rule->binary), err;

	if (fd < 0 && errno == ENOENT && site->is_container)
		return 0;
	if (fd < 0)
		return fail("%s:%u: binary: %s: %s", site->label, rule->line, rule->binary,
			    errno == ENOEXEC ? "not a regular file" : strerror(errno));
	err = identify(site, rule, fd);
	close(fd);
	return err;
}

/* Where the first @length bytes of @path lead, with "" for the root. Returns whether they do. */
static bool follow_links(const struct site *site, const char *path, size_t length, char *found)
{
	char start[POLICY_MAX_PATH + 2], root[PATH_MAX] = "";
	ssize_t size;
	int fd;

	snprintf(start, sizeof(start), "%.*s", (int)length ?: 1, path);
	fd = site_open(site, start, O_PATH);
	if (fd < 0)
		return false;
	size = readlink(descriptor_path(fd).text, found, PATH_MAX - 1);
	close(fd);
	if (size < 0 || readlink(descriptor_path(site->root_fd).text, root, sizeof(root) - 1) < 0)
		return false;
	found[size > 1 ? size : 0] = '\0';
	if (root[1] && path_covers(root, found))
		memmove(found, found + strlen(root), size - strlen(root) + 1);
	return true;
}

/* How much of @path lies above everything that the pod may write, and so could make a link. */
static size_t trusted_length(const struct policy *policy, const char *path)
{
	size_t length = strlen(path);

	for (size_t i = 0; i < policy->file_count; i++) {
		const struct file_rule *other = &policy->files[i];
		size_t above = strrchr(other->path, '/') - other->path;

		if (other->access & ACCESS_WRITE && above < length &&
		    path_covers(other->path, path))
			length = above;
	}
	return length;
}

/* The caller frees the result. */
static char *resolve(const struct site *site, const struct policy *policy,
		     const struct file_rule *rule)
{
	size_t length = trusted_length(policy, rule->path);
	char found[PATH_MAX] = "", whole[PATH_MAX], *path;

	while (length && !follow_links(site, rule->path, length, found))
		length = (char *)memrchr(rule->path, '/', length) - rule->path;
	if (asprintf(&path, "%s%s", length ? found : "", rule->path + length) < 0)
		must(NULL);
	if (!*path) {
		free(path);
		return must(strdup("/"));
	}
	if (rule->path[length] && path[1] &&
	    follow_links(site, rule->path, strlen(rule->path), whole) && strcmp(whole, path))
		report_failure(
			"%s:%u: warning: %s is a link that the pod could change, so this rule does not reach %s/",
			site->label, rule->line, rule->path, whole);
	return path;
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

static int resolve_files(const struct site *site, struct policy *policy)
{
	char **paths = must(calloc(policy->file_count + 1, sizeof(*paths)));
	int err = 0;

	for (size_t i = 0; i < policy->file_count; i++) {
		paths[i] = resolve(site, policy, &policy->files[i]);
		err |= check_resolved(site, &policy->files[i], paths[i]);
	}
	for (size_t i = 0; i < policy->file_count; i++) {
		free(policy->files[i].path);
		policy->files[i].path = paths[i];
	}
	free(paths);
	return err;
}

int site_find_files(const struct site *site, struct policy *policy)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct rule_list *list = &policy->network[direction];

		for (size_t i = 0; i < list->count; i++) {
			if (list->rules[i].binary && find_program(site, &list->rules[i]))
				return -1;
		}
	}
	return resolve_files(site, policy);
}
