// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/site.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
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
		.resolve = RESOLVE_IN_ROOT |
			   (flags & O_NOFOLLOW ? RESOLVE_NO_SYMLINKS : RESOLVE_NO_MAGICLINKS),
	};
	int fd, tries = 0;

	errno = ENOENT;
	if (site->root_fd < 0)
		return -1;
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

int site_find_programs(const struct site *site, struct policy *policy)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct rule_list *list = &policy->network[direction];

		for (size_t i = 0; i < list->count; i++) {
			if (list->rules[i].binary && find_program(site, &list->rules[i]) &&
			    !site->is_container)
				return -1;
		}
	}
	return 0;
}
