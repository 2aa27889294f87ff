/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The object that a command line names, with its --set options. */
#ifndef OBJECT_H
#define OBJECT_H

#include <syscallbpf.h>

struct settings {
	const char **texts; /* each is NAME=VALUE */
	size_t count;
};

#define SET_HELP \
	"  -s, --set NAME=VALUE     set a global variable before loading; may be repeated\n"

void settings_add(struct settings *settings, const char *text);

/* Opens @path and applies @settings, which it frees. On failure it prints why and returns NULL. */
struct syscallbpf_object *open_object(const char *path, struct settings *settings);

/*
 * Loads @obj, with the maps of @replaced unless that is NULL, and names the programs that were
 * skipped. It fails, and prints why, if nothing is left to attach for any other reason.
 */
int load_object(struct syscallbpf_object *obj, struct syscallbpf_attachment *replaced);

#endif
