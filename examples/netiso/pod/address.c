// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command/fail.h"

/* A search for a free address goes no further into a range than this many bits reach. */
#define MAX_SEARCH_BITS 22

bool address_is4(const struct in6_addr *ip)
{
	return IN6_IS_ADDR_V4MAPPED(ip);
}

struct in6_addr address_from(int family, const void *bytes)
{
	struct in6_addr ip = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	if (family == AF_INET)
		memcpy(&ip.s6_addr32[3], bytes, sizeof(struct in_addr));
	else
		memcpy(&ip, bytes, sizeof(ip));
	return ip;
}

static bool read_address(const char *text, struct in6_addr *ip)
{
	int family = strchr(text, ':') ? AF_INET6 : AF_INET;
	struct in6_addr bytes;

	if (inet_pton(family, text, &bytes) != 1)
		return false;
	*ip = address_from(family, &bytes);
	return true;
}

int address_parse(const char *text, struct in6_addr *ip)
{
	if (read_address(text, ip))
		return 0;
	if (strchr(text, '/'))
		return fail("\"%s\" is not an IP address: leave the prefix length out", text);
	return fail("\"%s\" is not an IP address", text);
}

struct address_text address_format(const struct in6_addr *ip)
{
	struct address_text out;

	if (address_is4(ip))
		inet_ntop(AF_INET, &ip->s6_addr32[3], out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, ip, out.text, sizeof(out.text));
	return out;
}

struct netiso_range range_around(const struct in6_addr *ip, unsigned int bits)
{
	struct netiso_range range = { .bits = bits };

	for (unsigned int bit = 0; bit < bits; bit++)
		range.mask.s6_addr[bit / 8] |= 0x80 >> bit % 8;
	for (int i = 0; i < 4; i++)
		range.prefix.s6_addr32[i] = ip->s6_addr32[i] & range.mask.s6_addr32[i];
	return range;
}

static bool is_ordinary_unicast(const struct in6_addr *ip)
{
	const __u8 *v4 = &ip->s6_addr[12];

	if (address_is4(ip))
		return v4[0] && v4[0] != 127 && v4[0] < 224 && !(v4[0] == 169 && v4[1] == 254);
	return ip->s6_addr[0] && ip->s6_addr[0] < 0xfe;
}

int range_parse(const char *text, struct netiso_range *range)
{
	const char *slash = strchr(text, '/');
	unsigned int length, shortest, longest, free_bits;
	char address[INET6_ADDRSTRLEN];
	struct in6_addr ip;
	bool is4;

	if (!slash || slash - text >= (long)sizeof(address) || !slash[1] || strlen(slash) > 4 ||
	    slash[1 + strspn(slash + 1, "0123456789")])
		return fail("\"%s\" is not a range such as 10.244.0.0/16", text);
	snprintf(address, sizeof(address), "%.*s", (int)(slash - text), text);
	if (!read_address(address, &ip) || (address_is4(&ip) && strchr(address, ':')))
		return fail("\"%s\" is not a range such as 10.244.0.0/16", text);

	is4 = address_is4(&ip);
	length = strtoul(slash + 1, NULL, 10);
	shortest = is4 ? 8 : 16;
	longest = is4 ? 30 : 126;
	if (length < shortest || length > longest)
		return fail("%s: the prefix length must be from %u to %u", text, shortest, longest);
	*range = range_around(&ip, is4 ? NETISO_MAPPED_BITS + length : length);
	if (!IN6_ARE_ADDR_EQUAL(&range->prefix, &ip))
		return fail("%s has bits set after its prefix (did you mean %s?)", text,
			    range_format(range).text);
	if (!is_ordinary_unicast(&ip))
		return fail(
			"%s: loopback, link-local, multicast and reserved ranges cannot hold pods",
			text);

	free_bits = 128 - range->bits;
	range->size = 1U << (free_bits < MAX_SEARCH_BITS ? free_bits : MAX_SEARCH_BITS);
	/* The last address of an IPv4 range is its broadcast address. */
	range->size -= NETISO_FIRST_POD_OFFSET + is4;
	return 0;
}

unsigned int range_length(const struct netiso_range *range)
{
	return address_is4(&range->prefix) ? range->bits - NETISO_MAPPED_BITS : range->bits;
}

struct address_text range_format(const struct netiso_range *range)
{
	struct address_text out = address_format(&range->prefix);
	size_t used = strlen(out.text);

	snprintf(out.text + used, sizeof(out.text) - used, "/%u", range_length(range));
	return out;
}

struct in6_addr range_gateway(const struct netiso_range *range)
{
	struct in6_addr ip = range->prefix;

	ip.s6_addr[15] |= 1;
	return ip;
}

bool range_contains(const struct netiso_range *outer, const struct netiso_range *inner)
{
	struct netiso_range around = range_around(&inner->prefix, outer->bits);

	return outer->bits <= inner->bits && IN6_ARE_ADDR_EQUAL(&around.prefix, &outer->prefix);
}
