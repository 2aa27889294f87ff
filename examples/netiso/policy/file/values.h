/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The single values of a policy file. Each reader returns false or NULL after complaining. */
#ifndef NETISO_POLICY_FILE_VALUES_H
#define NETISO_POLICY_FILE_VALUES_H

#include "policy/file/document.h"

/* A list of these ends with an empty one. */
struct word {
	const char *text;
	int value;
};

extern const struct word mode_words[], audit_words[], action_words[], protocol_words[],
	family_words[], access_words[];

/* NULL if there is none. */
const char *word_for(const struct word *words, int value);

/* A value, with the key that it stands under, for messages. */
struct value {
	struct critic *critic;
	const char *key;
	const struct item *item;
};

#define bad_value(value, ...) mistake((value).critic, (value).item->line, __VA_ARGS__)

bool read_word(struct value value, const struct word *words, int *result);
bool read_number(struct value value, unsigned int limit, unsigned int *result);
bool read_ports(struct value value, struct port_range *range);
bool read_cidr(struct value value, struct netiso_range *cidr);
bool read_address(struct value value, struct in6_addr *address);
bool read_capability(struct value value, int *capability);

/* The caller frees the result. */
char *read_pattern(struct value value);
char *read_path(struct value value);

/* Whether a rule could spell out this name, which is in lower case, or this path. */
bool is_plain_name(const char *name);
bool is_plain_path(const char *path);

struct capability_name {
	char text[32];
};

struct capability_name capability_name(int capability);

#endif /* NETISO_POLICY_FILE_VALUES_H */
