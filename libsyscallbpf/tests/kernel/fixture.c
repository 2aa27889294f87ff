// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "fixture.h"

struct syscallbpf_cgroup *outer, *cgroup;
static struct syscallbpf_cgroup *home;

void enter(const struct syscallbpf_cgroup *target)
{
	int fd = openat(syscallbpf_cgroup__fd(target), "cgroup.procs", O_WRONLY);

	cr_assert_eq(write(fd, "0", 1), 1, "%s", strerror(errno));
	close(fd);
}

void fixture_start(void)
{
	libbpf_set_print(NULL);
	OK(unshare(CLONE_NEWNS));
	OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	OK(mount("bpf", BPFFS, "bpf", 0, NULL));

	home = MUST(syscallbpf_cgroup__open(NULL, &err));
	outer = MUST(syscallbpf_cgroup__create(home, NULL, &err));
	cgroup = MUST(syscallbpf_cgroup__create(outer, "test", &err));
	enter(cgroup);
}

void fixture_end(void)
{
	if (cgroup)
		enter(home);
	if (outer)
		syscallbpf_cgroup__remove(outer, NULL);
	syscallbpf_cgroup__close(cgroup);
	syscallbpf_cgroup__close(outer);
	syscallbpf_cgroup__close(home);
}

struct syscallbpf_object *load_object(const char *path)
{
	struct syscallbpf_object *obj = open_object(path);

	OK(syscallbpf_object__load(obj, &err));
	return obj;
}

struct syscallbpf_attachment *attach(struct syscallbpf_object *obj, const char *pin)
{
	LIBBPF_OPTS(syscallbpf_attach_opts, opts, .pin_path = pin);

	return MUST(syscallbpf_object__attach(obj, syscallbpf_cgroup__path(cgroup), &opts, &err));
}

long probe(void)
{
	return syscall(SYS_sched_get_priority_max, SCHED_FIFO);
}

long probe_min(void)
{
	return syscall(SYS_sched_get_priority_min, SCHED_FIFO);
}

int netlink_error(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, 0);

	return fd < 0 ? errno : close(fd);
}

int listen_error(int backlog)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	int error = listen(fd, backlog) ? errno : 0;

	close(fd);
	return error;
}

int count_entries(const char *directory)
{
	DIR *dir = opendir(directory);
	const struct dirent *entry;
	int count = 0;

	if (!dir)
		return -errno;
	while ((entry = readdir(dir)))
		count += entry->d_name[0] != '.' && !strstr(entry->d_name, ".debug");
	closedir(dir);
	return count;
}

/* Asks the kernel itself, which also counts a link that is on its way out. */
int count_links(const struct syscallbpf_cgroup *target)
{
	int hook, total = 0;

	syscallbpf_for_each_hook(hook) {
		__u32 count = 0;

		OK(bpf_prog_query(syscallbpf_cgroup__fd(target), hook, 0, NULL, NULL, &count));
		total += count;
	}
	return total;
}
