/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Reading a DNS message, which may be hostile. The tests and the fuzzer compile this for the host
 * too, so whoever includes it supplies opaque() and bpf_loop().
 */
#ifndef NETISO_POLICY_BPF_DNS_H
#define NETISO_POLICY_BPF_DNS_H

#include "policy/table.h"

#define DNS_PORT 53
#define DNS_BYTES 4096 /* of a longer answer, only these are read */
#define DNS_HEADER 12
#define DNS_RECORD_HEADER 10
#define DNS_MAX_LABEL 63
#define DNS_MAX_STEPS 512 /* for one name: its bytes, and a pointer between all its labels */
#define DNS_POINTER 0xc0
#define DNS_RESPONSE 0x8000
#define DNS_OPCODE 0x7800
#define DNS_RCODE 0x000f
#define DNS_CLASS_IN 1
#define DNS_A 1
#define DNS_CNAME 5
#define DNS_AAAA 28
#define DNS_OPT 41

struct dns {
	__u8 bytes[DNS_BYTES];
	__u32 size;
	__u32 at; /* the next thing to read */

	/* The name that was read last, in lower case, with dots. */
	char name[PREFIX_BYTES];
	__u32 length;
	__u32 cursor, label_left, jumped, ended;
	__u64 hash;

	__u64 question; /* the hash of the name that was asked for */
	__u64 owner; /* and of the one that it has led to, through aliases */
	__u32 alias_ttl; /* the shortest on the way */

	/* What dns_read_record() found. */
	struct in6_addr address;
	__u32 ttl;
};

/* Past the message's end this reads stale bytes, so callers check the size. */
static __always_inline __u32 dns_byte(const struct dns *dns, __u32 at)
{
	return dns->bytes[opaque(at) % DNS_BYTES];
}

static __always_inline __u32 dns_short(const struct dns *dns, __u32 at)
{
	return dns_byte(dns, at) << 8 | dns_byte(dns, at + 1);
}

static __always_inline __u32 dns_long(const struct dns *dns, __u32 at)
{
	return dns_short(dns, at) << 16 | dns_short(dns, at + 2);
}

static __always_inline long dns_add_letter(struct dns *dns, __u8 letter)
{
	if (dns->length == POLICY_MAX_NAME)
		return 1;
	dns->name[opaque(dns->length++) % PREFIX_BYTES] = (char)letter;
	dns->hash = (dns->hash ^ letter) * 0x100000001b3;
	return 0;
}

