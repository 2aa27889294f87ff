// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Drives the etcd store, with no kernel involved. Its arguments are the store's options and the
 * node's address. Each line of input is an operation, and is answered by a line of JSON.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/store.h"
#include "pod/address.h"

#define MAX_SECONDS 60

static struct store *store;
static json_t *heard;

static void on_begin(void)
{
	json_array_append_new(heard, json_pack("[s]", "begin"));
}

static void on_end(void)
{
	json_array_append_new(heard, json_pack("[s]", "end"));
}

static void on_put(const char *id, const struct member *member, const char *problem)
{
	const char *kind = member && member->left ? "left" : "put";

	json_array_append_new(heard,
			      json_pack("[sss]", member ? kind : "unreadable", id,
					member ? address_format(&member->ip).text : problem));
}

static void on_remove(const char *id, bool final)
{
	json_array_append_new(heard, json_pack("[ss]", final ? "gone" : "remove", id));
}

/* "follow" ends once it has heard anything. */
static void on_current(void)
{
	store->interrupted = json_array_size(heard);
}

int main(int argc, char **argv)
{
	static const struct store_listener listener = { on_begin, on_end, on_put, on_remove,
							on_current };
	struct member self = { .name = "test", .first_port = 2000, .last_port = 2001 };
	char line[32];

	if (argc != 3 || address_parse(argv[2], &self.ip))
		return EXIT_FAILURE;
	store = etcd_store_open(json_loads(argv[1], 0, NULL));
	while (store && fgets(line, sizeof(line), stdin)) {
		json_t *answer;
		int err;

		heard = json_array();
		if (!strcmp(line, "join\n"))
			err = store->ops->join(store, &self);
		else if (!strcmp(line, "leave\n"))
			err = store->ops->leave(store, &self);
		else
			err = store->ops->follow(store, &listener, MAX_SECONDS);
		answer = json_pack("{ss? so so}", "error", err ? store->error : NULL, "self",
				   member_to_json(&self), "heard", heard);
		json_dumpf(answer, stdout, 0);
		json_decref(answer);
		putchar('\n');
		fflush(stdout);
	}
	return store ? EXIT_SUCCESS : EXIT_FAILURE;
}
