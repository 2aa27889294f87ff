// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The properties, on inputs made from fixed seeds. */
#include <arpa/nameser.h>
#include <criterion/criterion.h>
#include <resolv.h>
#include <stdio.h>
#include <string.h>

#include "policy/tests/properties.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define pick(array) ((array)[below(COUNT(array))])

static unsigned int seed = 1;

static unsigned int below(size_t limit)
{
	return rand_r(&seed) % limit;
}

static const char *const names[] = { "test", "a.test", "b.a.test", "A.Test", "ba.test", "other" };

static void write_domain(FILE *out)
{
	fprintf(out, "fqdn: \"%s%s\", ", below(2) ? "*." : "", pick(names));
}

/* Returns whether it is a domain. */
static bool write_peer(FILE *out, bool egress, unsigned int spread)
{
	static const char *const wide[] = { "0.0.0.0/0", "::/0", "::/80", "::/81", "ffff::/16" };
	unsigned int bits = below(9);

	switch (below(egress ? 6 : 4)) {
	case 0:
	case 1:
		fprintf(out, "cidr: 10.%u.%u.%u/%u, ", below(spread), below(spread),
			below(256) >> bits << bits, 32 - bits);
		break;
	case 2:
		fprintf(out, "cidr: \"fd00:%x::/%u\", ", below(spread), 32 + below(97));
		break;
	case 3:
		if (below(2))
			fprintf(out, "cidr: \"%s\", ", pick(wide));
		break;
	default:
		write_domain(out);
		return true;
	}
	return false;
}

/* Which rules may deny by domain or by program. */
enum denials {
	NOWHERE,
	AT_THE_END, /* where every rule names both, so that they hold under "default: deny" */
	ANYWHERE,
};

static void write_rules(FILE *out, bool egress, unsigned int count, enum denials denials)
{
	fprintf(out, "%s:\n", egress ? "egress" : "ingress");
	for (unsigned int i = 0; i < count; i++) {
		unsigned int port = 1 + below(8 * count);
		bool at_end = denials == AT_THE_END && i >= count - count / 4, named = at_end;

		fputs("  - {", out);
		if (at_end && egress)
			write_domain(out);
		else
			named |= write_peer(out, egress, 1 + count / 30);
		if (at_end || !below(3)) {
			fprintf(out, "binary: /%.*s, ", 1 + below(4), "abcd");
			named = true;
		}
		if ((!named || at_end || denials == ANYWHERE) && !below(3))
			fputs("action: deny, ", out);
		/* A rule with no ports would shadow most of a long list. */
		if (count < 20 && !below(3))
			fprintf(out, "protocol: %s}\n", egress && below(2) ? "icmp" : "udp");
		else
			fprintf(out, "%sports: [%u-%u%s]}\n", below(2) ? "protocol: tcp, " : "",
				port, port + below(5), below(9) ? "" : ", 65535");
	}
}

/* The caller frees it. */
static char *make_policy(unsigned int rules, enum denials denials)
{
	static const char *const paths[] = { "/", "/a", "/a/x", "/ax", "/a/x/b", "//b/./" };
	static const char *const rights[] = { "read", "write", "execute", "list" };
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fprintf(out, "default: %s\n", denials != AT_THE_END && below(2) ? "allow" : "deny");
	write_rules(out, true, rules, denials);
	write_rules(out, false, rules, denials);
	fprintf(out, "dns: {lookups: [\"%s%s\"]}\nfiles:\n", below(2) ? "*." : "", pick(names));
	for (int i = 0; i < 3; i++)
		fprintf(out, "  - {path: %s, access: %s}\n", pick(paths), pick(rights));
	fclose(out);
	return text;
}

Test(policies, decide_as_a_walk_through_their_rules_would)
{
	static const unsigned int long_lists[] = { 63, 64, 65, 128, 300, 1000, 4096 };

	for (unsigned int round = 0; round < 500 + COUNT(long_lists); round++) {
		char *text = make_policy(round < 500 ? round % 20 : long_lists[round - 500],
					 below(2) ? NOWHERE : AT_THE_END);

		cr_assert(check_policy_text(text, strlen(text)), "refused:\n%.2000s", text);
		free(text);
	}
}

Test(policies, that_a_pod_could_get_round_by_hiding_a_name_are_refused)
{
	int accepted = 0, rounds = 3000;

	for (int round = 0; round < rounds; round++) {
		char *text = make_policy(2 + round % 4, ANYWHERE);

		accepted += check_policy_text(text, strlen(text));
		free(text);
	}
	cr_assert(accepted > rounds / 10 && accepted < rounds - rounds / 10);
}

Test(policies, that_are_damaged_are_refused_with_a_line_or_still_sound)
{
	static const char syntax[] = "{}[],:-*&!#\"'\n\t /.09\xff";
	int accepted = 0, rounds = 5000;

	for (int round = 0; round < rounds; round++) {
		char *text = make_policy(3, AT_THE_END);
		size_t size = strlen(text);

		text[below(size)] = pick(syntax);
		accepted += check_policy_text(text, below(9) ? size : below(size));
		free(text);
	}
	cr_assert(accepted > 0 && accepted < rounds);
}

struct message {
	unsigned char bytes[2048], *end, *names[64];
	int addresses; /* that the question leads to */
};

static void put_name(struct message *message, const char *name)
{
	message->end += dn_comp(name, message->end, NS_MAXCDNAME, message->names,
				message->names + COUNT(message->names));
}

static void put_record(struct message *message, const char **owner)
{
	static const int types[] = { ns_t_a, ns_t_aaaa, ns_t_cname, ns_t_txt };
	const char *name = below(4) ? *owner : pick(names), *target = pick(names);
	bool counts = !strcasecmp(name, *owner);
	unsigned char *length;
	int type = pick(types);

	put_name(message, name);
	NS_PUT16(type, message->end);
	NS_PUT16(ns_c_in, message->end);
	NS_PUT32(below(20) ? below(1000) : ~0U, message->end);
	length = message->end;
	message->end += NS_INT16SZ;
	if (type == ns_t_cname) {
		put_name(message, target);
		*owner = counts ? target : *owner;
	} else {
		for (int i = 0; i < (type == ns_t_a ? 4 : 16); i++)
			*message->end++ = below(256);
		message->addresses += counts && type != ns_t_txt;
	}
	ns_put16(message->end - length - NS_INT16SZ, length);
}

static size_t make_answer(struct message *message)
{
	const char *owner = pick(names);
	int records = (int)below(10);

	*message = (struct message){ .bytes = { 0, 7, 0x81, 0x80, 0, 1, 0, records } };
	message->end = message->bytes + NS_HFIXEDSZ;
	message->names[0] = message->bytes;
	put_name(message, owner);
	NS_PUT16(ns_t_a, message->end);
	NS_PUT16(ns_c_in, message->end);
	while (records--)
		put_record(message, &owner);
	return message->end - message->bytes;
}

Test(answers, give_the_addresses_that_their_question_leads_to)
{
	for (int round = 0; round < 5000; round++) {
		struct message message;
		size_t size = make_answer(&message);

		cr_assert_eq(check_dns_message(message.bytes, size), message.addresses);
	}
}

Test(answers, that_are_damaged_or_cut_give_no_more_addresses_than_they_have_room_for)
{
	for (int round = 0; round < 30000; round++) {
		struct message message;
		size_t size = make_answer(&message);

		message.bytes[below(size)] = below(2) ? below(256) : NS_CMPRSFLGS;
		size = below(4) ? size : below(size);
		cr_assert_leq(check_dns_message(message.bytes, size), (int)size / 15);
	}
}
