// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* syscallbpf map */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "output.h"
#include "pins.h"
#include "typed_map.h"

#define MAX_WORDS 5

struct request {
	struct syscallbpf_attachment *att;
	const char *name; /* of a map or a global */
	const char *key;
	const char *value;
	bool as_json;
};

typedef int (*visit_fn)(const struct request *request, const struct typed_map *typed, void *ctx);

/* Calls @fn for each map, until it returns something other than 0. */
static int for_each_map(const struct request *request, visit_fn fn, void *ctx)
{
	struct syscallbpf_map *map = NULL;

	while ((map = syscallbpf_attachment__next_map(request->att, map))) {
		struct typed_map typed;
		int ret = typed_map_open(&typed, map) ?: fn(request, &typed, ctx);

		typed_map_close(&typed);
		if (ret)
			return ret;
	}
	if (errno)
		complain("cannot list the maps: %s", strerror(errno));
	return errno ? -1 : 0;
}

/* The name of global variable @index of @typed; "" for a static one, and NULL after the last. */
static const char *global_at(const struct typed_map *typed, int index)
{
	const struct btf_type *section, *var;

	section = typed->btf ? btf__type_by_id(typed->btf, typed->value.id) : NULL;
	if (!section || !btf_is_datasec(section) || index >= btf_vlen(section))
		return NULL;
	var = btf__type_by_id(typed->btf, btf_var_secinfos(section)[index].type);
	return btf_var(var)->linkage == BTF_VAR_STATIC ?
		       "" :
		       btf__name_by_offset(typed->btf, var->name_off);
}

/* Sets the global @name to @text, or reads it into @json if that is NULL. */
static int access_global(struct syscallbpf_attachment *att, const struct btf *btf, const char *name,
			 const char *text, json_t **json)
{
	struct value_type type = {};
	struct syscallbpf_error err;
	void *value;
	int ret = 0;

	value_global_type(btf, name, &type);
	value = must(calloc(1, type.size + 1));
	if (text && value_parse(&type, text, value, name))
		ret = -1;
	else if (text ? syscallbpf_attachment__set_global(att, name, value, type.size, &err) :
			syscallbpf_attachment__get_global(att, name, value, type.size, &err))
		ret = report(&err);
	else if (!text)
		*json = value_format(&type, value);
	free(value);
	return ret;
}

static int add_to_list(const struct request *request, const struct typed_map *typed, void *rows)
{
	const struct bpf_map_info *info = &typed->info;
	const char *name = syscallbpf_map__name(typed->map);

	if (*name != '.')
		return json_array_append_new(
			rows,
			must(json_pack("{so ss sI sI sI sI}", "name", json_text(name), "type",
				       libbpf_bpf_map_type_str(info->type) ?: "unknown", "id",
				       (json_int_t)info->id, "key_size", (json_int_t)info->key_size,
				       "value_size", (json_int_t)info->value_size, "max_entries",
				       (json_int_t)info->max_entries)));

	for (int i = 0; (name = global_at(typed, i)); i++) {
		json_t *value = NULL;

		if (!*name)
			continue;
		if (access_global(request->att, typed->btf, name, NULL, &value))
			return -1;
		json_array_append_new(rows,
				      must(json_pack("{so ss so}", "name", json_text(name), "type",
						     info->map_flags & BPF_F_RDONLY_PROG ? "const" :
											   "global",
						     "value", value)));
	}
	return 0;
}

static int list(const struct request *request)
{
	static const char *const columns[] = { "name", "type", "max_entries", "value", NULL };
	json_auto_t *rows = must(json_array());

	if (for_each_map(request, add_to_list, rows))
		return -1;
	print_rows(rows, columns, request->as_json);
	return 0;
}

/* Returns 1 once the global has been found, and set or printed. */
static int try_global(const struct request *request, const struct typed_map *typed,
		      void *ctx __attribute__((unused)))
{
	json_auto_t *value = NULL;
	const char *name;

	for (int i = 0; (name = global_at(typed, i)); i++) {
		if (!*name || strcmp(name, request->name))
			continue;
		if (access_global(request->att, typed->btf, name, request->value, &value))
			return -1;
		if (value)
			print_value(value, request->as_json);
		return 1;
	}
	return 0;
}

