// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/file/values.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <jansson.h>
#include <sys/capability.h>

#include "pod/address.h"
#include "policy/file/memory.h"

#define DIGITS "0123456789"
#define MAX_LABEL 63

const struct word mode_words[] = { { "enforce", false }, { "alert", true }, {} };
const struct word audit_words[] = { { "refusals", false }, { "all", true }, {} };
const struct word action_words[] = { { "allow", true }, { "deny", false }, {} };
const struct word protocol_words[] = {
	{ "tcp", PROTOCOL_TCP },
	{ "udp", PROTOCOL_UDP },
	{ "icmp", PROTOCOL_ICMP },
	{},
};
const struct word family_words[] = {
	{ "unix", AF_UNIX },	   { "inet", AF_INET },	    { "inet6", AF_INET6 },
	{ "netlink", AF_NETLINK }, { "packet", AF_PACKET }, {},
};
const struct word access_words[] = {
	{ "read", ACCESS_READ },
	{ "write", ACCESS_WRITE },
	{ "execute", ACCESS_EXECUTE },
	{ "list", ACCESS_LIST },
	{},
};

const char *word_for(const struct word *words, int value)
{
	while (words->text && words->value != value)
		words++;
	return words->text;
}

static const char *read_text(struct value value)
{
	if (value.item->kind == ITEM_NOTHING)
		bad_value(value, "%s: the value is missing", value.key);
	else if (value.item->kind != ITEM_TEXT)
		bad_value(value, "%s: expected a single value, not %s", value.key,
			  value.item->kind == ITEM_LIST ? "a list" : "keys");
	return value.item->text;
}

bool read_word(struct value value, const struct word *words, int *result)
{
	const char *text = read_text(value);
	char choices[128] = "", *end = choices;

	if (!text)
		return false;
	for (const struct word *word = words; word->text; word++) {
		if (!strcasecmp(word->text, text)) {
			*result = word->value;
			return true;
		}
		end += sprintf(end, "%s%s", word == words ? "" : ", ", word->text);
	}
	return bad_value(value, "%s: \"%.80s\" is not one of %s", value.key, text, choices);
}

/* Takes a decimal number off *@text. With a leading zero, YAML would have it be octal. */
static bool take_number(const char **text, unsigned int limit, unsigned int *result)
{
	size_t length = strspn(*text, DIGITS);

	if (!length || length > 9 || (length > 1 && **text == '0'))
		return false;
	*result = strtoul(*text, NULL, 10);
	*text += length;
	return *result <= limit;
}

bool read_number(struct value value, unsigned int limit, unsigned int *result)
{
	const char *text = read_text(value), *rest = text;

	if (!text)
		return false;
	if (!take_number(&rest, limit, result) || *rest)
		return bad_value(value, "%s: \"%.80s\" is not a whole number from 0 to %u",
				 value.key, text, limit);
	return true;
}

bool read_ports(struct value value, struct port_range *range)
{
	const char *text = read_text(value), *rest = text;
	unsigned int first = 0, last;
	bool read;

	if (!text)
		return false;
	read = take_number(&rest, UINT16_MAX, &first);
	last = first;
	rest += strspn(rest, " ");
	if (read && *rest == '-') {
		rest += 1 + strspn(rest + 1, " ");
		read = take_number(&rest, UINT16_MAX, &last);
	}
	if (!read || *rest || !first)
		return bad_value(
			value,
			"%s: \"%.80s\" is not a port from 1 to 65535, or a range such as 9000-9010",
			value.key, text);
	if (last < first)
		return bad_value(value, "%s: the range %u-%u runs backwards", value.key, first,
				 last);
	*range = (struct port_range){ first, last };
	return true;
}

static bool take_address(const char **text, struct in6_addr *address, unsigned int *bits)
{
	size_t length = strcspn(*text, "/");
	int family = memchr(*text, ':', length) ? AF_INET6 : AF_INET;
	char alone[INET6_ADDRSTRLEN];
	struct in6_addr bytes;

	if (length >= sizeof(alone))
		return false;
	*(char *)mempcpy(alone, *text, length) = '\0';
	if (inet_pton(family, alone, &bytes) != 1)
		return false;
	*text += length;
	*address = address_from(family, &bytes);
	*bits = family == AF_INET ? 32 : 128;
	return true;
}

bool read_address(struct value value, struct in6_addr *address)
{
	const char *text = read_text(value), *rest = text;
	unsigned int bits;

	if (!text)
		return false;
	if (!take_address(&rest, address, &bits) || *rest)
		return bad_value(value, "%s: \"%.80s\" is not an IP address", value.key, text);
	return true;
}

