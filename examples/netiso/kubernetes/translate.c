// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/translate.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pod/address.h"

#define LAST_PORT 65535

struct grant {
	struct netiso_range peers;
	const char *protocol; /* "tcp" or "udp", or NULL for all traffic */
	int first_port, last_port;
	bool is_pod;
};

/* One direction of one pod. */
struct side {
	const struct world *world;
	const json_t *pod;
	bool egress;
	bool isolated;
	struct grant *grants;
	size_t count, room;
};

static bool read_cidr(const char *text, struct netiso_range *range)
{
	int family = text && strchr(text, ':') ? AF_INET6 : AF_INET;
	char address[INET6_ADDRSTRLEN];
	unsigned long bits = 128;
	struct in6_addr ip;
	size_t length;

	if (!text)
		return false;
	length = strcspn(text, "/");
	snprintf(address, sizeof(address), "%.*s", (int)length, text);
	if (inet_pton(family, address, &ip) != 1)
		return false;
	if (text[length])
		bits = strtoul(text + length + 1, NULL, 10) +
		       (family == AF_INET ? NETISO_MAPPED_BITS : 0);
	if (bits > 128)
		return false;
	ip = address_from(family, &ip);
	*range = range_around(&ip, bits);
	return true;
}

static bool covers(const struct netiso_range *outer, const struct netiso_range *inner)
{
	return address_is4(&outer->prefix) == address_is4(&inner->prefix) &&
	       range_contains(outer, inner);
}

/* NULL for SCTP, which a pod cannot use. */
static const char *protocol_of(const json_t *port)
{
	const char *name = string_at(port, "protocol");

	if (!*name || !strcmp(name, "TCP"))
		return "tcp";
	return strcmp(name, "UDP") ? NULL : "udp";
}

static int number_at(const json_t *object, const char *key)
{
	return (int)json_integer_value(at(object, key));
}

/* Without memory, less is allowed. */
static void add_grant(struct side *side, struct grant grant)
{
	if (side->count == side->room) {
		struct grant *more = reallocarray(side->grants, 2 * side->room + 16, sizeof(grant));

		if (!more)
			return;
		side->grants = more;
		side->room = 2 * side->room + 16;
	}
	side->grants[side->count++] = grant;
}

static void grant_named_port(struct side *side, const struct netiso_range *peers,
			     const json_t *port, const json_t *server)
{
	for_each(container, at(server, "spec", "containers")) {
		for_each(declared, at(container, "ports")) {
			int number = number_at(declared, "containerPort");

			if (json_equal(at(declared, "name"), at(port, "port")) &&
			    !strcmp(protocol_of(declared) ?: "", protocol_of(port)))
				add_grant(side, (struct grant){ *peers, protocol_of(port), number,
								number, false });
		}
	}
}

/* A pod on the host's network has the node's address, and one that has ended has lost its own. */
static const json_t *addresses_of(const json_t *pod)
{
	const char *phase = string_at(pod, "status", "phase");

	if (json_is_true(at(pod, "spec", "hostNetwork")) || !strcmp(phase, "Succeeded") ||
	    !strcmp(phase, "Failed"))
		return NULL;
	return at(pod, "status", "podIPs");
}

/* A port's name means whatever the pod that is being called says. */
static void grant_named_port_within(struct side *side, const struct netiso_range *peers,
				    const json_t *port)
{
	for_each(server, side->world->pods) {
		for_each(address, addresses_of(server)) {
			struct netiso_range one;

			if (read_cidr(string_at(address, "ip"), &one) && covers(peers, &one))
				grant_named_port(side, &one, port, server);
		}
	}
}

/* @peer is the pod that has the addresses @peers, or NULL for a block. */
static void grant_ports(struct side *side, const struct netiso_range *peers, const json_t *ports,
			const json_t *peer)
{
	size_t before = side->count;

	if (!json_array_size(ports))
		add_grant(side, (struct grant){ .peers = *peers });
	for_each(port, ports) {
		int first = number_at(port, "port");
		int last = number_at(port, "endPort") ?: first ?: LAST_PORT;

		if (!protocol_of(port))
			continue;
		if (!json_is_string(at(port, "port")))
			add_grant(side, (struct grant){ *peers, protocol_of(port), first ?: 1, last,
							false });
		else if (!side->egress || peer)
			grant_named_port(side, peers, port, side->egress ? peer : side->pod);
		else
			grant_named_port_within(side, peers, port);
	}
	while (peer && before < side->count)
		side->grants[before++].is_pod = true;
}

