// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cluster/tables.h"
#include "command/fail.h"
#include "pod/address.h"

#define DEFAULT_NODE_PREFIX 24

/* Below Kubernetes' node ports and Linux's ephemeral ones, and above most services. */
#define DEFAULT_FIRST_PORT 28672
#define DEFAULT_LAST_PORT 29999
#define MAX_PORTS 8192

static const struct option names[] = { CLUSTER_OPTIONS };
static const char *values[OPTION_PAST_CLUSTER - OPTION_ETCD];

static const char *given(int option)
{
	return values[option - OPTION_ETCD];
}

static const char *name_of(int option)
{
	return names[option - OPTION_ETCD].name;
}

int cluster_option(int option, const char *value)
{
	if (option < OPTION_ETCD || option >= OPTION_PAST_CLUSTER)
		return 0;
	if (given(option))
		return fail("--%s was given twice%s", name_of(option),
			    option == OPTION_ETCD ? "; put commas between the URLs" : "");
	values[option - OPTION_ETCD] = value;
	return 0;
}

bool cluster_options_given(void)
{
	for (int option = OPTION_ETCD; option < OPTION_PAST_CLUSTER; option++) {
		if (given(option))
			return true;
	}
	return false;
}

/* Reads the digits at *@text, and moves past them. */
static bool read_number(const char **text, int least, int most, int *number)
{
	size_t digits = strspn(*text, "0123456789");
	long value = strtol(*text, NULL, 10);

	*text += digits;
	*number = (int)value;
	return digits && value >= least && value <= most;
}

static int apply_number(int option, int least, int most, int *number)
{
	const char *rest = given(option);

	if (rest && (!read_number(&rest, least, most, number) || *rest))
		return fail("--%s: \"%s\" is not a number from %d to %d", name_of(option),
			    given(option), least, most);
	return 0;
}

static int apply_ports(struct member *self)
{
	int first = self->first_port ?: DEFAULT_FIRST_PORT,
	    last = self->last_port ?: DEFAULT_LAST_PORT;
	const char *text = given(OPTION_FAST_PORTS), *rest = text;

	if (text && (!read_number(&rest, IPPORT_RESERVED, USHRT_MAX, &first) || *rest++ != '-' ||
		     !read_number(&rest, first, USHRT_MAX, &last) || *rest))
		return fail("--fast-ports: \"%s\" is not a range such as %d-%d, from %d up", text,
			    DEFAULT_FIRST_PORT, DEFAULT_LAST_PORT, IPPORT_RESERVED);
	if (last - first >= MAX_PORTS)
		return fail("--fast-ports: %s has more than %d ports", text, MAX_PORTS);
	if (first <= CLUSTER_PORT && CLUSTER_PORT <= last)
		return fail("--fast-ports: %s has the tunnel's port, %d", text, CLUSTER_PORT);
	self->first_port = first;
	self->last_port = last;
	return 0;
}

static int apply_transport(struct member *self)
{
	const char *name = given(OPTION_TRANSPORT);

	for (int i = 0; name && i < TRANSPORT_COUNT; i++) {
		if (!strcasecmp(name, transport_names[i])) {
			self->transport = i;
			return 0;
		}
	}
	return name ? fail("--transport: \"%s\" is not direct, vxlan or fast", name) : 0;
}

static int apply_address(struct member *self)
{
	const char *text = given(OPTION_NODE_IP);
	bool known = !IN6_IS_ADDR_UNSPECIFIED(&self->ip);
	struct in6_addr ip;

	if (!text)
		return known ? 0 :
			       fail("a cluster needs --node-ip, at which other nodes reach this one");
	if (address_parse(text, &ip))
		return -1;
	if (IN6_IS_ADDR_LINKLOCAL(&ip) || IN6_IS_ADDR_UNSPECIFIED(&ip))
		return fail("--node-ip: %s is not a global address", text);
	if (known && !IN6_ARE_ADDR_EQUAL(&ip, &self->ip))
		return fail("already up as %s; run \"netiso down\" first",
			    address_format(&self->ip).text);
	self->ip = ip;
	return 0;
}

static int set_text(json_t *store, const char *key, int option, const char *text)
{
	if (json_object_set_new(store, key, json_string(text)))
		return fail("--%s: \"%s\" is not UTF-8", name_of(option), text);
	return 0;
}

/* The agent has another working directory. Links stay, since renewal often moves one. */
static int apply_path(json_t *store, const char *key, int option)
{
	char directory[PATH_MAX] = "", path[2 * PATH_MAX];
	const char *text = given(option);

	if (!text)
		return 0;
	if (access(text, R_OK) || (*text != '/' && !getcwd(directory, sizeof(directory))))
		return fail("--%s: %s: %m", name_of(option), text);
	snprintf(path, sizeof(path), "%s%s%s", directory, *directory ? "/" : "", text);
	return set_text(store, key, option, path);
}

static int apply_store(struct settings *settings)
{
	int had = (int)json_integer_value(json_object_get(settings->store, "node_prefix"));
	int prefix = had ?: DEFAULT_NODE_PREFIX;
	json_t *store = settings->store;

	if (apply_number(OPTION_NODE_PREFIX, 9, 30, &prefix))
		return -1;
	if (had && prefix != had)
		return fail("already up with --node-prefix %d; run \"netiso down\" first", had);
	if (given(OPTION_ETCD)) {
		if (!json_object_get(store, "endpoints"))
			store = json_pack("{ss}", "kind", "etcd");
		if (set_text(store, "endpoints", OPTION_ETCD, given(OPTION_ETCD)))
			return -1;
	}
	if (given(OPTION_KUBERNETES)) {
		if (given(OPTION_ETCD))
			return fail("a cluster is in --etcd or in --kubernetes, not in both");
		store = json_pack("{ss sb}", "kind", "kubernetes", "forwards", true);
		if (apply_path(store, "credentials", OPTION_KUBERNETES))
			return -1;
	}
	if (!store)
		return fail("a cluster needs --etcd");
	settings->store = store;
	json_object_set_new(store, "node_prefix", json_integer(prefix));
	if (apply_path(store, "ca", OPTION_ETCD_CA) || apply_path(store, "cert", OPTION_ETCD_CERT))
		return -1;
	return apply_path(store, "key", OPTION_ETCD_KEY);
}

int cluster_options_apply(struct settings *settings)
{
	struct member *self = &settings->self;

	if (apply_store(settings) || apply_address(self) || apply_transport(self) ||
	    apply_ports(self))
		return -1;
	return apply_number(OPTION_MTU, 0, USHRT_MAX, &settings->mtu);
}
