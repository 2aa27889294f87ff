// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "runtime/adopt.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "pod/containers.h"
#include "pod/members.h"
#include "pod/pod.h"
#include "policy/policy.h"
#include "runtime/request.h"

/* Beside a pod's containers, this says that they may bind any port without a capability. */
#define LOW_PORTS_MARK "low-ports"

struct adoption {
	pid_t pid;
	bool low_ports;
	const char *root; /* the folder that its runtime is about to make its root, or NULL */
	struct syscallbpf_cgroup *cgroup;
};

struct pin_path {
	char text[sizeof(CONTAINER_PINS) + NETISO_MAX_NAME + 32];
};

static struct pin_path pin_path(const char *name, const char *entry)
{
	struct pin_path path;

	snprintf(path.text, sizeof(path.text), CONTAINER_PINS "/%.*s/%.24s", NETISO_MAX_NAME, name,
		 entry);
	return path;
}

static int check_network_namespace(pid_t pid)
{
	char path[sizeof("/proc/2147483647/ns/net")];
	struct stat ours, theirs;

	snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
	if (stat("/proc/self/ns/net", &ours) || stat(path, &theirs))
		return fail("process %d: %m", pid);
	if (ours.st_ino != theirs.st_ino)
		return fail(
			"process %d has a network namespace of its own; take that out of the container's configuration",
			pid);
	return 0;
}

/* Anything else in the cgroup would be drawn into the pod, with sockets of the host's. */
static int check_alone(const struct adoption *adoption)
{
	const char *cgroup = syscallbpf_cgroup__path(adoption->cgroup);
	char path[PATH_MAX + sizeof("/cgroup.procs")], expected[16], found[32] = "";
	struct stat status;
	FILE *file;

	if (!strncmp(cgroup, CGROUP_PARENT, strlen(CGROUP_PARENT)) &&
	    strchr("/", cgroup[strlen(CGROUP_PARENT)]))
		return fail("%s is netiso's own; give the container a cgroup elsewhere", cgroup);
	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
	snprintf(expected, sizeof(expected), "%d\n", adoption->pid);
	file = fopen(path, "re");
	if (!file)
		return fail("%s: %m", path);
	found[fread(found, 1, sizeof(found) - 1, file)] = '\0';
	fclose(file);
	if (strcmp(found, expected) || stat(cgroup, &status) || status.st_nlink > 2)
		return fail("%s holds more than process %d; give the container a cgroup of its own",
			    cgroup, adoption->pid);
	return 0;
}

/* These go with the cgroup, and never need an upgrade, so they have no link. */
static int open_low_ports(struct syscallbpf_attachment *programs, int cgroup_fd)
{
	for (int is6 = 0; is6 < 2; is6++) {
		struct syscallbpf_error error;
		int err, fd = syscallbpf_attachment__open_program(programs,
								  is6 ? "open_low_ports6" :
									"open_low_ports4",
								  &error);

		if (fd < 0)
			return fail("%s", error.message);
		err = bpf_prog_attach(fd, cgroup_fd,
				      is6 ? BPF_CGROUP_INET6_BIND : BPF_CGROUP_INET4_BIND,
				      BPF_F_ALLOW_MULTI);
		close(fd);
		if (err)
			return fail("cannot open the low ports to the container: %s",
				    strerror(-err));
	}
	return 0;
}

static int apply_low_ports(struct syscallbpf_attachment *programs, const char *name,
			   const struct adoption *adoption)
{
	struct pin_path mark = pin_path(name, LOW_PORTS_MARK);
	struct stat status;

	if (adoption->low_ports && symlink("0", mark.text) && errno != EEXIST)
		return fail("%s: %m", mark.text);
	if (lstat(mark.text, &status))
		return 0;
	return open_low_ports(programs, syscallbpf_cgroup__fd(adoption->cgroup));
}

static int make_member(struct syscallbpf_attachment *programs,
		       const struct syscallbpf_cgroup *cgroup, __u32 tag)
{
	struct netiso_adoption request = { .cgroup = syscallbpf_cgroup__id(cgroup), .tag = tag };
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = &request, .ctx_size_in = sizeof(request));
	const char *path = syscallbpf_cgroup__path(cgroup);
	struct syscallbpf_error error;
	int err, fd = syscallbpf_attachment__open_program(programs, "adopt_cgroup", &error);

	if (fd < 0)
		return fail("%s; run \"netiso up\"", error.message);
	err = bpf_prog_test_run_opts(fd, &opts) ?: (int)opts.retval;
	close(fd);
	if (err == -EEXIST)
		return fail("%s is in a pod already", path);
	if (err == -E2BIG)
		return fail("the node has reached its limit of %d pods and containers",
			    NETISO_MAX_PODS);
	if (err == -ELOOP)
		return fail("%s must lie from 1 to %d levels below the root cgroup", path,
			    NETISO_MAX_CONTAINER_LEVEL);
	return err ? fail("cannot adopt %s: %s", path, strerror(-err)) : 0;
}