/* An exception is no denial, since another rule may allow it. So the block is cut up instead. */
/* NOLINTNEXTLINE(misc-no-recursion): each call adds a bit to the prefix */
static void grant_block(struct side *side, const struct netiso_range *block,
			const json_t *exceptions, const json_t *ports)
{
	struct netiso_range half;
	bool has_hole = false;

	for_each(exception, exceptions) {
		struct netiso_range hole;

		if (!read_cidr(json_string_value(exception), &hole) || covers(&hole, block))
			return;
		has_hole |= covers(block, &hole);
	}
	if (!has_hole) {
		grant_ports(side, block, ports, NULL);
		return;
	}
	half = range_around(&block->prefix, block->bits + 1);
	grant_block(side, &half, exceptions, ports);
	half.prefix.s6_addr[block->bits / 8] |= 0x80 >> block->bits % 8;
	grant_block(side, &half, exceptions, ports);
}

static void grant_cidr(struct side *side, const char *cidr, const json_t *exceptions,
		       const json_t *ports)
{
	struct netiso_range block;

	if (read_cidr(cidr, &block))
		grant_block(side, &block, exceptions, ports);
}

/* The set of their names, as an object for the caller to free. */
static json_t *selected_namespaces(const struct side *side, const json_t *selector)
{
	json_t *names = json_object();

	if (!selector) {
		json_object_set_new(names, namespace_of(side->pod), json_true());
		return names;
	}
	for_each(namespace, side->world->namespaces) {
		if (selects(selector, namespace))
			json_object_set_new(names, name_of(namespace), json_true());
	}
	return names;
}

static void grant_pods(struct side *side, const json_t *peer, const json_t *ports)
{
	json_t *namespaces = selected_namespaces(side, at(peer, "namespaceSelector"));

	for_each(pod, side->world->pods) {
		if (!at(namespaces, namespace_of(pod)) || !selects(at(peer, "podSelector"), pod))
			continue;
		for_each(address, addresses_of(pod)) {
			struct netiso_range one;

			if (read_cidr(string_at(address, "ip"), &one))
				grant_ports(side, &one, ports, pod);
		}
	}
	json_decref(namespaces);
}

static void grant_rule(struct side *side, const json_t *rule)
{
	const json_t *peers = at(rule, side->egress ? "to" : "from"), *ports = at(rule, "ports");

	if (!json_array_size(peers)) {
		grant_cidr(side, "0.0.0.0/0", NULL, ports);
		grant_cidr(side, "::/0", NULL, ports);
	}
	/* A kind of peer that a later Kubernetes adds is allowed nothing. */
	for_each(peer, peers) {
		if (at(peer, "ipBlock"))
			grant_cidr(side, string_at(peer, "ipBlock", "cidr"),
				   at(peer, "ipBlock", "except"), ports);
		else if (at(peer, "podSelector") || at(peer, "namespaceSelector"))
			grant_pods(side, peer, ports);
	}
}

static bool applies(const json_t *policy, const json_t *pod)
{
	return !strcmp(namespace_of(policy), namespace_of(pod)) &&
	       selects(at(policy, "spec", "podSelector"), pod);
}

const json_t *first_selecting(const json_t *policies, const json_t *pod)
{
	for_each(policy, policies) {
		if (applies(policy, pod))
			return policy;
	}
	return NULL;
}

static bool has_port(const struct grant *grant, const struct grant *call)
{
	return !grant->protocol ||
	       (!strcmp(grant->protocol, call->protocol) && grant->first_port <= call->first_port &&
		call->first_port <= grant->last_port);
}

static bool is_granted(const struct side *side, const struct grant *call)
{
	for (size_t i = 0; i < side->count; i++) {
		if (covers(&side->grants[i].peers, &call->peers) &&
		    has_port(&side->grants[i], call))
			return true;
	}
	return false;
}

/* Whether an address block grants some part of @call. */
static bool is_touched(const struct side *side, const struct grant *call)
{
	for (size_t i = 0; i < side->count; i++) {
		const struct grant *grant = &side->grants[i];

		if (!grant->is_pod && has_port(grant, call) &&
		    (covers(&grant->peers, &call->peers) || covers(&call->peers, &grant->peers)))
			return true;
	}
	return false;
}

static void add_rule(json_t *rules, const struct grant *grant, bool allow)
{
	json_t *rule = json_pack("{ss ss}", "action", allow ? "allow" : "deny", "cidr",
				 range_format(&grant->peers).text);

	if (grant->protocol) {
		json_t *ports = grant->first_port == grant->last_port ?
					json_integer(grant->first_port) :
					json_sprintf("%d-%d", grant->first_port, grant->last_port);

		json_object_set_new(rule, "protocol", json_string(grant->protocol));
		json_object_set_new(rule, "ports", json_pack("[o]", ports));
	}
	json_array_append_new(rules, rule);
}

struct count {
	int granted, refused;
};

static void count_endpoints(const struct side *side, const json_t *slice, struct grant call,
			    struct count *count)
{
	bool is4 = address_is4(&call.peers.prefix);

	for_each(endpoint, at(slice, "endpoints")) {
		for_each(address, at(endpoint, "addresses")) {
			if (!read_cidr(json_string_value(address), &call.peers) ||
			    address_is4(&call.peers.prefix) != is4)
				continue;
			if (is_granted(side, &call))
				count->granted++;
			else
				count->refused++;
		}
	}
}