bool read_cidr(struct value value, struct netiso_range *cidr)
{
	const char *text = read_text(value), *rest = text;
	unsigned int bits, length;
	struct in6_addr address;

	if (!text)
		return false;
	if (!take_address(&rest, &address, &bits))
		return bad_value(value,
				 "%s: \"%.80s\" is not an address, or a range such as 10.0.0.0/8",
				 value.key, text);
	length = bits;
	if (*rest++ && (!take_number(&rest, bits, &length) || *rest))
		return bad_value(value, "%s: in \"%.80s\", the prefix length must be from 0 to %u",
				 value.key, text, bits);
	*cidr = range_around(&address, 128 - bits + length);
	if (!IN6_ARE_ADDR_EQUAL(&cidr->prefix, &address))
		return bad_value(value, "%s: %s has bits set after its prefix (did you mean %s?)",
				 value.key, text, range_format(cidr).text);
	return true;
}

struct capability_name capability_name(int capability)
{
	char *text = must(cap_to_name(capability));
	struct capability_name name;

	snprintf(name.text, sizeof(name.text), "%s", text + (isdigit(*text) ? 0 : strlen("cap_")));
	cap_free(text);
	return name;
}

bool read_capability(struct value value, int *capability)
{
	const char *text = read_text(value), *name = text;

	if (!text)
		return false;
	if (!strncasecmp(name, "cap_", strlen("cap_")))
		name += strlen("cap_");
	for (*capability = 0; *capability <= CAP_LAST_CAP; ++*capability) {
		if (!strcasecmp(name, capability_name(*capability).text))
			return true;
	}
	return bad_value(value, "%s: \"%.80s\" is not a capability, such as net_bind_service",
			 value.key, text);
}

/* What is wrong with @name, or NULL. */
static const char *name_fault(const char *name)
{
	if (strlen(name) > POLICY_MAX_NAME)
		return "it is longer than 253 characters";
	for (;;) {
		size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz-_" DIGITS);
		char next = name[length];

		if (next == '*')
			return "a wildcard is a whole first label, as in *.example.com";
		if (next & 0x80)
			return "write an international name in its xn-- form";
		if (next == ':' || next == '/')
			return "leave out the scheme, port and path; an address goes under cidr";
		if (next && next != '.')
			return "use letters, digits, \"-\", \"_\" and \".\"";
		if (!length || length > MAX_LABEL)
			return "each label has from 1 to 63 characters";
		if (!next)
			return strspn(name, DIGITS) == length ? "an address goes under cidr" : NULL;
		name += length + 1;
	}
}

bool is_plain_name(const char *name)
{
	return !name_fault(name);
}

char *read_pattern(struct value value)
{
	const char *text = read_text(value), *fault = NULL;
	char *pattern;
	size_t length;

	if (!text)
		return NULL;
	pattern = must(strdup(text));
	for (length = 0; pattern[length]; length++)
		pattern[length] = (char)tolower((unsigned char)pattern[length]);
	if (length > 1 && pattern[length - 1] == '.')
		pattern[length - 1] = '\0';
	if (strcmp(pattern, "*"))
		fault = name_fault(pattern + (strncmp(pattern, "*.", 2) ? 0 : 2));
	if (!fault && strlen(pattern) > POLICY_MAX_NAME)
		fault = "it is longer than 253 characters";
	if (!fault)
		return pattern;
	bad_value(value, "%s: \"%.80s\" is not a domain name: %s", value.key, text, fault);
	free(pattern);
	return NULL;
}

bool is_plain_path(const char *path)
{
	json_t *as_utf8 = json_string(path);
	bool plain = as_utf8 && strlen(path) <= POLICY_MAX_PATH && !strchr(path, '*');

	json_decref(as_utf8);
	return plain;
}

char *read_path(struct value value)
{
	const char *text = read_text(value), *fault = NULL;
	char *path, *end;

	if (!text)
		return NULL;
	end = path = must(strdup(text));
	for (const char *rest = text + strspn(text, "/"); *text == '/' && *rest;) {
		size_t length = strcspn(rest, "/");

		if (length == 2 && !strncmp(rest, "..", 2))
			fault = "has \"..\" in it";
		if (length != 1 || *rest != '.') {
			*end++ = '/';
			end = mempcpy(end, rest, length);
		}
		rest += length + strspn(rest + length, "/");
	}
	if (*text != '/')
		fault = "does not start with \"/\"";
	else
		end[end == path] = '\0';
	if (!fault && !is_plain_path(path))
		fault = strchr(path, '*') ? "has a wildcard; a folder covers all that is in it" :
					    "is longer than 254 bytes";
	if (!fault)
		return path;
	bad_value(value, "%s: \"%.80s\" %s", value.key, text, fault);
	free(path);
	return NULL;
}
