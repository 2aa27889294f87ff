// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>

#include "error.h"
#include "hooks.h"
#include "links.h"
#include "object.h"
#include "scope.h"

struct sbpf_links *sbpf_links_new(struct sbpf_bundle *bundle)
{
	struct sbpf_links *links;

	links = calloc(1, sizeof(*links) + bundle->prog_count * sizeof(links->at[0]));
	if (!links)
		return NULL;
	links->bundle = sbpf_bundle_get(bundle);
	for (size_t i = 0; i < bundle->prog_count; i++)
		links->at[i].fd = -1;
	return links;
}

/* libbpf passes no syscall set, and falls back to an older call when this one fails. */
static int create_link(const struct sbpf_prog *prog, int target_fd)
{
	union bpf_attr attr;
	SCOPED_FD int low = -1;
	int fd;

	memset(&attr, 0, sizeof(attr));
	attr.link_create.prog_fd = prog->fd;
	attr.link_create.target_fd = target_fd;
	attr.link_create.attach_type = prog->attach_type;
	if (!sbpf_syscall_set_is_all(&prog->set)) {
		attr.link_create.iter_info = (uintptr_t)prog->set.words;
		attr.link_create.iter_info_len = sbpf_hook_set_size(prog->attach_type);
	}
	fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
	if (fd < 0)
		return sbpf_errno();
	if (fd > STDERR_FILENO)
		return fd;
	/* A later dup2() onto stdio would detach it. */
	low = fd;
	return sbpf_dup(low, NULL);
}

static int link_to_netns(const struct sbpf_prog *prog)
{
	SCOPED_FD int netns = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);

	return netns < 0 ? sbpf_errno() : create_link(prog, netns);
}

static int link_to_system(struct sbpf_link *link, const struct sbpf_prog *prog,
			  const struct syscallbpf_object *obj)
{
	link->bpf = bpf_program__attach(bpf_object__find_program_by_name(obj->bpf, prog->name));
	return link->bpf ? bpf_link__fd(link->bpf) : sbpf_errno();
}

static const char *cure(const struct sbpf_prog *prog, int code)
{
	if (code == -E2BIG)
		return " (that hook has as many programs as it can take)";
	if (code == -EBUSY && prog->place == SBPF_SYSTEM)
		return " (it is attached already: set cgroup_only for an object's further cgroups)";
	if (code == -EOPNOTSUPP && prog->place == SBPF_SYSTEM)
		return " (to attach it yourself, turn off bpf_program__set_autoattach())";
	if (code == -ENOENT && prog->place == SBPF_CGROUP)
		return " (the cgroup has been removed)";
	return sbpf_cure(code);
}

int sbpf_links_attach(struct sbpf_links *links, size_t index,
		      const struct syscallbpf_cgroup *cgroup, const struct syscallbpf_object *obj,
		      struct syscallbpf_error *err)
{
	const struct sbpf_prog *prog = &links->bundle->progs[index];
	struct sbpf_link *link = &links->at[index];
	int fd;

	if (prog->place == SBPF_CGROUP)
		fd = create_link(prog, cgroup->fd);
	else if (prog->place == SBPF_NETNS)
		fd = link_to_netns(prog);
	else
		fd = link_to_system(link, prog, obj);
	if (fd < 0)
		return sbpf_fail(err, fd, "%s: cannot attach %s() to \"%s\" on %s: %m%s",
				 links->bundle->name, prog->name, prog->section,
				 prog->place == SBPF_CGROUP ? cgroup->path : "the system",
				 cure(prog, fd));
	link->fd = fd;
	return 0;
}

static void close_link(struct sbpf_link *link)
{
	int saved = errno;

	if (link->bpf)
		bpf_link__destroy(link->bpf);
	else
		sbpf_close(&link->fd);
	*link = (struct sbpf_link){ .fd = -1 };
	errno = saved;
}

int sbpf_links_detach(struct sbpf_links *links, struct syscallbpf_error *err)
{
	int ret = 0;

	for (size_t i = links->bundle->prog_count; i--;) {
		const struct sbpf_prog *prog = &links->bundle->progs[i];
		struct sbpf_link *link = &links->at[i];
		int code;

		link->parked.id = 0;
		if (link->fd < 0 || link->shared)
			continue;
		/* A tracing link cannot be detached. It ends with its last descriptor and pin. */
		code = prog->place == SBPF_SYSTEM ? 0 : bpf_link_detach(link->fd);
		if (code)
			ret = sbpf_fail(err, code, "%s: cannot detach %s(): %m%s",
					links->bundle->name, prog->name, sbpf_cure(code));
		else
			close_link(link);
	}
	return ret;
}

void sbpf_links_park(struct sbpf_links *links)
{
	for (size_t i = 0; i < links->bundle->prog_count; i++) {
		struct sbpf_link *link = &links->at[i];
		struct bpf_link_info info = {};
		__u32 len = sizeof(info);

		if (link->fd < 0 || links->bundle->progs[i].place != SBPF_SYSTEM)
			continue;
		bpf_obj_get_info_by_fd(link->fd, &info, &len);
		close_link(link);
		link->parked = info;
	}
}

void sbpf_links_free(struct sbpf_links *links)
{
	if (!links)
		return;
	for (size_t i = links->bundle->prog_count; i--;)
		close_link(&links->at[i]);
	sbpf_bundle_put(links->bundle);
	free(links);
}
