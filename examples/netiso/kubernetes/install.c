// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * netiso kubernetes: the DaemonSet's process. It moves into the host's namespaces, installs the
 * image's programs there, brings the node up, and then keeps pods' policies current. Pods keep
 * their network and their last policy while it is gone.
 */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/agent.h"
#include "command/commands.h"
#include "command/fail.h"
#include "kubernetes/containerd.h"
#include "kubernetes/enforce.h"
#include "kubernetes/files.h"
#include "kubernetes/rules.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define RELEASES INSTALL_ROOT "/releases"
#define READY_LABEL "netiso/ready"
#define REFRESH_SECONDS 30
#define MAX_NODE_RANGES 2

struct installer {
	const char *node_name, *node_ip, *host, *port;
	char release[PATH_MAX]; /* its path, in the image and on the host alike */
	int release_fd, account_fd; /* these stay usable from the host's mount namespace */
	pid_t containerd;
	struct api api;
};

static int need_variable(const char *name, const char **value)
{
	*value = getenv(name);
	return *value && **value ? 0 : fail("%s is not set; this is the DaemonSet's command", name);
}

static int need_directory(const char *path, int *fd)
{
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *fd < 0 ? fail("%s: %m", path) : 0;
}

static int look_around(struct installer *self)
{
	if (need_variable("NODE_NAME", &self->node_name) ||
	    need_variable("NODE_IP", &self->node_ip) ||
	    need_variable("KUBERNETES_SERVICE_HOST", &self->host) ||
	    need_variable("KUBERNETES_SERVICE_PORT", &self->port))
		return -1;
	if (!realpath("/proc/self/exe", self->release) ||
	    strncmp(dirname(dirname(self->release)), RELEASES "/", strlen(RELEASES "/")))
		return fail("this is not the image's netiso, which has its own libraries");
	self->containerd = containerd_find();
	return self->containerd < 0				? -1 :
	       need_directory(self->release, &self->release_fd) ?:
				      need_directory(SERVICE_ACCOUNT, &self->account_fd);
}

/* The hook and the plugin run as containerd's children, so its view is the one that counts. */
static int enter_host(pid_t containerd)
{
	int fd = pidfd_open(containerd, 0);

	if (fd < 0 || setns(fd, CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWCGROUP))
		return fail("cannot enter containerd's namespaces: %m; the pod must be privileged");
	close(fd);
	umask(022);
	return 0;
}

static void remove_other_releases(const char *kept)
{
	DIR *directory = opendir(RELEASES);
	struct dirent *entry;
	char path[PATH_MAX];

	while (directory && (entry = readdir(directory))) {
		snprintf(path, sizeof(path), RELEASES "/%s", entry->d_name);
		if (entry->d_name[0] != '.' && strcmp(path, kept))
			remove_tree(path);
	}
	if (directory)
		closedir(directory);
}

static int copy_credentials(const struct installer *self)
{
	static const char *const names[] = { "ca.crt", "namespace", "token", NULL };
	int err = 0;

	for (const char *const *name = names; !err && *name; name++) {
		char path[sizeof(KUBERNETES_DIRECTORY "/namespace")];
		char *text = read_text(self->account_fd, *name);

		snprintf(path, sizeof(path), KUBERNETES_DIRECTORY "/%s", *name);
		err = text ? write_text(path, text, 0600) : fail(SERVICE_ACCOUNT "/%s: %m", *name);
		free(text);
	}
	return err;
}

static int copy_files(const struct installer *self)
{
	bool is6 = strchr(self->host, ':');
	char server[512];

	snprintf(server, sizeof(server), "https://%s%s%s:%s", is6 ? "[" : "", self->host,
		 is6 ? "]" : "", self->port);
	if ((access(self->release, F_OK) && copy_tree(self->release_fd, self->release)) ||
	    make_directories(SANDBOXES, 0700) ||
	    write_text(KUBERNETES_DIRECTORY "/server", server, 0600) ||
	    write_text(KUBERNETES_DIRECTORY "/node", self->node_name, 0600))
		return -1;
	return copy_credentials(self);
}

/* @options are the user's. */
static int bring_up(struct installer *self, int count, char **options)
{
	json_t *node = api_get(&self->api, "/api/v1/nodes/%s", self->node_name);
	char program[PATH_MAX + sizeof("/bin/netisod")], *argv[count + 2 * MAX_NODE_RANGES + 8];
	char **next = argv;
	int status = -1;
	pid_t pid;

	if (!node)
		return fail("%s", self->api.error);
	*next++ = "netiso";
	*next++ = "up";
	*next++ = "--kubernetes=" KUBERNETES_DIRECTORY;
	*next++ = "--backing-cidr=none";
	*next++ = "--node-ip";
	*next++ = (char *)self->node_ip;
	for (size_t i = 0; i < MAX_NODE_RANGES && i < json_array_size(at(node, "spec", "podCIDRs"));
	     i++) {
		*next++ = "--no-masquerade";
		*next++ =
			(char *)json_string_value(json_array_get(at(node, "spec", "podCIDRs"), i));
	}
	memcpy(next, options, (count + 1) * sizeof(*options));
	snprintf(program, sizeof(program), "%s/bin/netisod", self->release);
	if (!posix_spawn(&pid, program, NULL, NULL, argv, environ))
		waitpid(pid, &status, 0);
	json_decref(node);
	return status ? fail("\"netiso up\" failed") : 0;
}

/* The hook and the plugin change over only once the programs that they call on are loaded. */
static int switch_release(const struct installer *self)
{
	char programs[PATH_MAX + sizeof("/bin")];

	snprintf(programs, sizeof(programs), "%s/bin", self->release);
	if (write_link(INSTALL_ROOT "/bin", programs))
		return -1;
	remove_other_releases(self->release);
	return 0;
}

/* The RuntimeClass sends pods only to nodes with this label. */
static int label_node(struct installer *self, bool ready)
{
	json_t *patch = json_pack("{s{s{ss?}}}", "metadata", "labels", READY_LABEL,
				  ready ? "true" : NULL);
	int status = api_call(&self->api, "PATCH", patch, NULL, "/api/v1/nodes/%s",
			      self->node_name);

	return status == API_OK ? 0 : fail("%s", self->api.error);
}

static int serve(const struct installer *self)
{
	struct timespec tick = { .tv_sec = 1 };
	struct node node;
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigaddset(&stop, SIGINT);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	if (node_open(&node, NULL) || enforce_start(self->node_name))
		return -1;
	puts("ready");
	for (unsigned int ticks = 1; sigtimedwait(&stop, NULL, &tick) < 0; ticks++) {
		bool refresh = ticks % REFRESH_SECONDS == 0;

		/* Ending has kubelet start this anew, and with it the agent. */
		if (refresh && !agent_pid(node.state_fd))
			return fail("the agent has ended");
		if (refresh)
			copy_credentials(self);
		enforce(&node, refresh);
	}
	return agent_stop(node.state_fd);
}

int command_kubernetes(int argc, char **argv)
{
	static const struct option none[] = { {} };
	static struct installer self;

	next_option(argc, argv, none, true);
	setlinebuf(stdout);
	api_init(&self.api, KUBERNETES_DIRECTORY);
	if (look_around(&self) || enter_host(self.containerd) || copy_files(&self))
		return -1;
	if (bring_up(&self, argc - optind, argv + optind) || switch_release(&self) ||
	    containerd_configure(self.containerd)) {
		label_node(&self, false);
		return -1;
	}
	if (label_node(&self, true))
		return -1;
	return serve(&self);
}
