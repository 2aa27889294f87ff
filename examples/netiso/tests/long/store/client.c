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
static json_t *heard, *known;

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

	if (member)
		json_object_set_new(known, address_format(&member->ip).text,
				    member_to_json(member));
	json_array_append_new(heard,
			      json_pack("[sss]", member ? kind : "unreadable", id,
					member ? address_format(&member->ip).text : problem));
}

static void on_remove(const char *id, bool final)
{
	json_array_append_new(heard, json_pack("[ss]", final ? "gone" : "remove", id));
}

/* Nodes are remembered for good, but for those that leave. */
static void recall(void (*visit)(const struct member *member, void *data), void *data)
{
	struct member member;
	const char *address;
	json_t *record;

	json_object_foreach(known, address, record) {
		if (!member_from_json(record, &member) && !member.left)
			visit(&member, data);
	}
}

/* "follow" ends once it has heard anything. */
static void on_current(void)
{
	store->interrupted = json_array_size(heard);
}

int main(int argc, char **argv)
{
	static const struct store_listener listener = { on_begin,  on_end,     on_put,
							on_remove, on_current, recall };
	struct member self = { .name = "test", .first_port = 2000, .last_port = 2001 };
	char line[32];

	if (argc != 3 || address_parse(argv[2], &self.ip))
		return EXIT_FAILURE;
	known = json_object();
	arc4random_buf(self.key, sizeof(self.key));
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
