// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/containerd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command/fail.h"
#include "kubernetes/cni.h"
#include "kubernetes/files.h"

#define SOCKET "/run/containerd/containerd.sock"
#define DEFAULT_CONFIG "/etc/containerd/config.toml"
#define RUNTIME INSTALL_ROOT "/bin/netiso-runc"
#define NETWORKS INSTALL_ROOT "/cni"
/* Is there from before the configuration changes until containerd has been restarted. */
#define RESTART_MARK INSTALL_ROOT "/restart-containerd"
#define RESTART_SECONDS 300

#define NETWORK                                                                      \
	"{\"cniVersion\": \"" CNI_VERSION "\", \"name\": \"netiso\", \"plugins\": [" \
	"{\"type\": \"" CNI_PLUGIN "\", \"capabilities\": {\"portMappings\": true}}]}\n"

struct containerd {
	char program[sizeof("/proc/2147483647/exe")];
	char config[PATH_MAX];
};

static pid_t listener(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = SOCKET };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct ucred peer = { .pid = -1 };

	if (fd < 0)
		return -1;
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	close(fd);
	return peer.pid;
}

pid_t containerd_find(void)
{
	pid_t pid = listener();

	if (pid < 0)
		return fail(SOCKET ": %m; netiso needs containerd as the node's runtime");
	return pid ?: fail("containerd is out of sight; the pod needs hostPID");
}

static int find_config(pid_t pid, struct containerd *containerd)
{
	char path[sizeof("/proc/2147483647/cmdline")], *word = NULL;
	char given[PATH_MAX] = DEFAULT_CONFIG;
	bool is_next = false;
	size_t room = 0;
	FILE *file;

	snprintf(containerd->program, sizeof(containerd->program), "/proc/%d/exe", pid);
	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	file = fopen(path, "re");
	if (!file)
		return fail("%s: %m", path);
	while (getdelim(&word, &room, '\0', file) > 0) {
		const char *option = *word == '-' ? word + strspn(word, "-") : "";

		if (is_next || !strncmp(option, "config=", 7) || !strncmp(option, "c=", 2))
			snprintf(given, sizeof(given), "%s",
				 is_next ? word : strchr(word, '=') + 1);
		is_next = !strcmp(option, "config") || !strcmp(option, "c");
	}
	free(word);
	fclose(file);
	if (*given != '/')
		return fail("containerd has its configuration at the relative path %s", given);
	if (!realpath(given, containerd->config))
		memcpy(containerd->config, given, sizeof(given));
	return 0;
}

/* What containerd makes of the file @config, in its own regular layout. The caller frees it. */
static char *dump(const struct containerd *containerd, const char *config)
{
	char *argv[] = { "containerd", "--config", (char *)config, "config", "dump", NULL };
	int output = memfd_create("dump", MFD_CLOEXEC), status = -1;
	char path[sizeof("/proc/self/fd/2147483647")], *text = NULL;
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!posix_spawn(&pid, containerd->program, &actions, NULL, argv, environ))
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", output);
	if (!status)
		text = read_text(AT_FDCWD, path);
	close(output);
	if (!text)
		report_failure("\"containerd --config %s config dump\" failed", config);
	return text;
}

struct value {
	char text[PATH_MAX];
};

/* The first word of the first "@key = ..." in TOML, or "". */
static struct value value_of(const char *text, const char *key)
{
	struct value value = {};

	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += strspn(line, " \t\r\n\xef\xbb\xbf");
		if (strncmp(line, key, strlen(key)))
			continue;
		line += strlen(key) + strspn(line + strlen(key), " \t");
		if (*line != '=')
			continue;
		line += strspn(line, "= \t[\"'");
		snprintf(value.text, sizeof(value.text), "%.*s",
			 (int)strcspn(line, "\"'], \t\r\n#"), line);
		break;
	}
	return value;
}

/* Where the dump has the table of the default runtime, or NULL. */
static const char *default_runtime(const char *settings)
{
	char heading[PATH_MAX + sizeof(".runtimes.]")];

	snprintf(heading, sizeof(heading), ".runtimes.%s]",
		 value_of(settings, "default_runtime_name").text);
	return strstr(settings, heading);
}

static const char *plugin_table(const char *config)
{
	struct value version = value_of(config, "version");

	if (!*version.text || !strcmp(version.text, "1"))
		return "plugins.cri";
	return strcmp(version.text, "2") ? "plugins.\"io.containerd.cri.v1.runtime\"" :
					   "plugins.\"io.containerd.grpc.v1.cri\"";
}