static int link_and_join(struct syscallbpf_attachment *programs, const struct netiso_pod *pod,
			 const struct adoption *adoption)
{
	LIBBPF_OPTS(syscallbpf_attach_opts, opts);
	struct syscallbpf_attachment *copy;
	struct syscallbpf_error error;
	struct pin_path pin;
	char id[24];
	int err;

	snprintf(id, sizeof(id), "%llu", syscallbpf_cgroup__id(adoption->cgroup));
	pin = pin_path(pod->name, id);
	opts.pin_path = pin.text;
	copy = syscallbpf_attachment__copy(programs, syscallbpf_cgroup__fd(adoption->cgroup), &opts,
					   &error);
	if (!copy)
		return fail("%s", error.message);
	err = apply_low_ports(programs, pod->name, adoption) ?:
		      make_member(programs, adoption->cgroup, pod->tag);
	if (err)
		syscallbpf_attachment__detach(copy, NULL);
	syscallbpf_attachment__close(copy);
	return err;
}

/* Needs the name's lock, which also keeps an upgrade out. */
static int adopt(struct node *node, const struct netiso_pod *pod, void *data)
{
	const struct adoption *adoption = data;
	struct syscallbpf_attachment *programs;
	struct syscallbpf_error error;
	int err;

	if (containers_reap(pod->name) < 0)
		return -1;
	if (policy_cover(node, pod, syscallbpf_cgroup__path(adoption->cgroup), adoption->root))
		return -1;
	if (mkdir(CONTAINER_PINS, 0700) && errno != EEXIST)
		return fail("cannot make %s: %m", CONTAINER_PINS);
	programs = syscallbpf_attachment__open(PIN_PATH, &error);
	if (!programs)
		return fail("%s; see \"netiso doctor\"", error.message);
	err = link_and_join(programs, pod, adoption);
	syscallbpf_attachment__close(programs);
	return err;
}

static int join(const char *name, struct adoption *adoption)
{
	struct netiso_pod pod;
	struct node node;

	if (pod_check_name(name) || node_open(&node, name))
		return -1;
	if (pod_find_running(&node, name, &pod))
		return -1;
	return adopt(&node, &pod, adoption);
}

static int read_pid(const char *text, pid_t *pid)
{
	if (!text || !*text || strlen(text) > 9 || text[strspn(text, "0123456789")])
		return fail("adopt needs a process id, ahead of any option of \"netiso run\"");
	*pid = (pid_t)strtol(text, NULL, 10);
	return 0;
}

int command_adopt(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pod", required_argument, NULL, 'p' },
		{ "root", required_argument, NULL, 'r' },
		{ "low-ports", no_argument, NULL, 'l' },
		{},
	};
	struct adoption adoption = {};
	struct stand_in container = { .start = adopt, .data = &adoption };
	struct syscallbpf_error error;
	const char *pod = NULL;
	char path[PATH_MAX];
	int option, err;

	while ((option = next_option(argc, argv, options, true)) != -1) {
		pod = option == 'p' ? optarg : pod;
		adoption.root = option == 'r' ? optarg : adoption.root;
		adoption.low_ports |= option == 'l';
	}
	if (read_pid(argv[optind], &adoption.pid))
		return -1;
	argv[optind] = argv[0];
	argv += optind;
	argc -= optind;
	optind = 0;
	if (pod && argc > 1)
		return fail("%s is for a new pod, and this container joins %s", argv[1], pod);

	if (check_network_namespace(adoption.pid))
		return -1;
	if (!process_cgroup(adoption.pid, path))
		return fail("process %d is in no cgroup", adoption.pid);
	adoption.cgroup = syscallbpf_cgroup__open(path, &error);
	if (!adoption.cgroup)
		return fail("%s", error.message);
	err = check_alone(&adoption);
	if (!err)
		err = pod ? join(pod, &adoption) : run_with(argc, argv, &container);
	syscallbpf_cgroup__close(adoption.cgroup);
	return err;
}

static bool has_ended(const struct container *container)
{
	return !container->path[0] || !cgroup_is_populated(container->path);
}

static int upgrade_one(const struct container *container, void *object)
{
	struct syscallbpf_attachment *attachment;
	struct syscallbpf_error error;
	bool failed;

	attachment = syscallbpf_attachment__open(container->pin, &error);
	failed = !attachment || syscallbpf_attachment__replace(attachment, object, NULL, &error);
	syscallbpf_attachment__close(attachment);
	return failed && !has_ended(container) ? fail("%s", error.message) : 0;
}

int adopted_upgrade(struct syscallbpf_object *object)
{
	return containers_for_each(NULL, upgrade_one, object);
}

static int is_detached(void *id, const struct syscallbpf_link_info *link)
{
	return link->cgroup_id != *(__u64 *)id;
}

static int check_one(const struct container *container, void *err)
{
	struct syscallbpf_attachment *attachment = syscallbpf_attachment__open(container->pin,
									       NULL);
	__u64 id = container->id;

	if ((!attachment ||
	     syscallbpf_attachment__for_each_link(attachment, is_detached, &id, NULL)) &&
	    !has_ended(container))
		*(int *)err = fail("the container in %s has lost a program; restart it",
				   container->path);
	syscallbpf_attachment__close(attachment);
	return 0;
}

int adopted_check(void)
{
	int err = 0;

	return containers_for_each(NULL, check_one, &err) ?: err;
}
