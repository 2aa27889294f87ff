// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "inspect/sockets.h"

#include <bpf/bpf.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "cluster/cluster.h"
#include "command/fail.h"
#include "inspect/socket_record.h"
#include "pod/address.h"
#include "sockets.skel.h"

#define TCP_NEW_SYN_RECV 12

static const char *state_name(const struct netiso_socket *socket)
{
	static const char *const names[] = {
		[TCP_ESTABLISHED] = "established", [TCP_SYN_SENT] = "syn-sent",
		[TCP_SYN_RECV] = "syn-recv",	   [TCP_FIN_WAIT1] = "fin-wait-1",
		[TCP_FIN_WAIT2] = "fin-wait-2",	   [TCP_TIME_WAIT] = "time-wait",
		[TCP_CLOSE] = "unconnected",	   [TCP_CLOSE_WAIT] = "close-wait",
		[TCP_LAST_ACK] = "last-ack",	   [TCP_LISTEN] = "listen",
		[TCP_CLOSING] = "closing",	   [TCP_NEW_SYN_RECV] = "syn-recv",
	};

	return socket->state && socket->state <= TCP_NEW_SYN_RECV ? names[socket->state] :
								    "unknown";
}

static json_t *endpoint_text(const struct in6_addr *ip, __u16 port)
{
	return json_sprintf(address_is4(ip) ? "%s:%u" : "[%s]:%u", address_format(ip).text, port);
}

static bool hears(const struct netiso_socket *socket, const struct in6_addr *ip)
{
	const struct in6_addr *bound = &socket->local.ip;

	if (IN6_IS_ADDR_UNSPECIFIED(bound))
		return !address_is4(ip) || socket->dual_stack;
	if (address_is4(bound) && !bound->s6_addr32[3])
		return address_is4(ip);
	return IN6_ARE_ADDR_EQUAL(bound, ip);
}

/* Where the node finds the socket. That is nowhere for one on the pod's loopback. */
static json_t *node_view(const struct netiso_pod *pod, const struct netiso_socket *socket)
{
	json_t *endpoints = json_array();

	for (__u32 i = 0; i < pod->address_count; i++) {
		const struct netiso_address *address = &pod->addresses[i];

		if (hears(socket, &address->ip))
			json_array_append_new(endpoints,
					      endpoint_text(pod->tenant.realm ? &address->backing :
										&address->ip,
							    socket->local.port));
	}
	return endpoints;
}

static json_t *describe(const struct netiso_pod *pod, const struct netiso_socket *socket)
{
	const struct netiso_endpoint *local = &socket->local, *peer = &socket->peer;
	struct cluster_connection connection = { pod->tenant.id, local->ip,  peer->ip,
						 local->port,	 peer->port, socket->protocol };

	return json_pack("{ss ss so so? so ss?}", "protocol",
			 socket->protocol == IPPROTO_TCP ? "tcp" : "udp", "state",
			 state_name(socket), "local", endpoint_text(&local->ip, local->port),
			 "peer", peer->port ? endpoint_text(&peer->ip, peer->port) : NULL, "node",
			 node_view(pod, socket), "transport",
			 peer->port ? cluster_transport(&connection) : NULL);
}

static int append(json_t *sockets, const struct netiso_pod *pod, const struct bpf_program *iterator)
{
	struct bpf_link *link = bpf_program__attach_iter(iterator, NULL);
	FILE *records = link ? fdopen(bpf_iter_create(bpf_link__fd(link)), "r") : NULL;
	struct netiso_socket socket;
	int err;

	bpf_link__destroy(link);
	if (!records)
		return -1;
	for (;;) {
		if (fread(&socket, sizeof(socket), 1, records))
			json_array_append_new(sockets, describe(pod, &socket));
		else if (ferror(records) && errno == EAGAIN)
			clearerr(records); /* a million sockets of others went by */
		else
			break;
	}
	err = ferror(records);
	fclose(records);
	return err;
}

json_t *sockets_describe(const struct netiso_pod *pod)
{
	struct sockets_bpf *iterators = sockets_bpf__open();
	json_t *sockets = json_array();

	if (iterators)
		iterators->rodata->tag = pod->tag;
	if (!iterators || sockets_bpf__load(iterators) ||
	    append(sockets, pod, iterators->progs.list_tcp) ||
	    append(sockets, pod, iterators->progs.list_udp)) {
		report_failure("cannot list the sockets of %s: %m", pod->name);
		json_decref(sockets);
		sockets = NULL;
	}
	sockets_bpf__destroy(iterators);
	return sockets;
}

static const char *text_at(const json_t *socket, const char *key)
{
	return json_string_value(json_object_get(socket, key)) ?: "-";
}

static int width_of(const json_t *sockets, const char *key)
{
	size_t width = strlen(key), i;
	const json_t *socket;

	json_array_foreach(sockets, i, socket) {
		if (strlen(text_at(socket, key)) > width)
			width = strlen(text_at(socket, key));
	}
	return (int)width;
}

void sockets_print(const json_t *sockets)
{
	int local = width_of(sockets, "local"), peer = width_of(sockets, "peer");
	const json_t *socket, *endpoint;
	size_t i, j;

	printf("\nPROTOCOL  STATE        %-*s  %-*s  TRANSPORT  ON THE NODE\n", local, "LOCAL",
	       peer, "PEER");
	json_array_foreach(sockets, i, socket) {
		const json_t *node = json_object_get(socket, "node");

		printf("%-8s  %-11s  %-*s  %-*s  %-9s ", text_at(socket, "protocol"),
		       text_at(socket, "state"), local, text_at(socket, "local"), peer,
		       text_at(socket, "peer"), text_at(socket, "transport"));
		json_array_foreach(node, j, endpoint)
			printf(" %s", json_string_value(endpoint));
		puts(json_array_size(node) ? "" : " -");
	}
}
