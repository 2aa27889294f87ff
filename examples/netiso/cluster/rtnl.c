// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/rtnl.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pod/address.h"

#define REQUEST_SIZE 512
#define ANSWER_SIZE 32768

static struct mnl_socket *shared;
static pid_t opener; /* the agent is forked, and closes what it inherits */

struct nlmsghdr *rtnl_start(__u16 type, __u16 flags)
{
	static _Alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *message = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return message;
}

void rtnl_put_ip(struct nlmsghdr *message, __u16 type, const struct in6_addr *ip)
{
	size_t size = address_is4(ip) ? sizeof(struct in_addr) : sizeof(*ip);

	mnl_attr_put(message, type, size, (const char *)(ip + 1) - size);
}

int rtnl_send(const struct nlmsghdr *message, mnl_cb_t callback, void *data)
{
	_Alignas(struct nlmsghdr) char answer[ANSWER_SIZE];
	ssize_t size;

	if (!shared || opener != getpid()) {
		opener = getpid();
		shared = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	}
	if (!shared || (!mnl_socket_get_portid(shared) && mnl_socket_bind(shared, 0, 0)) ||
	    mnl_socket_sendto(shared, message, message->nlmsg_len) < 0)
		return -1;
	while ((size = mnl_socket_recvfrom(shared, answer, sizeof(answer))) > 0) {
		size = mnl_cb_run(answer, size, 0, 0, callback, data);
		if (size <= 0)
			break;
	}
	/* The rest of a dump that was interrupted would answer the next request. */
	if (size < 0 && errno == EINTR) {
		mnl_socket_close(shared);
		shared = NULL;
		errno = EINTR;
	}
	return (int)size;
}

bool rtnl_is_own(const struct nlmsghdr *message)
{
	return shared && message->nlmsg_pid == mnl_socket_get_portid(shared);
}