static int on_global(const struct request *request)
{
	int ret = for_each_map(request, try_global, NULL);
	struct syscallbpf_error err;
	char nothing;

	if (ret)
		return ret < 0 ? -1 : 0;
	if (syscallbpf_attachment__find_map(request->att, request->name, NULL)) {
		complain("\"%s\" is a map, so it needs a KEY", request->name);
		return -1;
	}
	/* For the library's message, which says what was probably meant. */
	return syscallbpf_attachment__get_global(request->att, request->name, &nothing, 0, &err) ?
		       report(&err) :
		       -1;
}

static int on_map(const struct request *request, const char *verb)
{
	static const char *const columns[] = { "key", "value", NULL };
	json_auto_t *result = NULL;
	struct syscallbpf_error err;
	struct syscallbpf_map *map;
	struct typed_map typed;
	int ret;

	map = syscallbpf_attachment__find_map(request->att, request->name, &err);
	if (!map)
		return report(&err);
	if (typed_map_open(&typed, map))
		return -1;

	if (!strcmp(verb, "set")) {
		ret = typed_map_set(&typed, request->key, request->value);
	} else if (!strcmp(verb, "delete")) {
		ret = typed_map_delete(&typed, request->key);
	} else if (!strcmp(verb, "get")) {
		ret = typed_map_get(&typed, request->key, &result);
		if (!ret)
			print_value(result, request->as_json);
	} else {
		result = must(json_array());
		ret = typed_map_dump(&typed, syscallbpf_attachment__cgroup_path(request->att),
				     result);
		if (!ret)
			print_rows(result, columns, request->as_json);
	}
	typed_map_close(&typed);
	return ret;
}

/* Not getopt: a key or a value may start with "-". Returns the number of words. */
static int split(int argc, char **argv, const char *words[MAX_WORDS], bool *as_json)
{
	bool options = true;
	int count = 0;

	for (int i = 1; i < argc; i++) {
		if (options && !strcmp(argv[i], "--"))
			options = false;
		else if (options && (!strcmp(argv[i], "--json") || !strcmp(argv[i], "-j")))
			*as_json = true;
		else if (options && (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h")))
			exit_with_help();
		else if (options && !strncmp(argv[i], "--", 2))
			exit_with_usage("no option \"%s\"", argv[i]);
		else if (count == MAX_WORDS)
			exit_with_usage("too many arguments; put a JSON value in quotes");
		else
			words[count++] = argv[i];
	}
	return count;
}

static void check_form(const char *verb, int count)
{
	static const struct {
		const char *verb;
		int min, max;
	} forms[] = {
		{ "list", 2, 2 }, { "dump", 3, 3 },   { "get", 3, 4 },
		{ "set", 4, 5 },  { "delete", 4, 4 },
	};

	if (!count)
		exit_with_usage("choose list, dump, get, set or delete");
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (strcmp(verb, forms[i].verb))
			continue;
		if (count < forms[i].min || count > forms[i].max)
			exit_with_usage("too %s arguments for \"%s\"",
					count < forms[i].min ? "few" : "many", verb);
		return;
	}
	exit_with_usage("no action \"%s\"", verb);
}

static int map(int argc, char **argv)
{
	const char *words[MAX_WORDS] = { "", "", "", "", "" }, *verb;
	struct request request = {};
	int count = split(argc, argv, words, &request.as_json), ret;

	verb = words[0];
	check_form(verb, count);
	if (!strcmp(verb, "set"))
		request.value = words[--count];
	request.name = words[2];
	request.key = count > 3 ? words[3] : NULL;

	request.att = open_attachment(words[1]);
	if (!request.att)
		return EXIT_FAILURE;
	if (!strcmp(verb, "list"))
		ret = list(&request);
	else if (request.key || !strcmp(verb, "dump"))
		ret = on_map(&request, verb);
	else
		ret = on_global(&request);
	syscallbpf_attachment__close(request.att);
	return ret ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command map_command = {
	.name = "map",
	.summary = "read and change an attachment's maps and global variables",
	.usage = "list NAME\n"
		 "       syscallbpf map dump NAME MAP\n"
		 "       syscallbpf map get NAME {MAP KEY | GLOBAL}\n"
		 "       syscallbpf map set NAME {MAP KEY | GLOBAL} VALUE\n"
		 "       syscallbpf map delete NAME MAP KEY",
	.help = "Read and change the maps and global variables of the attachment NAME as it runs.\n\n"
		"Keys and values follow their C type: a number, text, an address such as\n"
		"192.0.2.1:80, or JSON for a struct or an array, where what is left out is zero.\n"
		"The key of a value per cgroup is the cgroup's directory.\n\n"
		"  -j, --json               print JSON\n",
	.usage_status = EXIT_USAGE,
	.run = map,
};
