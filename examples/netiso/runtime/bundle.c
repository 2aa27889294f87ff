// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "runtime/bundle.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command/fail.h"
#include "records.h"

#define CONFIG "/config.json"
#define PORT_START "net.ipv4.ip_unprivileged_port_start"
#define VIEW_MOUNT                                                                \
	"{\"destination\": \"" NETISO_VIEW "\", \"source\": \"" NETISO_VIEW "\"," \
	" \"type\": \"bind\", \"options\": [\"rbind\"]}"
#define PING_GROUPS "net.ipv4.ping_group_range"

json_object *bundle_read(const char *bundle)
{
	char path[PATH_MAX + sizeof(CONFIG)];
	json_object *config;

	snprintf(path, sizeof(path), "%s" CONFIG, bundle);
	if (access(path, R_OK)) {
		report_failure("%s: %m", path);
		return NULL;
	}
	config = json_object_from_file(path);
	if (json_object_is_type(config, json_type_object))
		return config;
	report_failure("%s is not a JSON object, in UTF-8 with no byte order mark", path);
	json_object_put(config);
	return NULL;
}

/* The member @key if it has @type, or else NULL. */
static json_object *member(const json_object *object, const char *key, json_type type)
{
	json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

static json_object *made_member(json_object *object, const char *key, json_type type)
{
	if (!member(object, key, type))
		json_object_object_add(object, key,
				       type == json_type_array ? json_object_new_array() :
								 json_object_new_object());
	return member(object, key, type);
}

const char *text_at(const json_object *object, const char *key)
{
	return json_object_get_string(member(object, key, json_type_string));
}

static size_t length_of(const json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static const char *text_in(const json_object *array, size_t index)
{
	if (index >= length_of(array))
		return "";
	return json_object_get_string(json_object_array_get_idx(array, index)) ?: "";
}

/* One with a path was asked for by name, unless by Kubernetes. It stays, and the hook refuses it. */
static void drop_network_namespace(json_object *config)
{
	json_object *namespaces = member(json_object_object_get(config, "linux"), "namespaces",
					 json_type_array);
	bool in_kubernetes = text_at(json_object_object_get(config, "annotations"),
				     SANDBOX_ID_ANNOTATION);

	for (size_t i = length_of(namespaces); i--;) {
		json_object *namespace = json_object_array_get_idx(namespaces, i);

		if (!strcmp(text_at(namespace, "type") ?: "", "network") &&
		    (in_kubernetes || !*(text_at(namespace, "path") ?: "")))
			json_object_array_del_idx(namespaces, i, 1);
	}
}

/* Runtimes set these two unasked. Any other network sysctl stays, and runc refuses it. */
static void convert_sysctls(json_object *config)
{
	json_object *sysctls = member(json_object_object_get(config, "linux"), "sysctl",
				      json_type_object);

	if (!sysctls)
		return;
	json_object_object_del(sysctls, PING_GROUPS);
	if (strcmp(text_at(sysctls, PORT_START) ?: "", "0"))
		return;
	json_object_object_del(sysctls, PORT_START);
	json_object_object_add(made_member(config, "annotations", json_type_object),
			       LOW_PORTS_ANNOTATION, json_object_new_string("true"));
}

/* Paths to a pod's network files lead there. It goes last, or a mount on /run would cover it. */
static void mount_view(json_object *config)
{
	json_object *mounts = made_member(config, "mounts", json_type_array);

	for (size_t i = length_of(mounts); i--;) {
		if (!strcmp(text_at(json_object_array_get_idx(mounts, i), "source") ?: "",
			    NETISO_VIEW))
			json_object_array_del_idx(mounts, i, 1);
	}
	/* Without it netiso is down, which the hook will say. */
	if (!access(NETISO_VIEW, F_OK))
		json_object_array_add(mounts, json_tokener_parse(VIEW_MOUNT));
}

static void add_hook(json_object *config, const char *program)
{
	json_object *hooks = made_member(made_member(config, "hooks", json_type_object),
					 "createRuntime", json_type_array);
	json_object *hook = json_object_new_object(), *arguments;

	for (size_t i = length_of(hooks); i--;) {
		arguments = member(json_object_array_get_idx(hooks, i), "args", json_type_array);
		if (!strcmp(text_in(arguments, 1), HOOK_COMMAND))
			json_object_array_del_idx(hooks, i, 1);
	}
	json_object_object_add(hook, "path", json_object_new_string(program));
	arguments = made_member(hook, "args", json_type_array);
	json_object_array_add(arguments, json_object_new_string("netiso-runc"));
	json_object_array_add(arguments, json_object_new_string(HOOK_COMMAND));
	json_object_array_add(hooks, hook);
}

/* The file is never seen in part, and keeps its owner and mode: it can hold secrets. */
static int bundle_write(const char *bundle, json_object *config)
{
	char given[PATH_MAX + sizeof(CONFIG)], path[PATH_MAX], draft[PATH_MAX + sizeof(".XXXXXX")];
	struct stat status;
	int fd, err = 0;

	snprintf(given, sizeof(given), "%s" CONFIG, bundle);
	if (!realpath(given, path) || stat(path, &status))
		return fail("%s: %m", given);
	snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
	fd = mkstemp(draft);
	if (fd < 0)
		return fail("cannot rewrite %s: %m", given);
	if (json_object_to_fd(fd, config,
			      JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_PRETTY_TAB |
				      JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE) ||
	    fchown(fd, status.st_uid, status.st_gid) || fchmod(fd, status.st_mode & ALLPERMS) ||
	    rename(draft, path)) {
		err = fail("cannot rewrite %s: %m", given);
		unlink(draft);
	}
	close(fd);
	return err;
}

int bundle_convert(const char *bundle, const char *hook)
{
	json_object *config = bundle_read(bundle), *before = NULL;
	int err;

	if (!config)
		return -1;
	json_object_deep_copy(config, &before, NULL);
	drop_network_namespace(config);
	convert_sysctls(config);
	mount_view(config);
	add_hook(config, hook);
	err = json_object_equal(config, before) ? 0 : bundle_write(bundle, config);
	json_object_put(before);
	json_object_put(config);
	return err;
}

/* A pod's own, and those that the runtime's device rules or the LSM programs make harmless. */
static bool is_harmless(const char *capability)
{
	static const char *const harmless[] = {
		"AUDIT_WRITE",	"CHOWN",      "DAC_OVERRIDE",	  "FOWNER",
		"FSETID",	"IPC_LOCK",   "IPC_OWNER",	  "KILL",
		"LEASE",	"MKNOD",      "NET_BIND_SERVICE", "NET_BROADCAST",
		"NET_RAW",	"SETFCAP",    "SETGID",		  "SETPCAP",
		"SETUID",	"SYS_CHROOT", "SYS_NICE",	  "SYS_PTRACE",
		"SYS_RESOURCE", NULL,
	};

	for (const char *const *name = harmless; *name; name++) {
		if (!strncmp(capability, "CAP_", 4) && !strcmp(capability + 4, *name))
			return true;
	}
	return false;
}

int bundle_check(json_object *config)
{
	static const char *const sets[] = { "bounding", "permitted", "inheritable", NULL };
	json_object *capabilities =
		json_object_object_get(json_object_object_get(config, "process"), "capabilities");
	json_object *sysctls = member(json_object_object_get(config, "linux"), "sysctl",
				      json_type_object);

	for (const char *const *name = sets; *name; name++) {
		json_object *set = member(capabilities, *name, json_type_array);

		for (size_t i = 0; i < length_of(set); i++) {
			if (!is_harmless(text_in(set, i)))
				return fail(
					"a container with %s cannot be in a pod; drop it, or use the ordinary runtime",
					text_in(set, i));
		}
	}
	if (sysctls && json_object_object_length(sysctls))
		return fail("a container in a pod cannot set the sysctl %s",
			    (const char *)lh_entry_k(
				    lh_table_head(json_object_get_object(sysctls))));
	return 0;
}
