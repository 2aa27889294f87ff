// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "edge/publish.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/reserved.h"
#include "pod/address.h"

struct publication_text publication_format(const struct publication_key *key)
{
	struct publication_text out;
	bool is4 = address_is4(&key->ip);

	snprintf(out.text, sizeof(out.text), "%s%.*s%s:%u/%s", is4 ? "" : "[", INET6_ADDRSTRLEN - 1,
		 address_format(&key->ip).text, is4 ? "" : "]", ntohs(key->port),
		 key->protocol == IPPROTO_TCP ? "tcp" : "udp");
	return out;
}

/* Cuts @text at the last @separator, and returns what followed it, or NULL. */
static char *cut_last(char *text, char separator)
{
	char *at = strrchr(text, separator);

	if (at)
		*at++ = '\0';
	return at;
}

static int parse_port(const char *whole, const char *text, __be16 *port)
{
	unsigned long number = strtoul(text, NULL, 10);

	if (text[strspn(text, "0123456789")] || !number || number >= PORT_COUNT)
		return fail("--publish %s: \"%s\" is not a port from 1 to 65535", whole, text);
	*port = htons(number);
	return 0;
}

static int parse_host_address(const char *whole, char *text, struct in6_addr *ip)
{
	size_t length = strlen(text);

	if (length > 2 && text[0] == '[' && text[length - 1] == ']') {
		text[length - 1] = '\0';
		text++;
	} else if (strchr(text, ':')) {
		return fail("--publish %s: an IPv6 address goes in brackets, as in [::1]:8080:80",
			    whole);
	}
	if (address_parse(text, ip))
		return -1;
	if (address_is4(ip) ? ip->s6_addr[12] >= 224 :
			      IN6_IS_ADDR_MULTICAST(ip) || IN6_IS_ADDR_LINKLOCAL(ip))
		return fail(
			"--publish %s: a multicast, broadcast or link-local address cannot be used",
			whole);
	return 0;
}

int publish_parse(const char *text, struct published_ports *wanted)
{
	char copy[sizeof(struct publication_text) + sizeof(":65535")], *protocol, *pod, *host;
	struct published_port port = { .host.protocol = IPPROTO_TCP };
	int length = snprintf(copy, sizeof(copy), "%s", text);

	if (wanted->count == MAX_PUBLISHED)
		return fail("a pod can publish at most %d ports", MAX_PUBLISHED);
	protocol = cut_last(copy, '/');
	pod = cut_last(copy, ':');
	if (length >= (int)sizeof(copy) || !pod)
		return fail("--publish %s: expected [ADDR:]HOST:POD[/udp], such as 8080:80", text);
	if (protocol && !strcasecmp(protocol, "udp"))
		port.host.protocol = IPPROTO_UDP;
	else if (protocol && strcasecmp(protocol, "tcp"))
		return fail("--publish %s: the protocol is tcp or udp", text);

	host = cut_last(copy, ':');
	port.has_address = host;
	if (parse_port(text, host ?: copy, &port.host.port) ||
	    parse_port(text, pod, &port.pod_port) ||
	    (host && parse_host_address(text, copy, &port.host.ip)))
		return -1;
	wanted->ports[wanted->count++] = port;
	return 0;
}

/* A socket of the host's at @key, or a negative errno. The kernel knows best what conflicts. */
static int hold(const struct publication_key *key)
{
	bool is4 = address_is4(&key->ip), tcp = key->protocol == IPPROTO_TCP;
	struct sockaddr_in v4 = { .sin_family = AF_INET,
				  .sin_port = key->port,
				  .sin_addr = { key->ip.s6_addr32[3] } };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6,
				   .sin6_port = key->port,
				   .sin6_addr = key->ip };
	int fd = socket(is4 ? AF_INET : AF_INET6, (tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC,
			0);
	int on = 1, saved;

	if (fd < 0)
		return -errno;
	/* Connections in TIME_WAIT are no obstacle. */
	if ((!tcp || !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on))) &&
	    (is4 || !setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof(on))) &&
	    !(is4 ? bind(fd, &v4, sizeof(v4)) : bind(fd, &v6, sizeof(v6))) &&
	    (!tcp || !listen(fd, 0)))
		return fd;
	saved = errno;
	close(fd);
	return -saved;
}

