// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <arpa/nameser.h>
#include <ctype.h>
#include <resolv.h>
#include <string.h>

#include "pod/address.h"
#include "policy/tests/native.h"
#include "policy/tests/properties.h"

/* After native.h, which supplies what it needs. */
#include "policy/bpf/dns.h"

struct findings {
	struct {
		struct in6_addr address;
		__u32 ttl;
	} list[DNS_BYTES / DNS_RECORD_HEADER];
	int count;
};

/* The C library escapes odd bytes, where the programs put "?", so such names are not compared. */
static bool is_comparable(const char *name)
{
	return !strpbrk(name, "\\?");
}

/* Returns whether the C library could read all of it. */
static bool read_with_library(const unsigned char *bytes, int size, char *question,
			      struct findings *found)
{
	__u32 shortest = INT32_MAX;
	char owner[NS_MAXDNAME];
	ns_msg message;
	ns_rr record;

	if (ns_initparse(bytes, size, &message) || ns_parserr(&message, ns_s_qd, 0, &record))
		return false;
	snprintf(owner, sizeof(owner), "%s", strcmp(record.name, ".") ? record.name : "");
	memcpy(question, owner, sizeof(owner));
	if (!ns_msg_getflag(message, ns_f_qr) || ns_msg_getflag(message, ns_f_rcode))
		return is_comparable(owner);
	for (int i = 0; i < ns_msg_count(message, ns_s_an); i++) {
		__u32 ttl;

		if (ns_parserr(&message, ns_s_an, i, &record) || !is_comparable(record.name))
			return false;
		if (strcasecmp(strcmp(record.name, ".") ? record.name : "", owner) ||
		    record.rr_class != ns_c_in)
			continue;
		ttl = record.ttl > INT32_MAX ? 0 : record.ttl;
		ttl = ttl < shortest ? ttl : shortest;
		if (record.type == ns_t_cname) {
			shortest = ttl;
			if (dn_expand(bytes, bytes + size, record.rdata, owner, sizeof(owner)) !=
				    record.rdlength ||
			    !is_comparable(owner))
				return false;
		} else if ((record.type == ns_t_a && record.rdlength == 4) ||
			   (record.type == ns_t_aaaa && record.rdlength == 16)) {
			found->list[found->count].ttl = ttl;
			found->list[found->count++].address =
				address_from(record.type == ns_t_a ? AF_INET : AF_INET6,
					     record.rdata);
		}
	}
	return is_comparable(question);
}

/* @stale is what the last message left in the buffer. */
static bool read_with_programs(const unsigned char *bytes, size_t size, int stale,
			       struct prefix *name, struct findings *found)
{
	static struct dns dns;

	memset(&dns, stale, sizeof(dns));
	memcpy(dns.bytes, bytes, size);
	dns.size = size;
	if (!dns_read_question(&dns, name))
		return false;
	for (__u32 i = dns_answer_count(&dns); i; i--) {
		int record = dns_read_record(&dns);

		if (record == DNS_DAMAGED)
			break;
		if (record == DNS_ADDRESS) {
			found->list[found->count].ttl = dns.ttl;
			found->list[found->count++].address = dns.address;
		}
	}
	return true;
}

static bool same_findings(const struct findings *a, const struct findings *b)
{
	return a->count == b->count && !memcmp(a->list, b->list, a->count * sizeof(*a->list));
}

int check_dns_message(const unsigned char *bytes, size_t size)
{
	static struct findings ours, again, theirs;
	struct prefix name = {}, name_again = {};
	char question[NS_MAXDNAME];
	size_t length;
	bool read;

	size = size < DNS_BYTES ? size : DNS_BYTES;
	ours.count = again.count = theirs.count = 0;
	read = read_with_programs(bytes, size, 0, &name, &ours);
	require(read == read_with_programs(bytes, size, 0xc1, &name_again, &again));
	require(!memcmp(&name, &name_again, sizeof(name)) && same_findings(&ours, &again));
	if (!read || !read_with_library(bytes, (int)size, question, &theirs))
		return ours.count;

	length = strlen(question);
	require(strlen(name.text) == 1 + length);
	for (size_t i = 0; i < length; i++)
		require(name.text[length - i] == tolower(question[i]));
	require(same_findings(&ours, &theirs));
	return ours.count;
}
