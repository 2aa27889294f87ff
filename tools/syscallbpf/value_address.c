// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The text forms of addresses. Values may lie at any alignment, so they are copied in and out. */
#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <syscallbpf/types.h>

#include "commands.h"
#include "value.h"

static const __u8 mapped_prefix[12] = { [10] = 0xff, [11] = 0xff };

static bool parse_in(const char *text, void *data)
{
	return inet_pton(AF_INET, text, data) == 1;
}

static bool format_in(const void *data, char *text, size_t size)
{
	return inet_ntop(AF_INET, data, text, size);
}

static bool parse_ip(const char *text, void *data)
{
	if (strchr(text, ':'))
		return inet_pton(AF_INET6, text, data) == 1;
	return parse_in(text, mempcpy(data, mapped_prefix, sizeof(mapped_prefix)));
}

static bool format_in6(const void *data, char *text, size_t size)
{
	return inet_ntop(AF_INET6, data, text, size);
}

static bool format_ip(const void *data, char *text, size_t size)
{
	if (memcmp(data, mapped_prefix, sizeof(mapped_prefix)))
		return format_in6(data, text, size);
	return format_in((const char *)data + sizeof(mapped_prefix), text, size);
}

static bool parse_decimal(const char *text, __u32 max, __u32 *number)
{
	unsigned long long value = strtoull(text, NULL, 10);

	*number = value;
	return *text && !text[strspn(text, "0123456789")] && value <= max;
}

static bool parse_inet(const char *text, void *data)
{
	struct syscallbpf_inet inet = { .family = *text == '[' ? AF_INET6 : AF_INET };
	char copy[128], *host = copy, *colon, *scope;
	__u32 port;

	if ((size_t)snprintf(copy, sizeof(copy), "%s", text) >= sizeof(copy))
		return false;
	colon = strrchr(copy, ':');
	if (!colon || !parse_decimal(colon + 1, 65535, &port))
		return false;
	*colon = '\0';
	if (inet.family == AF_INET6) {
		if (colon[-1] != ']')
			return false;
		colon[-1] = '\0';
		scope = ++host;
		strsep(&scope, "%");
		if (scope && !parse_decimal(scope, UINT32_MAX, &inet.scope_id))
			return false;
	}
	if (!strchr(host, ':') != (inet.family == AF_INET) || !parse_ip(host, &inet.ip))
		return false;
	inet.port = port;
	memcpy(data, &inet, sizeof(inet));
	return true;
}

static bool format_inet(const void *data, char *text, size_t size)
{
	char host[INET6_ADDRSTRLEN], scope[16] = "";
	struct syscallbpf_inet inet, again;

	memcpy(&inet, data, sizeof(inet));
	if (inet.scope_id)
		snprintf(scope, sizeof(scope), "%%%u", inet.scope_id);
	if (inet.family == AF_INET6 && format_in6(&inet.ip, host, sizeof(host)))
		snprintf(text, size, "[%s%s]:%u", host, scope, inet.port);
	else if (inet.family == AF_INET && format_ip(&inet.ip, host, sizeof(host)))
		snprintf(text, size, "%s:%u", host, inet.port);
	else
		return false;
	/* What the text cannot say, such as a flow label, is shown member by member. */
	return parse_inet(text, &again) && !memcmp(&again, data, sizeof(again));
}

static void make_inet_key(void *data)
{
	struct syscallbpf_inet inet;

	memcpy(&inet, data, sizeof(inet));
	syscallbpf_inet_key(&inet);
	memcpy(data, &inet, sizeof(inet));
}

static bool parse_unix(const char *text, void *data)
{
	struct syscallbpf_unix address = {};

	if (strlen(text) > SYSCALLBPF_UNIX_MAX)
		return false;
	if (*text)
		address.kind = *text == '@' ? SYSCALLBPF_UNIX_ABSTRACT : SYSCALLBPF_UNIX_PATH;
	text += *text == '@';
	address.len = strlen(text);
	memcpy(address.name, text, address.len);
	memcpy(data, &address, sizeof(address));
	return true;
}

static bool format_unix(const void *data, char *text, size_t size)
{
	struct syscallbpf_unix address;
	char again[sizeof(address)];

	memcpy(&address, data, sizeof(address));
	snprintf(text, size, "%s%.*s", address.kind == SYSCALLBPF_UNIX_ABSTRACT ? "@" : "",
		 SYSCALLBPF_UNIX_MAX, address.name);
	return parse_unix(text, again) && !memcmp(again, data, sizeof(again));
}

static const struct address_form forms[] = {
	{ "in_addr", 4, "192.0.2.1", parse_in, format_in, NULL },
	{ "in6_addr", 16, "2001:db8::1", parse_ip, format_in6, NULL },
	{ "syscallbpf_ip", sizeof(struct syscallbpf_ip), "192.0.2.1 or 2001:db8::1", parse_ip,
	  format_ip, NULL },
	{ "syscallbpf_inet", sizeof(struct syscallbpf_inet), "192.0.2.1:80 or [2001:db8::1]:80",
	  parse_inet, format_inet, make_inet_key },
	{ "syscallbpf_unix", sizeof(struct syscallbpf_unix),
	  "/run/app.sock or @name, of up to 108 bytes", parse_unix, format_unix, NULL },
};

const struct address_form *address_form(const char *type_name, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (forms[i].size == size && !strcmp(forms[i].type_name, type_name))
			return &forms[i];
	}
	return NULL;
}
