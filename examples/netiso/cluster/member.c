// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/member.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pod/address.h"

#define KEY_DIGITS 24
#define WORD_DIGITS 8

const char *const transport_names[TRANSPORT_COUNT] = { "fast", "vxlan", "direct" };

json_t *member_to_json(const struct member *member)
{
	json_t *ranges = json_array();
	char key[KEY_DIGITS + 1];

	for (__u32 i = 0; i < member->range_count; i++)
		json_array_append_new(ranges, json_string(range_format(&member->ranges[i]).text));
	snprintf(key, sizeof(key), "%08x%08x%08x", ntohl(member->key[0]), ntohl(member->key[1]),
		 ntohl(member->key[2]));
	return json_pack("{si ss ss ss so ss s[ii] ss sI sb}", "format", MEMBER_FORMAT, "name",
			 member->name, "address", address_format(&member->ip).text, "link",
			 address_format(&member->link).text, "ranges", ranges, "transport",
			 transport_names[member->transport], "ports", member->first_port,
			 member->last_port, "key", key, "since", member->since, "left",
			 member->left);
}

static bool read_key(const char *text, __u32 *key)
{
	if (strlen(text) != KEY_DIGITS || strspn(text, "0123456789abcdef") != KEY_DIGITS)
		return false;
	for (; *text; text += WORD_DIGITS) {
		char word[WORD_DIGITS + 1] = "";

		memcpy(word, text, WORD_DIGITS);
		*key++ = htonl(strtoul(word, NULL, 16));
	}
	return true;
}

static bool is_printable(const char *text)
{
	while (*text > ' ' && *text <= '~')
		text++;
	return !*text;
}

const char *member_from_json(const json_t *json, struct member *member)
{
	const char *name, *address, *link, *transport, *key;
	json_t *ranges, *range;
	int first, last, left;
	size_t i;

	memset(member, 0, sizeof(*member));
	if (!json_is_integer(json_object_get(json, "format")))
		return "it is not a node's record";
	if (json_integer_value(json_object_get(json, "format")) != MEMBER_FORMAT)
		return "it has a format that this netiso does not know";
	if (json_unpack((json_t *)json, "{ss ss ss so ss s[ii!] ss sI sb}", "name", &name, "link",
			&link, "address", &address, "ranges", &ranges, "transport", &transport,
			"ports", &first, &last, "key", &key, "since", &member->since, "left",
			&left) ||
	    member->since < 0 || member->since == INT64_MAX)
		return "a field is missing, or has the wrong type";
	if (strlen(name) > MEMBER_MAX_NAME || !is_printable(name))
		return "its name is too long, or not printable";
	memcpy(member->name, name, strlen(name));
	if (address_parse(address, &member->ip) || address_parse(link, &member->link))
		return "its address is not one";
	if (!json_is_array(ranges) || json_array_size(ranges) > MEMBER_MAX_RANGES)
		return "its ranges are not a list of at most two";
	json_array_foreach(ranges, i, range) {
		if (!json_is_string(range) ||
		    range_parse(json_string_value(range), &member->ranges[member->range_count++]))
			return "one of its ranges cannot hold pods";
	}
	while (strcmp(transport, transport_names[member->transport]) != 0) {
		if (++member->transport == TRANSPORT_COUNT)
			return "it has a transport that this netiso does not know";
	}
	if (first < 1 || first > last || last > UINT16_MAX)
		return "its ports are not a range";
	member->first_port = first;
	member->last_port = last;
	member->left = left;
	return read_key(key, member->key) ? NULL : "its key is not 24 hexadecimal digits";
}

bool member_equal(const struct member *a, const struct member *b)
{
	json_t *first = member_to_json(a), *second = member_to_json(b);
	bool equal = json_equal(first, second);

	json_decref(first);
	json_decref(second);
	return equal;
}
