// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* syscallbpf list */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "output.h"

static const struct option options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

struct listing {
	json_t *rows;
	bool failed;
};

static int add_link(void *rows, const struct syscallbpf_link_info *link)
{
	json_array_append_new(rows, must(json_pack("{so so ss? sI sI sI}", "program",
						   json_text(link->program), "section",
						   json_text(link->section), "hook",
						   syscallbpf_hook_name(link->hook), "prog_id",
						   (json_int_t)link->prog_id, "link_id",
						   (json_int_t)link->link_id, "cgroup_id",
						   (json_int_t)link->cgroup_id)));
	return 0;
}

static const char *state_of(const char *pin, const json_t *programs)
{
	char staging[PATH_MAX];
	const json_t *program;
	size_t i;

	/* Removing a cgroup takes the syscall programs off it. */
	json_array_foreach(programs, i, program) {
		if (json_is_string(json_object_get(program, "hook")) &&
		    !json_integer_value(json_object_get(program, "cgroup_id")))
			return "defunct";
	}
	snprintf(staging, sizeof(staging), "%s~syscallbpf", pin);
	return access(staging, F_OK) ? "active" : "switching";
}

static int add_pin(void *ctx, const char *path)
{
	json_auto_t *programs = must(json_array());
	struct syscallbpf_attachment *att;
	struct listing *listing = ctx;
	struct syscallbpf_error err;

	att = syscallbpf_attachment__open(path, &err);
	if (att && !syscallbpf_attachment__for_each_link(att, add_link, programs, &err))
		json_array_append_new(
			listing->rows,
			must(json_pack("{so so so so ss sO}", "name", json_text(basename(path)),
				       "pin", json_text(path), "object",
				       json_text(syscallbpf_attachment__object_name(att)), "cgroup",
				       json_text(syscallbpf_attachment__cgroup_path(att)), "state",
				       state_of(path, programs), "programs", programs)));
	else if (err.code != -ENOENT || !access(path, F_OK))
		listing->failed = report(&err);
	syscallbpf_attachment__close(att);
	return 0;
}

/* The table has the hooks of an attachment in one cell. */
static void add_hooks(json_t *row)
{
	const json_t *program;
	char *text = NULL;
	size_t i, size;
	FILE *out = must(open_memstream(&text, &size));

	json_array_foreach(json_object_get(row, "programs"), i, program) {
		const char *section = json_string_value(json_object_get(program, "section"));

		if (json_is_string(json_object_get(program, "hook")) && strchr(section, '_'))
			section = strchr(section, '_') + 1;
		fprintf(out, "%s%s", i ? " " : "", section);
	}
	fclose(out);
	json_object_set_new(row, "hooks", json_text(text));
	free(text);
}

static int list_pins(bool as_json)
{
	static const char *const columns[] = { "name", "object", "cgroup", "state", "hooks", NULL };
	json_auto_t *rows = must(json_array());
	struct listing listing = { .rows = rows };
	struct syscallbpf_error err;

	if (syscallbpf_list_pins(SYSCALLBPF_PIN_ROOT, add_pin, &listing, &err))
		return report(&err);
	for (size_t i = 0; !as_json && i < json_array_size(rows); i++)
		add_hooks(json_array_get(rows, i));
	print_rows(rows, columns, as_json);
	return listing.failed ? -1 : 0;
}

static int list_cgroup(const char *path, bool as_json)
{
	static const char *const columns[] = { "hook",	  "program",   "prog_id",
					       "link_id", "inherited", NULL };
	json_auto_t *rows = must(json_array());
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error err;
	json_t *row;
	size_t i;
	int ret;

	cgroup = syscallbpf_cgroup__open(path, &err);
	if (!cgroup)
		return report(&err);
	ret = syscallbpf_cgroup__for_each_link(cgroup, true, add_link, rows, &err);
	json_array_foreach(rows, i, row) {
		__u64 owner = json_integer_value(json_object_get(row, "cgroup_id"));

		json_object_set_new(row, "inherited",
				    json_boolean(owner != syscallbpf_cgroup__id(cgroup)));
	}
	syscallbpf_cgroup__close(cgroup);
	if (ret)
		return report(&err);
	print_rows(rows, columns, as_json);
	return 0;
}

static int list(int argc, char **argv)
{
	bool as_json = false;

	while (next_option(argc, argv, ":hj", options) != -1)
		as_json = true;
	if (argc - optind > 1)
		exit_with_usage("name at most one cgroup");
	if (optind < argc ? list_cgroup(argv[optind], as_json) : list_pins(as_json))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

const struct command list_command = {
	.name = "list",
	.summary = "list the attachments, or the programs in force on a cgroup",
	.usage = "[--json] [CGROUP]",
	.help = "List what \"syscallbpf attach\" has attached. With CGROUP, list every syscall\n"
		"program in force there, whoever attached it, in running order.\n\n"
		"  -j, --json               print JSON\n",
	.usage_status = EXIT_USAGE,
	.run = list,
};
