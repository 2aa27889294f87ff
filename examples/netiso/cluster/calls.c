// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/calls.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pod/address.h"

/* Holds an offer of every label. So a peer that lets it fill is stuck, and needs no queue here. */
#define SEND_BUFFER (2 << 20)

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static union endpoint endpoint(const struct in6_addr *ip, __u16 port)
{
	union endpoint end = { .v6 = { AF_INET6, htons(port), 0, *ip, 0 } };

	if (address_is4(ip))
		end.v4 = (struct sockaddr_in){ AF_INET, htons(port), { ip->s6_addr32[3] }, {} };
	return end;
}

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static int abandon(int fd)
{
	int err = errno;

	close(fd);
	errno = err;
	return -1;
}

static int open_socket(const struct settings *settings, __u16 port)
{
	union endpoint own = endpoint(&settings->self.ip, port);
	int fd = socket(own.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	if (set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, settings->underlay) ||
	    set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, SEND_BUFFER) ||
	    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) || set_option(fd, SOL_IP, IP_FREEBIND, 1) ||
	    set_option(fd, SOL_IP, IP_BIND_ADDRESS_NO_PORT, 1) || bind(fd, &own.any, sizeof(own)))
		return abandon(fd);
	return fd;
}

int calls_listen(const struct settings *settings)
{
	int fd = open_socket(settings, CLUSTER_PORT);

	return fd >= 0 && listen(fd, SOMAXCONN) ? abandon(fd) : fd;
}

int calls_accept(int listener, struct in6_addr *caller)
{
	union endpoint from = {};
	socklen_t size = sizeof(from);
	int fd = accept4(listener, &from.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

	*caller = from.any.sa_family == AF_INET ? address_from(AF_INET, &from.v4.sin_addr) :
						  from.v6.sin6_addr;
	return fd;
}

int calls_dial(const struct settings *settings, const struct in6_addr *peer)
{
	union endpoint far = endpoint(peer, CLUSTER_PORT);
	int fd = open_socket(settings, 0);

	return fd >= 0 && connect(fd, &far.any, sizeof(far)) && errno != EINPROGRESS ? abandon(fd) :
										       fd;
}

struct message calls_opening(enum message_type type, const struct member *receiver)
{
	struct message message = { .format = CLUSTER_FORMAT, .type = type };

	memcpy(message.hello.key, receiver->key, sizeof(receiver->key));
	message.hello.first_port = htons(receiver->first_port);
	message.hello.last_port = htons(receiver->last_port);
	return message;
}

bool calls_is_opening(const struct message *message, enum message_type type,
		      const struct member *self)
{
	struct message expected = calls_opening(type, self);

	return message->format == expected.format && message->type == type &&
	       !memcmp(&message->hello, &expected.hello, sizeof(expected.hello));
}