/* Whether the pod may call anything in the family of @range. */
static bool is_unrestricted(const struct side *side, const struct netiso_range *range)
{
	for (size_t i = 0; i < side->count; i++) {
		const struct grant *grant = &side->grants[i];

		if (!grant->protocol && !range_length(&grant->peers) &&
		    covers(&grant->peers, range))
			return true;
	}
	return false;
}

/*
 * A call is judged before kube-proxy picks an endpoint, so all of them have to be allowed. That
 * opens a cluster address. Any other way to the Service has to be allowed for itself too.
 */
static void judge_way(const struct side *side, const json_t *slices, const json_t *port,
		      const char *cidr, bool is_cluster_address, json_t *rules)
{
	int number = number_at(port, cidr && strchr(cidr, '/') ? "nodePort" : "port");
	struct grant call = { {}, protocol_of(port), number, number, false };
	struct count count = {};

	if (!number || !call.protocol || !read_cidr(cidr, &call.peers) ||
	    is_unrestricted(side, &call.peers))
		return;
	for_each(slice, slices) {
		for_each(target, at(slice, "ports")) {
			struct grant onward = call;

			onward.first_port = number_at(target, "port");
			if (!strcmp(string_at(target, "name"), string_at(port, "name")))
				count_endpoints(side, slice, onward, &count);
		}
	}
	if (count.refused ? is_touched(side, &call) : count.granted && is_cluster_address)
		add_rule(rules, &call, !count.refused);
}

static void judge_service(const struct side *side, const json_t *service, const json_t *slices,
			  json_t *rules)
{
	for_each(port, at(service, "spec", "ports")) {
		for_each(address, at(service, "spec", "clusterIPs"))
			judge_way(side, slices, port, json_string_value(address), true, rules);
		for_each(address, at(service, "spec", "externalIPs"))
			judge_way(side, slices, port, json_string_value(address), false, rules);
		for_each(balancer, at(service, "status", "loadBalancer", "ingress"))
			judge_way(side, slices, port, string_at(balancer, "ip"), false, rules);
		/* A node port is open on every node, whatever its addresses. */
		judge_way(side, slices, port, "0.0.0.0/0", false, rules);
		judge_way(side, slices, port, "::/0", false, rules);
	}
}

/* NAMESPACE to SERVICE to its slices. */
static json_t *index_slices(const json_t *slices)
{
	json_t *index = json_object();

	for_each(slice, slices) {
		const char *service = string_at(slice, "metadata", "labels",
						"kubernetes.io/service-name");
		const char *namespace = namespace_of(slice);

		if (!at(index, namespace))
			json_object_set_new(index, namespace, json_object());
		if (!at(index, namespace, service))
			json_object_set_new(at(index, namespace), service, json_array());
		json_array_append(at(index, namespace, service), slice);
	}
	return index;
}

static void judge_services(const struct side *side, json_t *rules)
{
	json_t *index = index_slices(side->world->slices);

	for_each(service, side->world->services)
		judge_service(side, service, at(index, namespace_of(service), name_of(service)),
			      rules);
	json_decref(index);
	/* An address block must not open the Services that are not known yet. */
	for_each(range, side->world->service_ranges) {
		for_each(cidr, at(range, "spec", "cidrs")) {
			struct grant all = {};

			if (read_cidr(json_string_value(cidr), &all.peers) &&
			    !is_unrestricted(side, &all.peers))
				add_rule(rules, &all, false);
		}
	}
}

static void translate_side(struct side *side, const json_t *local, json_t *result)
{
	const char *key = side->egress ? "egress" : "ingress";
	json_t *rules = json_array();

	for_each(policy, side->world->policies) {
		if (!applies(policy, side->pod) || !list_has(at(policy, "spec", "policyTypes"),
							     side->egress ? "Egress" : "Ingress"))
			continue;
		side->isolated = true;
		for_each(rule, at(policy, "spec", key))
			grant_rule(side, rule);
	}
	json_object_set_new(at(result, "default"), key,
			    json_string(side->isolated ? "deny" : "allow"));
	if (side->isolated) {
		for_each(address, at(local, key)) {
			struct grant own = { .is_pod = true };

			if (read_cidr(json_string_value(address), &own.peers))
				add_grant(side, own);
		}
		if (side->egress)
			judge_services(side, rules);
		for (size_t i = 0; i < side->count; i++)
			add_rule(rules, &side->grants[i], true);
		json_object_set(result, key, rules);
	}
	json_decref(rules);
	free(side->grants);
}

json_t *translate(const struct world *world, const json_t *pod, const json_t *local)
{
	/* With no resolver, port 53 is a port like any other. */
	json_t *result = json_pack("{s{} s{s[]}}", "default", "dns", "resolvers");
	struct side ingress = { .world = world, .pod = pod };
	struct side egress = { .world = world, .pod = pod, .egress = true };

	translate_side(&ingress, local, result);
	translate_side(&egress, local, result);
	return result;
}