static long dns_name_step(__u32 step, void *data)
{
	struct dns *dns = *(struct dns **)data;
	__u32 byte = dns_byte(dns, dns->cursor);

	if (dns->cursor++ >= dns->size)
		return 1;
	if (dns->label_left) {
		dns->label_left--;
		/* Inside a label these would let one name pass for another. No rule has a "?". */
		if (byte == '.' || !byte)
			byte = '?';
		return dns_add_letter(dns, byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
	}
	if (byte >= DNS_POINTER) {
		if (dns->cursor >= dns->size)
			return 1;
		if (!dns->jumped)
			dns->at = dns->cursor + 1;
		dns->jumped = true;
		dns->cursor = (byte & ~DNS_POINTER) << 8 | dns_byte(dns, dns->cursor);
		return 0;
	}
	if (!byte) {
		if (!dns->jumped)
			dns->at = dns->cursor;
		dns->ended = true;
		return 1;
	}
	dns->label_left = byte;
	return byte > DNS_MAX_LABEL || (dns->length && dns_add_letter(dns, '.'));
}

/* Reads the name at dns->at, and moves past it. Returns whether there was one. */
__noinline int dns_read_name(struct dns *dns)
{
	if (!dns)
		return false;
	dns->cursor = dns->at;
	dns->length = dns->label_left = dns->jumped = dns->ended = 0;
	dns->hash = 0xcbf29ce484222325;
	bpf_loop(DNS_MAX_STEPS, dns_name_step, &dns, 0);
	return dns->ended != 0;
}

struct dns_reversal {
	const struct dns *dns;
	struct prefix *prefix;
};

static long dns_reverse_step(__u32 step, void *data)
{
	const struct dns_reversal *job = data;

	job->prefix->text[opaque(1 + step) % PREFIX_BYTES] =
		job->dns->name[opaque(job->dns->length - 1 - step) % PREFIX_BYTES];
	return 0;
}

/* Reads the one question, as the trie spells it, into @name, which is all zeros. */
__noinline int dns_read_question(struct dns *dns, struct prefix *name)
{
	struct dns_reversal job = { dns, name };

	if (!dns || !name || dns->size < DNS_HEADER || dns_short(dns, 2) & DNS_OPCODE ||
	    dns_short(dns, 4) != 1)
		return false;
	dns->at = DNS_HEADER;
	if (!dns_read_name(dns) || dns->jumped || dns->at + 4 > dns->size)
		return false;
	dns->at += 4;
	dns->question = dns->owner = dns->hash;
	dns->alias_ttl = 0x7fffffff;
	name->bits = 8 * PREFIX_BYTES;
	name->text[0] = PREFIX_NAME;
	bpf_loop(dns->length, dns_reverse_step, &job, 0);
	return true;
}

/* After the question. With no records but one for EDNS, it has none that could be echoed as an answer. */
static __always_inline bool dns_is_query(const struct dns *dns)
{
	__u32 extra = dns_short(dns, 10), end = dns->at;

	if (dns_short(dns, 2) & DNS_RESPONSE || dns_long(dns, 6) || extra > 1)
		return false;
	if (extra && (dns_byte(dns, end) || dns_short(dns, end + 1) != DNS_OPT))
		return false;
	if (extra)
		end += 1 + DNS_RECORD_HEADER + dns_short(dns, end + 9);
	return end == dns->size && end < DNS_BYTES;
}

/* How many records a successful response has in its answer. */
static __always_inline __u32 dns_answer_count(const struct dns *dns)
{
	return (dns_short(dns, 2) & (DNS_RESPONSE | DNS_RCODE)) == DNS_RESPONSE ?
		       dns_short(dns, 6) :
		       0;
}

enum dns_record {
	DNS_DAMAGED,
	DNS_OTHER,
	DNS_ADDRESS
};

/* Reads the next record. DNS_ADDRESS is only for one that the question leads to. */
static __always_inline int dns_read_record(struct dns *dns)
{
	__u32 type, ttl, size, data;

	if (!dns_read_name(dns) || dns->at + DNS_RECORD_HEADER > dns->size)
		return DNS_DAMAGED;
	type = dns_long(dns, dns->at);
	ttl = dns_long(dns, dns->at + 4);
	size = dns_short(dns, dns->at + 8);
	data = dns->at + DNS_RECORD_HEADER;
	dns->at = data + size;
	if (dns->at > dns->size)
		return DNS_DAMAGED;
	if (dns->hash != dns->owner)
		return DNS_OTHER;
	/* With its top bit set, a TTL counts as zero. */
	ttl = ttl >> 31 ? 0 : ttl;
	dns->ttl = ttl < dns->alias_ttl ? ttl : dns->alias_ttl;

	if (type == (DNS_CNAME << 16 | DNS_CLASS_IN)) {
		dns->at = data;
		if (!dns_read_name(dns) || dns->at != data + size)
			return DNS_DAMAGED;
		dns->owner = dns->hash;
		dns->alias_ttl = dns->ttl;
		return DNS_OTHER;
	}
	if (type == (DNS_A << 16 | DNS_CLASS_IN) && size == 4) {
		dns->address = (struct in6_addr){
			.s6_addr32 = { 0, 0, bpf_htonl(0xffff), bpf_htonl(dns_long(dns, data)) },
		};
		return DNS_ADDRESS;
	}
	if (type != (DNS_AAAA << 16 | DNS_CLASS_IN) || size != 16)
		return DNS_OTHER;
	for (int i = 0; i < 4; i++)
		dns->address.s6_addr32[i] = bpf_htonl(dns_long(dns, data + 4 * i));
	return DNS_ADDRESS;
}

#endif /* NETISO_POLICY_BPF_DNS_H */
