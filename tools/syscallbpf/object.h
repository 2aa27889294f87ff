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

/* Prints the result @ret of loading @obj: its failure, or the programs that were skipped. */
int report_load(struct syscallbpf_object *obj, int ret, const struct syscallbpf_error *err);

/* Loads @obj and reports on that. */
int load_object(struct syscallbpf_object *obj);

#endif
