// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso-test-store OPTIONS ADDRESS join|leave|follow [RANGE]: one operation of the store. */
#include "cluster/store.h"

#include <stdio.h>
#include <string.h>

#include "pod/address.h"

static void begin(void)
{
	puts("begin");
}

static void end(void)
{
	puts("end");
}

static void put(const char *id, const struct member *member, const char *problem)
{
	printf("put %s %s\n", id, member ? address_format(&member->ip).text : problem);
}

static void gone(const char *id, bool final)
{
	printf("%s %s\n", final ? "remove" : "expire", id);
}

static void current(void)
{
}

int main(int argc, char **argv)
{
	static const struct store_listener listener = { begin, end, put, gone, current, NULL };
	struct member self = { .name = "test", .first_port = 28672, .last_port = 29999 };
	struct store *store = argc < 4 ? NULL : kubernetes_store_open(json_loads(argv[1], 0, NULL));
	int err = 0;

	if (!store || address_parse(argv[2], &self.ip) ||
	    (argc > 4 && range_parse(argv[4], &self.ranges[self.range_count++])))
		return 2;
	setlinebuf(stdout);
	/* Short watches, so that resuming is tested too. */
	while (!err && !strcmp(argv[3], "follow"))
		err = store->ops->follow(store, &listener, 1);
	if (!err)
		err = strcmp(argv[3], "join") ? store->ops->leave(store, &self) :
						store->ops->join(store, &self);
	if (err)
		printf("%s: %s\n", strerrorname_np(-err), store->error);
	else
		puts(range_format(&self.ranges[0]).text);
	store->ops->close(store);
	return 0;
}
