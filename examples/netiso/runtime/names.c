// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "runtime/names.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define SHORT_ID 12

static struct pod_name tidied(struct pod_name name)
{
	for (char *c = name.text; *c; c++) {
		if (!isalnum((unsigned char)*c) && *c != '_')
			*c = '-';
	}
	return name;
}

struct pod_name name_for_container(const char *id)
{
	bool is_hash = strlen(id) > NETISO_MAX_NAME && !id[strspn(id, "0123456789abcdef")];
	struct pod_name name;

	snprintf(name.text, sizeof(name.text), "%.*s", is_hash ? SHORT_ID : NETISO_MAX_NAME, id);
	return tidied(name);
}

struct pod_name name_for_sandbox(const char *namespace, const char *name, const char *id)
{
	char start[NETISO_MAX_NAME - SHORT_ID];
	struct pod_name whole;

	/* The id keeps two names apart that are cut short alike. */
	if (snprintf(start, sizeof(start), "%s_%s", namespace, name) < 0)
		start[0] = '\0';
	snprintf(whole.text, sizeof(whole.text), "%s_%.*s", start, SHORT_ID, id);
	return tidied(whole);
}
