// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "object.h"
#include "output.h"
#include "value.h"

void settings_add(struct settings *settings, const char *text)
{
	if (!strchr(text, '=') || *text == '=')
		exit_with_usage("--set takes NAME=VALUE, not \"%s\"", text);
	settings->texts = must(reallocarray(settings->texts, settings->count + 1, sizeof(text)));
	settings->texts[settings->count++] = text;
}

static int apply(struct syscallbpf_object *obj, const char *setting)
{
	const struct btf *btf = bpf_object__btf(syscallbpf_object__bpf_object(obj));
	char *name = must(strndup(setting, strcspn(setting, "=")));
	struct value_type type = {};
	struct syscallbpf_error err;
	void *value;
	int ret = 0;

	/* If there is no such variable, the library says so, and what was probably meant. */
	value_global_type(btf, name, &type);
	value = must(calloc(1, type.size + 1));
	if (type.btf)
		ret = value_parse(&type, strchr(setting, '=') + 1, value, name);
	if (!ret && syscallbpf_object__set_global(obj, name, value, type.size, &err))
		ret = report(&err);
	free(value);
	free(name);
	return ret;
}

struct syscallbpf_object *open_object(const char *path, struct settings *settings)
{
	struct syscallbpf_error err;
	struct syscallbpf_object *obj = syscallbpf_object__open_file(path, NULL, &err);

	if (!obj)
		report(&err);
	if (obj && !bpf_object__next_program(syscallbpf_object__bpf_object(obj), NULL)) {
		complain("%s: it has no program; mark one with SEC(\"cgroup/syscall_<hook>\")",
			 path);
		syscallbpf_object__close(obj);
		obj = NULL;
	}
	for (size_t i = 0; obj && i < settings->count; i++) {
		if (apply(obj, settings->texts[i])) {
			syscallbpf_object__close(obj);
			obj = NULL;
		}
	}
	free(settings->texts);
	*settings = (struct settings){};
	return obj;
}

static int report_refusal(struct syscallbpf_object *obj, const struct syscallbpf_error *err)
{
	const char *log = syscallbpf_object__verifier_log(obj);

	if (getenv("SYSCALLBPF_VERBOSE"))
		print_lines(stderr, log);
	report(err);
	if (*log && !getenv("SYSCALLBPF_VERBOSE"))
		fputs("  SYSCALLBPF_VERBOSE=1 shows the verifier's whole log.\n", stderr);
	return -1;
}

int load_object(struct syscallbpf_object *obj, struct syscallbpf_attachment *replaced)
{
	struct syscallbpf_program *prog;
	struct syscallbpf_error err;
	bool skipped = false;

	if (replaced ? syscallbpf_object__load_for(obj, replaced, &err) :
		       syscallbpf_object__load(obj, &err))
		return report_refusal(obj, &err);

	syscallbpf_object__for_each_program(prog, obj) {
		if (!syscallbpf_program__skipped(prog))
			continue;
		complain("skipping the optional %s(): this kernel lacks the hook \"%s\"",
			 bpf_program__name(syscallbpf_program__bpf_program(prog)),
			 syscallbpf_hook_name(syscallbpf_program__hook(prog)));
		skipped = true;
	}
	if (skipped || syscallbpf_object__link_count(obj, NULL) > 0)
		return 0;
	complain(
		"%s: none of its programs would be attached. A section that starts with \"?\" is off; an optional one ends with it",
		bpf_object__name(syscallbpf_object__bpf_object(obj)));
	return -1;
}