static bool is_wildcard(const struct in6_addr *ip)
{
	return address_is4(ip) ? !ip->s6_addr32[3] : IN6_IS_ADDR_UNSPECIFIED(ip);
}

static int blame_pod(const struct publication_key *key,
		     const struct publication *value __attribute__((unused)),
		     const struct netiso_pod *pod, void *data)
{
	const struct publication_key *wanted = data;

	if (!pod || key->port != wanted->port || key->protocol != wanted->protocol ||
	    address_is4(&key->ip) != address_is4(&wanted->ip) ||
	    !(IN6_ARE_ADDR_EQUAL(&key->ip, &wanted->ip) || is_wildcard(&key->ip) ||
	      is_wildcard(&wanted->ip)))
		return 0;
	return fail("cannot publish %s: pod %s has published %s", publication_format(wanted).text,
		    pod->name, publication_format(key).text);
}

static int explain(struct publication_key *key, int cause)
{
	if (cause == EADDRNOTAVAIL)
		return fail("cannot publish %s: the host has no such address",
			    publication_format(key).text);
	if (cause != EADDRINUSE)
		return fail("cannot publish %s: %s", publication_format(key).text, strerror(cause));
	if (publications_for_each(blame_pod, key))
		return -1;
	return fail("cannot publish %s: the host is using that port", publication_format(key).text);
}

struct publisher {
	struct node *node;
	const struct netiso_pod *pod;
	int control_fd;
};

static int publish_at(const struct publisher *publisher, struct publication_key key,
		      const struct in6_addr *ip, __be16 port)
{
	const struct netiso_pod *pod = publisher->pod;
	struct edge_request request = {
		.publish.key = key,
		.publish.value = { .ip = *ip,
				   .port = port,
				   .space = (__u64)pod->tenant.realm << 32 | pod->tag },
	};
	int fd = hold(&key), err = 0;
	struct reclaim reclaim = {};

	while (fd == -EADDRINUSE && pods_reclaim(publisher->node, pod->name, &reclaim))
		fd = hold(&key);
	if (fd < 0)
		return explain(&key, -fd);
	if (edge_call(publisher->control_fd, EDGE_PUBLISH, &request))
		err = errno == E2BIG ? fail("the node has reached its limit of %d published ports",
					    EDGE_MAX_PUBLICATIONS) :
				       fail("cannot publish %s: %m", publication_format(&key).text);
	else if (port_is_ephemeral(ntohs(key.port)))
		err = reserved_update();
	close(fd);
	return err;
}

static const struct in6_addr *first_address(const struct netiso_pod *pod, bool is4)
{
	for (__u32 i = 0; i < pod->address_count; i++) {
		if (address_is4(&pod->addresses[i].ip) == is4)
			return &pod->addresses[i].ip;
	}
	return NULL;
}

static int publish(const struct publisher *publisher, const struct published_port *port)
{
	struct publication_key key = port->host;
	const struct in6_addr *ip;

	if (port->has_address) {
		ip = first_address(publisher->pod, address_is4(&key.ip));
		if (!ip)
			return fail("cannot publish %s: the pod has no address of that family",
				    publication_format(&key).text);
		return publish_at(publisher, key, ip, port->pod_port);
	}
	for (int is4 = true; is4 >= 0; is4--) {
		ip = first_address(publisher->pod, is4);
		key.ip = address_from(is4 ? AF_INET : AF_INET6, &in6addr_any);
		if (ip && publish_at(publisher, key, ip, port->pod_port))
			return -1;
	}
	return 0;
}

int publish_ports(struct node *node, const struct netiso_pod *pod,
		  const struct published_ports *wanted)
{
	struct publisher publisher = { .node = node, .pod = pod };
	int err;

	if (!wanted->count)
		return 0;
	if (edge_guard_ports())
		return -1;
	publisher.control_fd = edge_program("edge_control");
	if (publisher.control_fd < 0)
		return -1;
	err = lock_name(node->state_fd, PORTS_LOCK);
	for (unsigned int i = 0; !err && i < wanted->count; i++)
		err = publish(&publisher, &wanted->ports[i]);
	unlock_name(node->state_fd, PORTS_LOCK);
	close(publisher.control_fd);
	return err;
}
