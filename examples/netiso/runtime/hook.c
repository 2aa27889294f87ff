// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "runtime/hook.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"
#include "runtime/bundle.h"
#include "runtime/names.h"

#define MAX_ARGUMENTS 256

struct command_line {
	char *words[MAX_ARGUMENTS + 1];
	int count;
};

static int add(struct command_line *line, const char *word, const char *value, size_t length)
{
	if (line->count == MAX_ARGUMENTS)
		return fail("the container has too many " ANNOTATION_PREFIX "* settings");
	if (asprintf(&line->words[line->count++], "%s%.*s", word, (int)length, value) < 0)
		return fail("out of memory");
	return 0;
}

static int add_one(struct command_line *line, const char *word, const char *value)
{
	return add(line, word, value, strlen(value));
}

static int add_each(struct command_line *line, const char *word, const char *list)
{
	do {
		size_t length;

		list += strspn(list, " ");
		length = strcspn(list, ", ");
		if (add(line, word, list, length))
			return -1;
		list += length;
		list += strspn(list, ", ");
	} while (*list);
	return 0;
}

/* A mistyped key is an error: a policy or a tenant must not be left out unnoticed. */
static int add_annotation(struct command_line *line, const char *key, const char *value)
{
	static const struct setting {
		const char *key, *option;
		int (*add)(struct command_line *line, const char *word, const char *value);
	} settings[] = {
		{ "name", "--name=", add_one },	    { "ip", "--ip=", add_each },
		{ "tenant", "--tenant=", add_one }, { "publish", "--publish=", add_each },
		{ "policy", "--policy=", add_one }, {},
	};

	if (strncasecmp(key, ANNOTATION_PREFIX, strlen(ANNOTATION_PREFIX)) ||
	    !strcmp(key, ANNOTATION_PREFIX "pod") || !strcmp(key, LOW_PORTS_ANNOTATION))
		return 0;
	for (const struct setting *setting = settings; setting->key; setting++) {
		if (!strcmp(key + strlen(ANNOTATION_PREFIX), setting->key))
			return setting->add(line, setting->option, value);
	}
	return fail(
		"unknown annotation \"%s\"; netiso.* has name, ip, tenant, publish, policy, pod and low-ports",
		key);
}

static int describe_container(struct command_line *line, json_object *annotations, const char *id,
			      const char *pid)
{
	const char *pod = text_at(annotations, ANNOTATION_PREFIX "pod");

	if ((pod && add_one(line, "--pod=", pod)) || add_one(line, pid, ""))
		return -1;
	if (!pod && !text_at(annotations, ANNOTATION_PREFIX "name") &&
	    add_one(line, "--name=", name_for_container(id).text))
		return -1;
	if (!json_object_is_type(annotations, json_type_object))
		return 0;
	json_object_object_foreach(annotations, key, value)
	{
		if (add_annotation(line, key, json_object_get_string(value) ?: ""))
			return -1;
	}
	return 0;
}

/* The CNI plugin has made the pod. What a pod's author can annotate does not choose it. */
static int describe_in_sandbox(struct command_line *line, json_object *annotations, const char *pid)
{
	struct pod_name name =
		name_for_sandbox(text_at(annotations, "io.kubernetes.cri.sandbox-namespace") ?: "",
				 text_at(annotations, "io.kubernetes.cri.sandbox-name") ?: "",
				 text_at(annotations, SANDBOX_ID_ANNOTATION));

	return add_one(line, "--pod=", name.text) ?: add_one(line, pid, "");
}

static int describe(struct command_line *line, json_object *state, json_object *config)
{
	const char *pid = json_object_get_string(json_object_object_get(state, "pid")) ?: "";
	json_object *annotations = json_object_object_get(config, "annotations");
	const char *low_ports = text_at(annotations, LOW_PORTS_ANNOTATION) ?: "false";

	if (strcmp(low_ports, "true") && strcmp(low_ports, "false"))
		return fail(LOW_PORTS_ANNOTATION " is \"true\" or \"false\", not \"%s\"",
			    low_ports);
	if (add_one(line, "netiso", "") || add_one(line, "adopt", "") ||
	    (!strcmp(low_ports, "true") && add_one(line, "--low-ports", "")))
		return -1;
	if (add_one(line, "--root=", text_at(json_object_object_get(config, "root"), "path") ?: ""))
		return -1;
	if (text_at(annotations, SANDBOX_ID_ANNOTATION))
		return describe_in_sandbox(line, annotations, pid);
	return describe_container(line, annotations, text_at(state, "id") ?: "", pid);
}

void hook_run(const char *netisod)
{
	json_object *state = json_object_from_fd(STDIN_FILENO), *config;
	const char *bundle = text_at(state, "bundle");
	static struct command_line line;

	if (!bundle) {
		report_failure("the hook needs a container's OCI state on its standard input");
		return;
	}
	config = bundle_read(bundle);
	if (!config || bundle_check(config) || describe(&line, state, config))
		return;
	/* A path in an annotation is relative to the bundle. */
	if (chdir(bundle)) {
		report_failure("%s: %m", bundle);
		return;
	}
	execv(netisod, line.words);
	report_failure("%s: %m", netisod);
}
