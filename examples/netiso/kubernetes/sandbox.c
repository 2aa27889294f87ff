// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/sandbox.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"
#include "forward.skel.h"
#include "pod/pod.h"
#include "pod/process.h"

#define FORWARDER "netiso-forwarder"
#define NOBODY 65534

static int listen_in(int netns)
{
	int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), fd = -1;

	if (home < 0)
		return -1;
	if (!setns(netns, CLONE_NEWNET)) {
		fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
		if (setns(home, CLONE_NEWNET))
			_exit(EXIT_NETISO);
	}
	close(home);
	return fd < 0 || listen(fd, SOMAXCONN) ? -1 : fd;
}

/* Leaves the listener and the link open, for the forwarder to inherit. */
static int catch_connections(const char *path)
{
	int netns = open(path, O_RDONLY | O_CLOEXEC), zero = 0, link;
	__s64 listener = netns < 0 ? -1 : listen_in(netns);
	struct forward_bpf *programs;

	if (listener < 0 || dup2((int)listener, FORWARDER_LISTENER) < 0)
		return fail("cannot listen in %s: %m", path);
	programs = forward_bpf__open_and_load();
	if (!programs ||
	    bpf_map_update_elem(bpf_map__fd(programs->maps.listener), &zero, &listener, BPF_ANY))
		return fail("cannot load the program for port forwarding: %m");
	link = bpf_link_create(bpf_program__fd(programs->progs.catch_all), netns, BPF_SK_LOOKUP,
			       NULL);
	if (link < 0 || fcntl(link, F_SETFD, 0))
		return fail("cannot attach to %s: %m", path);
	return 0;
}

int sandbox_start_forwarder(const char *name, const char *netns)
{
	char program[PATH_MAX + sizeof(FORWARDER)] = "", *argv[] = { program, NULL };
	struct process process = PROCESS_INIT;
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error error;
	int status;

	if (readlink("/proc/self/exe", program, PATH_MAX - 1) < 0)
		return fail("/proc/self/exe: %m");
	memcpy(strrchr(program, '/') + 1, FORWARDER, sizeof(FORWARDER));
	process.argv = argv;
	process.spawn.envp = argv + 1;
	process.spawn.set_user = true;
	process.spawn.uid = process.spawn.gid = NOBODY;
	process.log_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (process.log_fd < 0)
		return fail("/dev/null: %m");
	if (catch_connections(netns))
		return -1;
	cgroup = syscallbpf_cgroup__open(pod_cgroup_path(name).text, &error);
	if (!cgroup)
		return fail("%s", error.message);
	status = process_start(&process, cgroup);
	syscallbpf_cgroup__close(cgroup);
	return status ? -1 : 0;
}
