// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/address.h"
#include "policy/file/memory.h"
#include "policy/file/values.h"
#include "policy/learn/learn.h"

/* Past these, a service's peers become one range of addresses, and a peer's ports one of ports. */
#define MAX_PEERS 32
#define MAX_PORT_RANGES 32

struct contact {
	struct subject binary, name;
	int protocol, port;
	struct netiso_range peer; /* unless it has a name */
};

static int compare_users(const struct contact *a, const struct contact *b)
{
	return strcmp(a->binary.text, b->binary.text)	  ?:
		       strcmp(a->name.text, b->name.text) ?:
							    a->protocol - b->protocol;
}

static int compare_services(const struct contact *a, const struct contact *b)
{
	return compare_users(a, b)	 ?:
		       a->port - b->port ?:
		       address_is4(&b->peer.prefix) - address_is4(&a->peer.prefix);
}

static int compare_peers(const struct contact *a, const struct contact *b)
{
	return compare_users(a, b) ?: memcmp(&a->peer, &b->peer, sizeof(a->peer));
}

static int by_service(const void *a, const void *b)
{
	return compare_services(a, b) ?: compare_peers(a, b);
}

static int by_peer(const void *a, const void *b)
{
	return compare_peers(a, b) ?: compare_services(a, b);
}

static struct contact contact_of(const struct lesson *lesson)
{
	const struct deed *deed = &lesson->deed;
	struct contact contact = {
		.binary = subject_path(lesson->binary),
		.name = subject_name(&deed->subject),
		.protocol = deed->protocol,
		.port = deed->port,
	};

	if (!deed->program.high || contact.binary.is_cut || !is_plain_path(contact.binary.text) ||
	    strlen(contact.binary.text) < 2)
		*contact.binary.text = '\0';
	if (!is_plain_name(contact.name.text)) {
		*contact.name.text = '\0';
		contact.peer = range_around(&deed->peer, 128);
	}
	return contact;
}

static void merge_crowds(struct contact *contacts, size_t count)
{
	qsort(contacts, count, sizeof(*contacts), by_service);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct netiso_range range = contacts[first].peer;

		while (end < count && !compare_services(&contacts[first], &contacts[end]))
			end++;
		if (end - first <= MAX_PEERS || *contacts[first].name.text)
			continue;
		while (!range_contains(&range, &contacts[end - 1].peer))
			range = range_around(&range.prefix, range.bits - 1);
		for (size_t i = first; i < end; i++)
			contacts[i].peer = range;
	}
}

static char *copy_or_null(const char *text)
{
	return *text ? must(strdup(text)) : NULL;
}

/* @contacts differ only in their ports, which are in order. */
static void add_rule(struct rule_list *list, const struct contact *contacts, size_t count)
{
	struct rule *rule = append(list->rules, list->count);

	*rule = (struct rule){
		.has_cidr = !*contacts->name.text,
		.cidr = contacts->peer,
		.fqdn = copy_or_null(contacts->name.text),
		.has_protocol = true,
		.protocol = contacts->protocol,
		.binary = copy_or_null(contacts->binary.text),
	};
	for (size_t i = 0; i < count && contacts->protocol != PROTOCOL_ICMP; i++) {
		struct port_range *last = i ? &rule->ports[rule->port_count - 1] : NULL;
		__u16 port = contacts[i].port;

		if (last && port <= last->last + 1)
			last->last = port;
		else
			*append(rule->ports, rule->port_count) = (struct port_range){ port, port };
	}
	if (rule->port_count > MAX_PORT_RANGES) {
		rule->ports->last = rule->ports[rule->port_count - 1].last;
		rule->port_count = 1;
	}
}

static void learn_direction(struct rule_list *list, enum direction direction,
			    const struct lesson *lessons, size_t lesson_count)
{
	struct contact *contacts = NULL;
	size_t count = 0;

	for (size_t i = 0; i < lesson_count; i++) {
		const struct deed *deed = &lessons[i].deed;

		/* Nothing can be reached on port 0, and no rule can name it. */
		if (deed->operation == direction && (deed->port || deed->protocol == PROTOCOL_ICMP))
			*append(contacts, count) = contact_of(&lessons[i]);
	}
	if (!count)
		return;
	merge_crowds(contacts, count);
	qsort(contacts, count, sizeof(*contacts), by_peer);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_peers(&contacts[first], &contacts[end]))
			end++;
		add_rule(list, &contacts[first], end - first);
	}
	free(contacts);
}

static bool may_be_looked_up(const struct policy *policy, const char *name)
{
	const struct rule_list *egress = &policy->network[EGRESS];

	for (size_t i = 0; i < egress->count; i++) {
		if (egress->rules[i].fqdn && !strcmp(egress->rules[i].fqdn, name))
			return true;
	}
	for (size_t i = 0; i < policy->lookup_count; i++) {
		if (!strcmp(policy->lookups[i], name))
			return true;
	}
	return false;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void learn_network(struct policy *policy, const struct lesson *lessons, size_t count)
{
	for (int direction = 0; direction < DIRECTIONS; direction++)
		learn_direction(&policy->network[direction], direction, lessons, count);
	for (size_t i = 0; i < count; i++) {
		struct subject name = subject_name(&lessons[i].deed.subject);
		char *copy;

		if (lessons[i].deed.operation != OPERATION_LOOKUP || !is_plain_name(name.text) ||
		    may_be_looked_up(policy, name.text))
			continue;
		copy = must(strdup(name.text));
		*append(policy->lookups, policy->lookup_count) = copy;
	}
	if (policy->lookup_count)
		qsort(policy->lookups, policy->lookup_count, sizeof(*policy->lookups), by_text);
}