/* Before 2.0, naming one runtime drops the built-in one, which @with_runc then writes out. */
static char *extended(const char *config, const char *settings, bool with_runc)
{
	bool systemd = !strcmp(value_of(default_runtime(settings), "SystemdCgroup").text, "true");
	const char *table = plugin_table(config);
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fprintf(out, "%s\n# Added by netiso, for its RuntimeClass.\n", config);
	if (with_runc)
		fprintf(out,
			"[%s.containerd.runtimes.runc]\n"
			"  runtime_type = \"io.containerd.runc.v2\"\n",
			table);
	fprintf(out,
		"[%s.containerd.runtimes.netiso]\n"
		"  runtime_type = \"io.containerd.runc.v2\"\n"
		"  cni_conf_dir = \"" NETWORKS "\"\n"
		"[%s.containerd.runtimes.netiso.options]\n"
		"  BinaryName = \"" RUNTIME "\"\n"
		"  SystemdCgroup = %s\n",
		table, table, systemd ? "true" : "false");
	fclose(out);
	return text;
}

/* containerd itself judges the new file before it takes the old one's place. Returns 1 if it did. */
static int try_config(const struct containerd *containerd, const char *text)
{
	char trial[PATH_MAX + sizeof(".netiso")], *settings;
	struct stat status = { .st_mode = 0644 };
	int result;

	snprintf(trial, sizeof(trial), "%s.netiso", containerd->config);
	stat(containerd->config, &status);
	if (!text || write_text(trial, text, status.st_mode & ACCESSPERMS))
		return -1;
	settings = dump(containerd, trial);
	result = settings ? strstr(settings, RUNTIME) && default_runtime(settings) : -1;
	free(settings);
	if (result > 0 && write_text(RESTART_MARK, "", 0644))
		result = -1;
	if (result > 0 && rename(trial, containerd->config))
		result = fail("cannot replace %s: %m", containerd->config);
	unlink(trial);
	return result;
}

static int add_handler(const struct containerd *containerd, const char *settings)
{
	char *config = read_text(AT_FDCWD, containerd->config);
	int result = 0;

	if (!config && (errno != ENOENT || make_directories("/etc/containerd", 0755)))
		return fail("%s: %m", containerd->config);
	for (int with_runc = 0; !result && with_runc < 2; with_runc++) {
		char *text = extended(config ?: "version = 2\n", settings, with_runc);

		result = try_config(containerd, text);
		free(text);
	}
	free(config);
	if (result > 0)
		return 0;
	return fail("cannot add the handler \"netiso\" to %s, which is unchanged; add it by hand",
		    containerd->config);
}

static int install_plugin(const char *settings)
{
	struct value directory = value_of(settings, "bin_dir");
	char path[PATH_MAX + sizeof("/" CNI_PLUGIN)];

	if (!*directory.text)
		directory = value_of(settings, "bin_dirs");
	if (*directory.text != '/')
		return fail("containerd names no directory for CNI plugins; is its CRI plugin on?");
	snprintf(path, sizeof(path), "%s/" CNI_PLUGIN, directory.text);
	return make_directories(directory.text, 0755) || make_directories(NETWORKS, 0755) ||
			       write_link(path, INSTALL_ROOT "/bin/netisod") ||
			       write_text(NETWORKS "/netiso.conflist", NETWORK, 0644) ?
		       -1 :
		       0;
}

static int restart(pid_t pid)
{
	puts("restarting containerd");
	if (kill(pid, SIGTERM))
		return fail("cannot stop containerd: %m");
	unlink(RESTART_MARK);
	for (int waited = 0; waited < RESTART_SECONDS; waited++) {
		pid_t present = listener();

		if (present > 0 && present != pid)
			return 0;
		sleep(1);
	}
	return fail("nothing has started containerd again in %d seconds", RESTART_SECONDS);
}

int containerd_configure(pid_t pid)
{
	struct containerd containerd;
	char *settings;
	int err;

	if (find_config(pid, &containerd))
		return -1;
	settings = dump(&containerd, containerd.config);
	if (!settings)
		return -1;
	err = install_plugin(settings);
	if (!err && !strstr(settings, RUNTIME))
		err = add_handler(&containerd, settings);
	free(settings);
	return err || access(RESTART_MARK, F_OK) ? err : restart(pid);
}
